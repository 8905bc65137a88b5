#include "ir/step_interpreter.hpp"

#include "ir/function_interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sumac::detail::ir {
namespace {

/// A field in memory. A double holds each of its types exactly.
class field_view {
public:
    field_view(const program& p, int index, std::size_t run, const word* slots)
        : shape(p.fields[index]),
          at_(addressing_of(p, shape, run)),
          data_(slots[slot_list::data(index)]),
          ld_(slots[slot_list::ld(index)]) {}
    /// The ghosts of a step's input.
    field_view(const program& p, const step& one, const word* slots)
        : shape(p.fields[one.reads.front()]),
          at_(ghost_addressing(p, one)),
          data_(slots[slot_list(p).ghosts(one.halo)]),
          ld_(0) {}

    double get(std::size_t element, std::size_t row, std::size_t v) const {
        const auto i = place(element, row, v);
        if (shape.element == type::i32) return as<std::int32_t>()[i];
        return shape.element == type::f32 ? as<float>()[i] : as<double>()[i];
    }
    void set(std::size_t element, std::size_t row, std::size_t v, double x) const {
        const auto i = place(element, row, v);
        if (shape.element == type::i32) as<std::int32_t>()[i] = static_cast<std::int32_t>(x);
        if (shape.element == type::f32) as<float>()[i] = static_cast<float>(x);
        if (shape.element == type::f64) as<double>()[i] = x;
    }
    word word_for(double x) const {
        return is_real(shape.element) ? word_of(x) : word(std::int64_t(x));
    }
    double number_of(word bits) const {
        return is_real(shape.element) ? real_of(bits) : std::int32_t(bits);
    }
    template <typename Visit>
    void each_value(const Visit& visit) const {
        for (int row = 0; row < shape.rows(); ++row) {
            for (int v = 0; v < shape.variables; ++v) visit(row, v);
        }
    }

    const field& shape;

private:
    template <typename Value>
    Value* as() const {
        return reinterpret_cast<Value*>(data_);
    }
    std::size_t place(std::size_t element, std::size_t row, std::size_t v) const {
        return at_.start_of(element) +
               at_.offset_of(row / shape.points, row % shape.points, v, ld_);
    }

    addressing at_;
    word data_;
    std::size_t ld_;
};

class step_run {
public:
    step_run(const program& p, const step& one, std::size_t run, const launch_request& request)
        : p_(p), step_(one), run_(run), request_(request), output_(view(one.output())) {}

    void pointwise() const {
        const auto& f = *step_.body;
        function_interpreter machine(f);
        auto inputs = first_inputs();
        std::vector<field_view> views;
        views.reserve(step_.parameters.size());
        for (const int index : step_.parameters) views.push_back(view(index));
        for (auto e = request_.first; e < request_.last; ++e) {
            for (int point = 0; point < output_.shape.points; ++point) {
                for (std::size_t i = 0; i < views.size(); ++i) {
                    const int index = step_.parameters[i];
                    if (std::count(step_.reads.begin(), step_.reads.end(), index) > 0)
                        fetch(i, views[i], e, point, inputs[i]);
                }
                if (const auto fault = machine.run(inputs))
                    report(views.size() + fault->message, fault->number);
                for (std::size_t i = 0; i < views.size(); ++i) {
                    const auto& shape = views[i].shape;
                    for (std::size_t k = 0; k < f.results[i].size(); ++k) {
                        views[i].set(e, k / shape.variables * shape.points + point,
                                     k % shape.variables,
                                     views[i].number_of(machine[f.results[i][k]]));
                    }
                }
            }
        }
    }

    void elementwise() const {
        const auto& f = *step_.body;
        function_interpreter machine(f);
        const auto inputs = first_inputs();
        const auto each_cell = [&](const std::vector<int>& fields, const auto& visit) {
            for (std::size_t i = 0; i < f.locals.size(); ++i) {
                if (f.locals[i].parameter < 0) continue;
                const int index = step_.parameters[f.locals[i].parameter];
                if (!std::binary_search(fields.begin(), fields.end(), index)) continue;
                const auto field = view(index);
                auto cell = machine.local(i).begin();
                field.each_value([&](int row, int v) { visit(field, row, v, *cell++); });
            }
        };
        for (auto e = request_.first; e < request_.last; ++e) {
            each_cell(step_.reads, [e](const field_view& from, int row, int v, word& cell) {
                cell = from.word_for(from.get(from.shape.set == global_set ? 0 : e, row, v));
            });
            if (const auto fault = machine.run(inputs))
                report(step_.parameters.size() + fault->message, fault->number);
            each_cell(step_.writes, [e](const field_view& to, int row, int v, word cell) {
                to.set(e, row, v, to.number_of(cell));
            });
        }
    }

