#include <sumac/chain.hpp>

#include "core/chain_task.hpp"
#include "operator/operand_checks.hpp"
#include "plan/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

namespace sumac {
namespace {

using namespace detail;

/// Each is a local array in a pointwise function.
constexpr std::size_t max_point_values = 1024;

template <typename... Arguments>
void require(bool holds, fmt::format_string<Arguments&...> text, Arguments... arguments) {
    if (!holds) refuse(text, arguments...);
}

/// Names go into generated source.
void require_identifier(const std::string& name) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    require(!name.empty() && letters.find(name.front()) != std::string::npos &&
                name.find_first_not_of(std::string(letters) + "0123456789_") == std::string::npos &&
                name != "real",
            "'{}' cannot be a name in a chain: use a letter and then letters, digits and "
            "underscores, and not 'real'",
            name);
}

void require_new_name(const chain_task& task, const std::string& name) {
    require_identifier(name);
    require(std::none_of(task.fields.begin(), task.fields.end(),
                         [&](auto& one) { return one.name == name; }) &&
                std::count(task.scalars.begin(), task.scalars.end(), name) == 0,
            "the chain already has '{}'", name);
}

void add_field(chain_task& task, const std::string& name, field::kind what,
               const array_shape& shape) {
    require_new_name(task, name);
    require(task.fields.size() < max_fields, "a chain has at most {} arrays", max_fields);
    const auto [points, variables, components] = shape;
    require(
        points > 0 && variables > 0 && components > 0 && points <= max_extent / components &&
            variables <= max_point_values / components,
        "'{}' has {} points, {} variables and {} components, but needs at least one of each, at "
        "most {} rows, and at most {} values at a point",
        name, points, variables, components, max_extent, max_point_values);
    task.fields.push_back({name, what, int(points), int(variables), int(components)});
}

int index_of(const chain_task& task, const std::string& name) {
    const auto found = std::find_if(task.fields.begin(), task.fields.end(),
                                    [&](auto& one) { return one.name == name; });
    require(found != task.fields.end(),
            "the chain has no array '{}'; declare it before the steps that use it", name);
    return static_cast<int>(found - task.fields.begin());
}

void add_step(chain_task& task, chain_step step) {
    require(task.steps.size() < max_steps, "a chain has at most {} steps", max_steps);
    for (const int index : step.reads) {
        const auto& one = task.fields[index];
        require(one.what != field::kind::temporary || one.is_written,
                "{} reads the temporary '{}' before any step writes it", step.name, one.name);
    }
    for (const int index : step.writes) {
        const auto& one = task.fields[index];
        require(one.what != field::kind::gathered,
                "{} writes '{}', but a gathered array can only be read", step.name, one.name);
    }
    for (const int index : step.writes) task.fields[index].is_written = true;
    task.steps.push_back(std::move(step));
}

template <typename T>
void add_term(const chain_task& task, const typename chain<T>::term& term, chain_step& step) {
    const int index = index_of(task, term.input);
    const auto& input = task.fields[index];
    const auto& output = task.fields[step.writes.front()];
    require(&input != &output, "'{}' is both an input and the output of a product", input.name);
    require(input.what != field::kind::gathered,
            "a product cannot read the gathered '{}'; copy it in a pointwise step first",
            input.name);
    require(std::cmp_equal(term.a.cols, input.rows()),
            "'{}' has {} rows, but its matrix has {} columns", input.name, input.rows(),
            term.a.cols);
    require(std::cmp_equal(term.a.rows, output.rows()),
            "'{}' has {} rows, but the matrix of '{}' has {}", output.name, output.rows(),
            input.name, term.a.rows);
    require(input.variables == output.variables, "'{}' has {} variables, but '{}' has {}",
            input.name, input.variables, output.name, output.variables);
    step.reads.push_back(index);
    step.matrices.push_back(to_csr(term.a));
}

std::vector<int> indices_of(const chain_task& task, const std::vector<std::string>& names) {
    std::set<int> indices;
    for (const auto& name : names) indices.insert(index_of(task, name));
    return {indices.begin(), indices.end()};
}

/// Copies share a task, so a change makes a new one.
template <typename Change>
void change(std::shared_ptr<const chain_task>& task, const Change& apply) {
    auto changed = std::make_shared<chain_task>(*task);
    apply(*changed);
    task = std::move(changed);
}

}  // namespace

template <typename T>
chain<T>::chain(std::size_t variable_stride)
    : task_(std::make_shared<chain_task>(chain_task{precision_of<T>, variable_stride})) {
    require(variable_stride > 0 && variable_stride >> 40 == 0,
            "the variable stride is {}, but must be from 1 to 2^40", variable_stride);
}

template <typename T>
chain<T>& chain<T>::array(const std::string& name, const array_shape& shape) {
    change(task_, [&](auto& task) { add_field(task, name, field::kind::array, shape); });
    return *this;
}

template <typename T>
chain<T>& chain<T>::temporary(const std::string& name, const array_shape& shape) {
    change(task_, [&](auto& task) { add_field(task, name, field::kind::temporary, shape); });
    return *this;
}

template <typename T>
chain<T>& chain<T>::gathered(const std::string& name, const array_shape& shape) {
    change(task_, [&](auto& task) { add_field(task, name, field::kind::gathered, shape); });
    return *this;
}

template <typename T>
chain<T>& chain<T>::scalar(const std::string& name) {
    require_new_name(*task_, name);
    require(task_->scalars.size() < max_scalars, "a chain has at most {} scalars", max_scalars);
    change(task_, [&](auto& task) { task.scalars.push_back(name); });
    return *this;
}

template <typename T>
chain<T>& chain<T>::product(const std::string& output, const std::vector<term>& terms, T beta) {
    const int index = index_of(*task_, output);
    require(!terms.empty(), "the product for '{}' has no term", output);
    require(std::isfinite(beta), "beta must be finite, but is {}", beta);
    chain_step step{
        .name = "the product for " + output, .writes = {index}, .beta = beta == 0 ? 0.0 : beta};
    for (const auto& one : terms) add_term<T>(*task_, one, step);
    if (beta != 0) {
        const std::size_t rows = task_->fields[index].rows();
        sparse_matrix<T> scaling{rows, rows, {}};
        for (std::size_t row = 0; row < rows; ++row) scaling.entries.push_back({row, row, beta});
        step.reads.push_back(index);
        step.matrices.push_back(to_csr(scaling));
    }
    change(task_, [&](auto& task) { add_step(task, std::move(step)); });
    return *this;
}

template <typename T>
chain<T>& chain<T>::pointwise(const std::string& name, const std::vector<std::string>& reads,
                              const std::vector<std::string>& writes, const std::string& source) {
    require_identifier(name);
    require(!writes.empty(), "{} writes no array", name);
    require(source.find('\0') == std::string::npos,
            "the source of {} has a zero byte; is it UTF-16?", name);
    chain_step step{name, indices_of(*task_, reads), indices_of(*task_, writes)};
    step.source = source.substr(source.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    const auto& first = task_->fields[step.writes.front()];
    step.points = first.points;
    for (const auto* list : {&step.reads, &step.writes}) {
        for (const int index : *list) {
            const auto& one = task_->fields[index];
            require(one.points == step.points || (one.points == 1 && list == &step.reads),
                    "in {}, '{}' has {} points, but '{}' has {}", name, one.name, one.points,
                    first.name, first.points);
        }
    }
    change(task_, [&](auto& task) { add_step(task, std::move(step)); });
    return *this;
}

template class chain<float>;
template class chain<double>;

}  // namespace sumac
