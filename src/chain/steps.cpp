#include "chain/declarations.hpp"
#include "core/float_mode.hpp"
#include "plan/analysis.hpp"

#include <cmath>
#include <set>

namespace sumac {
namespace detail {
namespace {

using step_kind = ir::step::kind;

int index_of(const ir::program& p, const std::string& name) {
    const int index = find_field(p, name);
    require(index >= 0, "the chain has no array '{}'; declare it before the steps that use it",
            name);
    return index;
}

/// An array or a temporary, as every step but a pointwise one takes them.
const ir::field& plain_field(const ir::program& p, int index, const std::string& step) {
    const auto& one = p.fields[index];
    require(one.what <= ir::field::kind::temporary,
            "{} cannot take the {} '{}'; copy it in a pointwise step first", step,
            one.what == ir::field::kind::gathered ? "gathered" : "constant", one.name);
    return one;
}

void require_reals(const ir::field& one, const std::string& step) {
    require(is_real(one.element), "{} cannot take the integers of '{}'", step, one.name);
}

void require_one_set(const ir::program& p, const ir::field& a, const ir::field& b,
                     const std::string& step) {
    require(a.set == b.set,
            "in {}, '{}' is in the set '{}', but '{}' is in '{}'; use a map between them", step,
            a.name, p.sets[a.set], b.name, p.sets[b.set]);
}

void require_same_planes(const ir::field& input, const ir::field& output) {
    require(input.variables == output.variables && input.components == output.components,
            "'{}' has {} variables and {} components, but '{}' has {} and {}", input.name,
            input.variables, input.components, output.name, output.variables, output.components);
}

void require_addable(const ir::program& p, const ir::step& step) {
    require_room(p.steps.size(), "steps");
    for (const int index : step.reads) {
        const auto& one = p.fields[index];
        const bool is_cleared = step.what == step_kind::scatter && index == step.output();
        require(one.what != ir::field::kind::temporary || one.is_written || is_cleared,
                "{} reads the temporary '{}' before any step writes it", step.name, one.name);
    }
    for (const int index : step.writes) {
        const auto& one = p.fields[index];
        require(one.what <= ir::field::kind::temporary,
                "{} writes '{}', but a {} array can only be read", step.name, one.name,
                one.what == ir::field::kind::gathered ? "gathered" : "constant");
    }
}

void add_step(ir::program& p, ir::step step) {
    require_addable(p, step);
    for (const int index : step.writes) p.fields[index].is_written = true;
    p.steps.push_back(std::move(step));
}

ir::step step_for(const ir::program& p, step_kind what, std::string_view noun,
                  const std::string& output) {
    return {.what = what,
            .name = fmt::format("the {} for {}", noun, output),
            .writes = {index_of(p, output)}};
}

/// Makes it the next that the step reads.
const ir::field& add_input(const ir::program& p, ir::step& step, const std::string& name) {
    step.reads.push_back(index_of(p, name));
    require(step.reads.back() != step.output(), "'{}' is both an input and the output of {}", name,
            step.what <= step_kind::table_product ? "a product" : step.name);
    return plain_field(p, step.reads.back(),
                       step.what <= step_kind::table_product ? "a product" : step.name);
}

const ir::field& add_factor(const ir::program& p, ir::step& step, const std::string& name) {
    const auto& input = add_input(p, step, name);
    const auto& output = p.fields[step.output()];
    require_reals(input, step.name);
    require_reals(output, step.name);
    require_one_set(p, input, output, step.name);
    require(input.variables == output.variables, "'{}' has {} variables, but '{}' has {}",
            input.name, input.variables, output.name, output.variables);
    return input;
}

template <typename T>
void add_matrix(ir::step& step, const sparse_matrix<T>& a, const ir::field& input,
                const ir::field& output) {
    require(std::cmp_equal(a.cols, input.rows()), "'{}' has {} rows, but its matrix has {} columns",
            input.name, input.rows(), a.cols);
    require(std::cmp_equal(a.rows, output.rows()),
            "'{}' has {} rows, but the matrix of '{}' has {}", output.name, output.rows(),
            input.name, a.rows);
    const standard_floats standard;
    step.matrices.push_back(std::make_shared<csr_matrix>(to_csr(a)));
}

ir::step with_beta(ir::step step, double beta) {
    const standard_floats standard;
    require(std::isfinite(beta), "beta must be finite, but is {}", beta);
    if (beta == 0) return step;
    step.beta = beta;
    step.reads.push_back(step.output());
    return step;
}

std::vector<int> indices_of(const ir::program& p, const std::vector<std::string>& names) {
    std::set<int> indices;
    for (const auto& name : names) indices.insert(index_of(p, name));
    return {indices.begin(), indices.end()};
}

void add_function(ir::program& p, step_kind what, const std::string& name,
                  const std::vector<std::string>& reads, const std::vector<std::string>& writes,
                  const std::string& source) {
    require_identifier(name);
    require(!writes.empty(), "{} writes no array", name);
    ir::step step{what, name, indices_of(p, reads), indices_of(p, writes)};
    step.source = checked_source(source, name);
    step.libraries = p.libraries.size();
    require_addable(p, step);
    const auto& first = p.fields[step.output()];
    const bool is_whole = what == step_kind::elementwise;
    for (const auto* list : {&step.reads, &step.writes}) {
        for (const int index : *list) {
            const auto& one = is_whole ? plain_field(p, index, name) : p.fields[index];
            const bool is_read = list == &step.reads;
            if (!is_read || one.set != ir::global_set) require_one_set(p, one, first, name);
            require(is_whole || one.points == first.points || (one.points == 1 && is_read),
                    "in {}, '{}' has {} points, but '{}' has {}", name, one.name, one.points,
                    first.name, first.points);
        }
    }
    add_step(p, std::move(step));
}

void add_map_step(ir::program& p, step_kind what, std::string_view noun,
                  const std::string& output_name, const std::string& input_name,
                  const std::string& map_name, double beta) {
    auto step = step_for(p, what, noun, output_name);
    const auto& input = add_input(p, step, input_name);
    const auto& output = plain_field(p, step.output(), step.name);
    require_same_planes(input, output);
    require(input.element == output.element, "in {}, only one of '{}' and '{}' holds integers",
            step.name, input.name, output.name);
    if (what == step_kind::scatter_add) require_reals(output, step.name);
    require(input.set != ir::global_set && output.set != ir::global_set,
            "{} cannot take an array of the set 'global'", step.name);
    step.map = find_map(p, map_name);
    require(step.map >= 0, "the chain has no map '{}'; declare it before the steps that use it",
            map_name);
    auto& map = p.maps[step.map];
    require(!map.options.halo || what != step_kind::scatter,
            "{} cannot go through the halo '{}'; use a gather or a scatter-add", step.name,
            map.name);
    const bool whole = map.options.whole_elements;
    require(!whole || input.points == output.points,
            "'{}' names whole elements, but '{}' has {} points and '{}' has {}", map.name,
            input.name, input.points, output.name, output.points);
    const auto side_of = [whole](const ir::field& one) {
        return ir::index_map::side{one.set, whole ? 1 : one.points};
    };
    const auto from = side_of(what == step_kind::gather ? output : input);
    const auto to = side_of(what == step_kind::gather ? input : output);
    if (map.from.set >= 0 && (map.from != from || map.to != to)) {
        refuse(
            "'{}' leads from {} points in '{}' to {} in '{}', but {} needs it from {} in '{}' to "
            "{} in '{}'",
            map.name, map.from.points, p.sets[map.from.set], map.to.points, p.sets[map.to.set],
            step.name, from.points, p.sets[from.set], to.points, p.sets[to.set]);
    }
    const bool is_new = output.what == ir::field::kind::temporary && !output.is_written;
    if (what == step_kind::scatter) step.reads.push_back(step.output());
    step = with_beta(std::move(step), beta);
    if (is_new && step.beta != 0) step.beta = 0, step.reads.pop_back();
    require_addable(p, step);
    map.from = from;
    map.to = to;
    if (map.options.halo) step.halo = p.halos++;
    if (is_new && what == step_kind::scatter)
        p.steps.push_back(
            {.what = step_kind::clear, .name = "zeros for " + output.name, .writes = step.writes});
    p.fields[step.output()].is_written = true;
    p.steps.push_back(std::move(step));
}

}  // namespace
}  // namespace detail

template <typename T>
chain<T>& chain<T>::product(const std::string& output, const std::vector<term>& terms, T beta) {
    using namespace detail;
    auto& p = own();
    auto step = step_for(p, step_kind::product, "product", output);
    require(!terms.empty(), "the product for '{}' has no term", output);
    for (const auto& one : terms)
        add_matrix(step, one.a, add_factor(p, step, one.input), p.fields[step.output()]);
    add_step(p, with_beta(std::move(step), beta));
    return *this;
}

template <typename T>
chain<T>& chain<T>::element_product(const std::string& output, const std::string& matrices,
                                    const std::string& input, T beta) {
    using namespace detail;
    auto& p = own();
    auto step = step_for(p, step_kind::element_product, "product", output);
    const auto& x = add_factor(p, step, input);
    const auto& a = add_input(p, step, matrices);
    const auto& y = p.fields[step.output()];
    require_reals(a, step.name);
    require_one_set(p, a, y, step.name);
    require(a.points == y.points && a.components == y.components && a.variables == x.rows(),
            "'{}' has {} points, {} variables and {} components, but from '{}' to '{}' needs {}, "
            "{} and {}",
            a.name, a.points, a.variables, a.components, x.name, y.name, y.points, x.rows(),
            y.components);
    add_step(p, with_beta(std::move(step), beta));
    return *this;
}

template <typename T>
chain<T>& chain<T>::table_product(const std::string& output,
                                  const std::vector<sparse_matrix<T>>& table,
                                  const std::string& selector, const std::string& input, T beta) {
    using namespace detail;
    auto& p = own();
    auto step = step_for(p, step_kind::table_product, "product", output);
    const auto& x = add_factor(p, step, input);
    const auto& picks = add_input(p, step, selector);
    const auto& y = p.fields[step.output()];
    require_one_set(p, picks, y, step.name);
    require(!is_real(picks.element) && picks.values() == 1,
            "the selector '{}' must hold one integer for each element", selector);
    require(!table.empty(), "the table for '{}' has no matrix", output);
    require(table.size() <= max_entries / y.rows() / x.rows(),
            "the table for '{}' has more than {} entries", output, max_entries);
    for (const auto& a : table) add_matrix(step, a, x, y);
    add_step(p, with_beta(std::move(step), beta));
    return *this;
}

template <typename T>
chain<T>& chain<T>::pointwise(const std::string& name, const std::vector<std::string>& reads,
                              const std::vector<std::string>& writes, const std::string& source) {
    detail::add_function(own(), detail::step_kind::pointwise, name, reads, writes, source);
    return *this;
}

template <typename T>
chain<T>& chain<T>::elementwise(const std::string& name, const std::vector<std::string>& reads,
                                const std::vector<std::string>& writes, const std::string& source) {
    detail::add_function(own(), detail::step_kind::elementwise, name, reads, writes, source);
    return *this;
}

template <typename T>
chain<T>& chain<T>::gather(const std::string& output, const std::string& input,
                           const std::string& map) {
    detail::add_map_step(own(), detail::step_kind::gather, "gather", output, input, map, 0);
    return *this;
}

template <typename T>
chain<T>& chain<T>::scatter(const std::string& output, const std::string& input,
                            const std::string& map) {
    detail::add_map_step(own(), detail::step_kind::scatter, "scatter", output, input, map, 0);
    return *this;
}

template <typename T>
chain<T>& chain<T>::scatter_add(const std::string& output, const std::string& input,
                                const std::string& map, T beta) {
    detail::add_map_step(own(), detail::step_kind::scatter_add, "scatter-add", output, input, map,
                         beta);
    return *this;
}

template <typename T>
chain<T>& chain<T>::reduce(const std::string& output, const std::string& input, reduction how) {
    using namespace detail;
    auto& p = own();
    auto step = step_for(p, step_kind::reduce, "reduction", output);
    step.how = how;
    const auto& x = add_input(p, step, input);
    const auto& y = p.fields[step.output()];
    require_reals(x, step.name);
    require_reals(y, step.name);
    require_same_planes(x, y);
    require(y.points == 1, "'{}' has {} points, but a reduction gives one", output, y.points);
    if (y.set != ir::global_set) require_one_set(p, x, y, step.name);
    add_step(p, std::move(step));
    return *this;
}

template <typename T>
chain<T>& chain<T>::all_reduce(const std::string& output, const std::string& input, reduction how) {
    using namespace detail;
    const auto is_global = [&](const std::string& name) {
        return program_->fields[index_of(*program_, name)].set == ir::global_set;
    };
    require(is_global(output) && !is_global(input),
            "a reduction over all ranks goes into the set 'global' from another, but '{}' to '{}' "
            "does not",
            input, output);
    reduce(output, input, how).own().steps.back().spans_ranks = true;
    return *this;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define SUMAC_STEPS(T)                                                                             \
    template chain<T>& chain<T>::product(const std::string&, const std::vector<term>&, T);         \
    template chain<T>& chain<T>::element_product(const std::string&, const std::string&,           \
                                                 const std::string&, T);                           \
    template chain<T>& chain<T>::table_product(const std::string&,                                 \
                                               const std::vector<sparse_matrix<T>>&,               \
                                               const std::string&, const std::string&, T);         \
    template chain<T>& chain<T>::pointwise(const std::string&, const std::vector<std::string>&,    \
                                           const std::vector<std::string>&, const std::string&);   \
    template chain<T>& chain<T>::elementwise(const std::string&, const std::vector<std::string>&,  \
                                             const std::vector<std::string>&, const std::string&); \
    template chain<T>& chain<T>::gather(const std::string&, const std::string&,                    \
                                        const std::string&);                                       \
    template chain<T>& chain<T>::scatter(const std::string&, const std::string&,                   \
                                         const std::string&);                                      \
    template chain<T>& chain<T>::scatter_add(const std::string&, const std::string&,               \
                                             const std::string&, T);                               \
    template chain<T>& chain<T>::reduce(const std::string&, const std::string&, reduction);        \
    template chain<T>& chain<T>::all_reduce(const std::string&, const std::string&, reduction);
// NOLINTEND(bugprone-macro-parentheses)
SUMAC_STEPS(float)
SUMAC_STEPS(double)
#undef SUMAC_STEPS

}  // namespace sumac