    void product() const {
        std::vector<field_view> inputs;
        inputs.reserve(step_.reads.size());
        for (const int index : step_.reads) inputs.push_back(view(index));
        for (auto e = request_.first; e < request_.last; ++e) {
            output_.each_value([&](int row, int v) {
                double sum = kept(e, row, v);
                if (step_.what == step::kind::element_product) {
                    for (int j = 0; j < inputs[0].shape.rows(); ++j)
                        sum += inputs[1].get(e, row, j) * inputs[0].get(e, j, v);
                } else if (step_.what == step::kind::table_product) {
                    const auto given = static_cast<std::int64_t>(inputs[1].get(e, 0, 0));
                    const auto picked = static_cast<std::size_t>(given - p_.index_base);
                    if (picked >= step_.matrices.size()) return report(0, given);
                    sum += row_sum(*step_.matrices[picked], inputs[0], e, row, v);
                } else {
                    for (std::size_t i = 0; i < step_.matrices.size(); ++i)
                        sum += row_sum(*step_.matrices[i], inputs[i], e, row, v);
                }
                output_.set(e, row, v, sum);
            });
        }
    }

    void scale_output() const {
        for (auto e = request_.first; e < request_.last; ++e)
            output_.each_value([&](int row, int v) { output_.set(e, row, v, kept(e, row, v)); });
    }

    void through_map() const {
        const auto input = view(step_.reads.front());
        const auto& map = p_.maps[step_.map];
        const slot_list slots(p_);
        const auto* targets =
            reinterpret_cast<const std::uint32_t*>(request_.slots[slots.targets(step_.map)]);
        const auto table = blocked(map.from.points, 1, 1, run_);
        const bool gathers = step_.what == step::kind::gather;
        const bool adds = step_.what == step::kind::scatter_add;
        const auto& near = gathers ? output_ : input;
        const auto& far = gathers ? input : output_;
        if (gathers || adds) scale_output();
        const auto last = adds ? request_.slots[slots.count(map.from.set)] : request_.last;
        for (auto e = adds ? 0 : request_.first; e < last; ++e) {
            near.each_value([&](int row, int v) {
                const int point = row % near.shape.points;
                const bool whole = map.options.whole_elements;
                const auto index =
                    targets[table.start_of(e) + table.offset_of(0, whole ? 0 : point, 0)];
                if (index == no_index) return;
                if (step_.halo >= 0 && index >= first_ghost) {
                    if (gathers) near.set(e, row, v, ghost(index - first_ghost, row, v));
                    return;
                }
                const std::size_t other = index / map.to.points;
                const auto other_row = row / near.shape.points * far.shape.points +
                                       (whole ? point : index % map.to.points);
                if (gathers) return near.set(e, row, v, far.get(other, other_row, v));
                if (!adds) return far.set(other, other_row, v, near.get(e, row, v));
                if (other >= request_.first && other < request_.last)
                    far.set(other, other_row, v,
                            far.get(other, other_row, v) + near.get(e, row, v));
            });
        }
        if (adds && step_.halo >= 0) add_ghosts();
    }

    void reduce() const {
        const auto input = view(step_.reads.front());
        const auto over = [&](std::size_t first, std::size_t last, std::size_t into) {
            output_.each_value([&](int c, int v) {
                constexpr auto infinity = std::numeric_limits<long double>::infinity();
                long double result = step_.how == reduction::sum   ? 0
                                     : step_.how == reduction::min ? infinity
                                                                   : -infinity;
                for (auto e = first; e < last; ++e) {
                    for (int point = 0; point < input.shape.points; ++point) {
                        const double x = input.get(e, c * input.shape.points + point, v);
                        const bool wins = step_.how == reduction::min ? x < result : x > result;
                        result = step_.how == reduction::sum ? result + x
                                 : wins || std::isnan(x)     ? x
                                                             : result;
                    }
                }
                output_.set(into, c, v, static_cast<double>(result));
            });
        };
        if (output_.shape.set != input.shape.set) return over(request_.first, request_.last, 0);
        for (auto e = request_.first; e < request_.last; ++e) over(e, e + 1, e);
    }

private:
    field_view view(int index) const { return {p_, index, run_, request_.slots}; }

