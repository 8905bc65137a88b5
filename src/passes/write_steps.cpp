#include "passes/task_writer.hpp"

#include <algorithm>
#include <limits>

namespace sumac::detail::passes {

using ir::op;
using ir::type;
using ir::value;

value task_writer::scalar(int index) {
    const auto place = frame_.argument(ir::argument::kind::scalar, index, p_.real_type());
    return code_.input(p_.real_type(), ir::argument_parameter, static_cast<int>(place));
}

std::vector<task_writer::planes> task_writer::results_of(const ir::step& step,
                                                         std::span<const flow_use> uses) {
    const auto count = static_cast<int>(step.parameters.size());
    auto results = code_.append(*step.body, [&](int parameter, int index) {
        if (parameter >= count) return scalar(parameter - count);
        const auto read =
            std::find(step.reads.begin(), step.reads.end(), step.parameters[parameter]);
        return plane(uses[read - step.reads.begin()].value, index);
    });
    std::erase(results, planes());
    return results;
}

void task_writer::pointwise(const flow_node& node, const ir::step& step) {
    auto next = node.results.begin();
    for (auto& list : results_of(step, node.uses)) produce(*next++, std::move(list));
}

void task_writer::elementwise(const ir::step& step) {
    const auto access = [&](int parameter, const ir::instruction& one) {
        const auto where = in_memory(step.parameters[parameter]);
        const value cell = one.operands[0];
        const auto row = row_offset(where, digit(cell, where.shape->variables, 0));
        const auto variable =
            code_.convert(code_.type_of(row), digit(cell, 1, where.shape->variables));
        const auto offset = plus(row, times(variable, where.at.variable));
        if (one.what == op::load) return read(where, offset);
        const value mask = one.operands[2];
        write(where, offset, one.operands[1], code_.is(mask, true) ? ir::none : mask);
        return ir::none;
    };
    const auto count = static_cast<int>(step.parameters.size());
    code_.append(
        *step.body, [&](int parameter, int /*index*/) { return scalar(parameter - count); },
        access);
}

value task_writer::map_index(const ir::step& step) {
    const auto& map = p_.maps[step.map];
    const auto at = ir::blocked(map.from.points, 1, 1, frame_.steps.facts.device.preferred_run);
    const auto buffer =
        frame_.global_buffer(map.name, ir::slot_list(p_).targets(step.map), type::u32, at);
    frame_.kernel.buffers[buffer].is_padded = true;
    return read({buffer, at, nullptr}, times(item_, map.from.points == 1 ? 0 : at.point));
}

task_writer::remote_point task_writer::target_of(value index, const ir::step& step, int points,
                                                 const location& where) {
    remote_point target{index};
    auto point = item_;
    if (points > 1 && !where.at.counts_rows && where.at.run == 1 &&
        std::cmp_equal(where.at.block, points)) {
        // The values lie in the order of the indices, so nothing need be divided.
        return {integer(0, type::u32), {code_.convert(type::i64, index)}};
    }
    if (!p_.maps[step.map].options.whole_elements) {
        target.element = digit(index, points, 0);
        point = code_.convert(type::i32, digit(index, 1, points));
    }
    const int variables = where.shape->variables;
    for (int i = 0; i < where.shape->planes(); ++i)
        target.offsets.push_back(
            offset_from(where, point_offset(where, point), i / variables, i % variables));
    return target;
}

task_writer::planes task_writer::mapped_planes(const ir::step& step, value index, int points,
                                               value mask, const location* copy) {
    const auto read_from = [&](const location& from, value place, int points_each, value wanted) {
        const auto start = code_.mark();
        const auto [element, offsets] =
            target_of(code_.select(wanted, place, integer(0, type::u32)), step, points_each, from);
        planes values;
        for (const auto offset : offsets) values.push_back(read(from, offset, element));
        if (copy != nullptr) write_planes(*copy, values, wanted);
        // The set that it reads may be empty.
        code_.guard(start, wanted);
        return values;
    };
    const auto input = in_memory(step.reads.front());
    if (step.halo < 0) return read_from(input, index, points, mask);

    frame_.kernel.takes_list = true;
    const auto at = ir::ghost_addressing(p_, step);
    const location ghosts{
        frame_.global_buffer("the ghosts of " + input.shape->name,
                             ir::slot_list(p_).ghosts(step.halo), input.shape->element, at),
        at, input.shape};
    const auto first_ghost = integer(ir::first_ghost, type::u32);
    const auto is_own = code_.binary(op::less, index, first_ghost);
    auto values = read_from(input, index, points, is_own);
    const auto others = read_from(ghosts, code_.binary(op::subtract, index, first_ghost), 1,
                                  code_.both(mask, code_.opposite(is_own)));
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = code_.select(is_own, values[i], others[i]);
    return values;
}

void task_writer::gather(const flow_node& node, const ir::step& step) {
    const auto& map = p_.maps[step.map];
    const auto index = map_index(step);
    const auto is_there =
        map.options.partial ? code_.opposite(code_.binary(op::equal, index, integer(-1, type::u32)))
                            : code_.truth(true);
    // Values and zeros go to scratch apart, so that a GPU can copy the values without waiting.
    const int result = node.results.front();
    const bool is_staged = frame_.flow.values[result].in_scratch;
    std::optional<location> copy;
    if (is_staged && frame_.steps.facts.device.has_threads) copy = in_scratch(result);
    auto values = mapped_planes(step, index, map.to.points, is_there, copy ? &*copy : nullptr);
    const auto zero = integer(0, p_.fields[step.output()].element);
    for (auto& one : values) one = code_.select(is_there, one, zero);
    if (!frame_.steps.facts.device.has_threads) return produce(result, std::move(values));
    if (is_staged && map.options.partial)
        write_planes(in_scratch(result), planes(values.size(), zero), code_.opposite(is_there));
    held_[result] = std::move(values);
}

void task_writer::scatter(const flow_node& node, const ir::step& step) {
    const auto& map = p_.maps[step.map];
    const auto output = in_memory(step.output());
    frame_.kernel.buffers[output.buffer].is_added_to = step.beta != 0;
    const auto index = map_index(step);
    const auto mask = map.options.partial
                          ? code_.opposite(code_.binary(op::equal, index, integer(-1, type::u32)))
                          : ir::none;
    const auto [element, offsets] = target_of(index, step, map.to.points, output);
    const auto values = all_planes(node.uses.front().value);
    for (std::size_t i = 0; i < values.size(); ++i)
        write(output, offsets[i], values[i], mask, element);
}

// A ghost's index gives some other address, which does no harm.
void task_writer::prefetch_mapped(const ir::step& step, value index) {
    const auto input = in_memory(step.reads.front());
    const auto [element, offsets] = target_of(index, step, p_.maps[step.map].from.points, input);
    for (const auto offset : offsets)
        code_.add({op::prefetch,
                   input.shape->element,
                   {offset, ir::none, ir::none, element},
                   input.buffer});
}

// Each target sums its own sources, in their order, so the result repeats bit for bit.
task_writer::planes task_writer::scatter_add(const ir::step& step) {
    const auto& map = p_.maps[step.map];
    const ir::slot_list slots(p_);
    const auto& input = p_.fields[step.reads.front()];
    const auto list = [&](const std::string& name, std::size_t slot, std::size_t each) {
        const ir::addressing at{1, each};
        return location{frame_.global_buffer(name + map.name, slot, type::u32, at), at, nullptr};
    };
    const auto starts = list("the starts of ", slots.starts(step.map), map.to.points);
    const auto sources = list("the sources of ", slots.sources(step.map), 1);
    const auto own = times(item_, map.to.points == 1 ? 0 : 1);
    const auto end = read(starts, plus(own, integer(1)));
    // A thread waits for memory twice in each turn, so it takes several sources at once.
    const int batch = frame_.steps.facts.device.has_threads ? std::max(1, 4 / input.planes()) : 1;
    const auto next = [&](value j, planes sums) {
        if (frame_.kernel.settings.ahead > 0 && !frame_.steps.facts.device.has_threads)
            prefetch_mapped(step, read(sources, integer(ir::sources_ahead), j));
        for (int k = 0; k < batch; ++k) {
            const auto place = plus(j, integer(k, type::u32));
            const auto is_there = k == 0 ? code_.truth(true) : code_.binary(op::less, place, end);
            const auto source = read(sources, integer(0), code_.select(is_there, place, j));
            const auto values = mapped_planes(step, source, map.from.points, code_.truth(true));
            for (int i = 0; i < input.planes(); ++i)
                sums[i] =
                    plus(sums[i], code_.select(is_there, values[i], integer(0, input.element)));
        }
        return sums;
    };
    return fold(read(starts, own), end, integer(0, input.element), input.planes(), next, batch);
}

task_writer::planes task_writer::reduce_points(const flow_node& node, const ir::step& step) {
    const auto input = source_of(node.uses.front().value);
    const double infinity = std::numeric_limits<double>::infinity();
    const auto start = code_.real(input.shape->element, step.how == reduction::sum   ? 0
                                                        : step.how == reduction::min ? infinity
                                                                                     : -infinity);
    const int variables = input.shape->variables;
    return fold(integer(0), integer(input.shape->points), start, input.shape->planes(),
                [&](value point, planes so_far) {
                    for (int i = 0; i < input.shape->planes(); ++i) {
                        const auto x = read(input, offset_from(input, point_offset(input, point),
                                                               i / variables, i % variables));
                        if (step.how == reduction::sum) {
                            so_far[i] = plus(so_far[i], x);
                            continue;
                        }
                        const auto wins = step.how == reduction::min
                                              ? code_.binary(op::less, x, so_far[i])
                                              : code_.binary(op::less, so_far[i], x);
                        so_far[i] = code_.select(
                            code_.either(wins, code_.opposite(code_.binary(op::equal, x, x))), x,
                            so_far[i]);
                    }
                    return so_far;
                });
}

void task_writer::reduce_elements(const flow_node& node, const ir::step& step) {
    auto& kernel = frame_.kernel;
    const auto output = in_memory(step.output());
    kernel.arguments[kernel.buffers[output.buffer].origin].is_written = true;
    const auto t = frame_.steps.facts.device.has_f64 ? type::f64 : type::f32;
    const int variables = output.shape->variables;
    for (int i = 0; i < output.shape->planes(); ++i) {
        const auto x = code_.convert(t, plane(node.uses.front().value, i));
        code_.add({op::accumulate, t, {x}, kernel.accumulators.size()});
        kernel.accumulators.push_back(
            {step.how, t, output.buffer, output.at.offset_of(i / variables, 0, i % variables)});
    }
}

void task_writer::add(const flow_node& node) {
    const auto result = [&](planes values) { produce(node.results.front(), std::move(values)); };
    if (node.what == flow_node::kind::sum) return result(sum(node));
    if (node.what == flow_node::kind::stage) return result(all_planes(node.uses.front().value));
    if (node.what == flow_node::kind::store) {
        const int stored = node.uses.front().value;
        return write_planes(in_memory(frame_.flow.values[stored].field), all_planes(stored));
    }
    using kind = ir::step::kind;
    const auto& step = p_.steps[node.step];
    const auto& output = p_.fields[step.output()];
    switch (step.what) {
        case kind::element_product:
            return result(with_beta(element_product(node, step), node, step));
        case kind::table_product:
            return result(with_beta(table_product(node, step), node, step));
        case kind::elementwise:
            return elementwise(step);
        case kind::gather:
            return gather(node, step);
        case kind::scatter:
            return scatter(node, step);
        case kind::scatter_add:
            return result(with_beta(scatter_add(step), node, step));
        case kind::clear:
            return result(planes(output.planes(), integer(0, output.element)));
        case kind::reduce:
            return node.results.empty() ? reduce_elements(node, step)
                                        : result(reduce_points(node, step));
        default:
            return pointwise(node, step);
    }
}

}  // namespace sumac::detail::passes