    /// What a ghost has for a row of the output.
    double ghost(std::size_t number, int row, int v) const {
        const field_view ghosts(p_, step_, request_.slots);
        const int points = output_.shape.points;
        const int point = p_.maps[step_.map].options.whole_elements ? row % points : 0;
        return ghosts.get(number, row / points * ghosts.shape.points + point, v);
    }

    void add_ghosts() const {
        const auto& map = p_.maps[step_.map];
        const auto* targets = reinterpret_cast<const std::uint32_t*>(
            request_.slots[slot_list(p_).sources(step_.map)]);
        for (std::size_t i = 0; targets[i] != no_index; ++i) {
            const std::size_t e = targets[i] / map.to.points;
            if (e < request_.first || e >= request_.last) continue;
            output_.each_value([&](int row, int v) {
                if (std::cmp_equal(row % map.to.points, targets[i] % map.to.points))
                    output_.set(e, row, v, output_.get(e, row, v) + ghost(i, row, v));
            });
        }
    }

    void report(std::size_t message, std::int64_t number) const {
        request_.faults[message] = static_cast<word>(number) ^ fault_mark;
    }

    double kept(std::size_t e, int row, int v) const {
        return step_.beta == 0 ? 0 : step_.beta * output_.get(e, row, v);
    }

    static double row_sum(const csr_matrix& a, const field_view& input, std::size_t e, int row,
                          int v) {
        double sum = 0;
        for (auto i = a.starts[row]; i < a.starts[row + 1]; ++i)
            sum += a.values[i] * input.get(e, a.columns[i], v);
        return sum;
    }

    /// Room for each field's values at a point, and then the scalars.
    std::vector<std::vector<word>> first_inputs() const {
        std::vector<std::vector<word>> inputs;
        inputs.reserve(step_.parameters.size() + p_.scalars.size());
        for (const int index : step_.parameters) inputs.emplace_back(p_.fields[index].planes());
        for (std::size_t i = 0; i < p_.scalars.size(); ++i) {
            inputs.push_back({word_of(p_.real == precision::f32
                                          ? static_cast<const float*>(request_.scalars)[i]
                                          : static_cast<const double*>(request_.scalars)[i])});
        }
        return inputs;
    }

    void fetch(std::size_t parameter, const field_view& from, std::size_t e, int point,
               std::vector<word>& into) const {
        const auto& shape = from.shape;
        const int index = step_.parameters[parameter];
        if (shape.points == 1) point = 0;
        for (int k = 0; k < shape.planes(); ++k) {
            const int row = k / shape.variables * shape.points + point;
            std::size_t element = shape.set == global_set ? 0 : e;
            if (shape.what == field::kind::gathered) {
                const auto* indices =
                    reinterpret_cast<const std::size_t*>(request_.slots[slot_list::indices(index)]);
                element = indices[row * request_.slots[slot_list::ld(index)] + e] - p_.index_base;
                if (element >= request_.slots[slot_list::reach(index)])
                    report(parameter,
                           static_cast<std::int64_t>(std::exchange(element, 0) + p_.index_base));
            }
            const double x = shape.constants ? (*shape.constants)[k * shape.points + point]
                                             : from.get(element, row, k % shape.variables);
            into[k] = from.word_for(x);
        }
    }

    const program& p_;
    const step& step_;
    std::size_t run_;
    const launch_request& request_;
    field_view output_;
};

}  // namespace

std::vector<std::string> faults_of(const program& p, const step& one) {
    if (one.what == step::kind::table_product) return {selector_fault(p, one)};
    if (!one.body) return {};
    std::vector<std::string> messages;
    messages.reserve(one.parameters.size() + one.body->faults.size());
    for (const int index : one.parameters) messages.push_back(gathered_fault(p.fields[index]));
    messages.insert(messages.end(), one.body->faults.begin(), one.body->faults.end());
    return messages;
}

void interpret(const program& p, const step& one, std::size_t preferred_run,
               const launch_request& request) {
    const step_run run(p, one, preferred_run, request);
    switch (one.what) {
        case step::kind::pointwise:
            return run.pointwise();
        case step::kind::elementwise:
            return run.elementwise();
        case step::kind::product:
        case step::kind::element_product:
        case step::kind::table_product:
            return run.product();
        case step::kind::gather:
        case step::kind::scatter:
        case step::kind::scatter_add:
            return run.through_map();
        case step::kind::reduce:
            return run.reduce();
        case step::kind::clear:
            return run.scale_output();
    }
}

}  // namespace sumac::detail::ir
