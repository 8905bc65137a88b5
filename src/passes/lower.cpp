#include "passes/lower.hpp"

#include "passes/sink_into_guards.hpp"
#include "passes/slice_task.hpp"
#include "passes/task_writer.hpp"

#include <algorithm>
#include <stdexcept>

namespace sumac::detail::passes {
namespace {

/// Up to so many multiplications, a CPU's loop over lines has all variables in its body.
constexpr std::size_t max_line_body = 256;

ir::tile_product tile_product_of(kernel_frame& frame, const flow_node& node) {
    const auto operand = [&](int value) {
        const auto& at = frame.flow.values[value].scratch;
        // Either the elements or the variables lie side by side, and the other comes next.
        return ir::tile_product::operand{frame.scratch_buffer(value), at.point,
                                         std::min(at.variable, at.block)};
    };
    const int result = node.results.front();
    const int variables = frame.program.fields[frame.flow.values[result].field].variables;
    ir::tile_product product{{}, operand(result), variables * frame.kernel.settings.elements};
    for (const auto& use : node.uses) product.terms.push_back({use.matrix, operand(use.value)});
    return product;
}

void add_own_tasks(kernel_frame& frame, const flow_node& node, ir::phase& phase) {
    const auto& shape = frame.program.fields[frame.flow.values[node.results.front()].field];
    if (node.what == flow_node::kind::tile) {
        phase.products.push_back(tile_product_of(frame, node));
    } else if (node.what == flow_node::kind::stage) {
        // An item takes up to four values, as long as its neighbours still fill a request.
        int each = std::clamp(shape.planes() / 16, 1, 4);
        while (shape.planes() % each != 0) --each;
        const int items = shape.planes() / each;
        task_writer writer(frame, items);
        writer.add_flat_stage(node, items);
        phase.tasks.push_back({"stage " + shape.name, items, std::move(writer).finish()});
    } else {
        for (const auto& lines : *node.lines) {
            const bool together =
                node.inlined || (!frame.steps.facts.device.has_threads &&
                                 lines.values.size() * shape.variables <= max_line_body);
            const int items = lines.lines() * (together ? 1 : shape.variables);
            task_writer writer(frame, items);
            writer.add_lines(node, lines, together);
            phase.tasks.push_back({"lines of " + shape.name, items, std::move(writer).finish()});
        }
    }
}

ir::task point_task(kernel_frame& frame, int points, const std::vector<const flow_node*>& nodes) {
    task_writer writer(frame, points);
    std::string name;
    for (const auto* node : nodes) {
        writer.add(*node);
        const bool moves =
            node->what == flow_node::kind::stage || node->what == flow_node::kind::store;
        name += name.empty() ? "" : ", ";
        name +=
            !moves
                ? frame.program.steps[node->step].name
                : (node->what == flow_node::kind::stage ? "stage " : "store ") +
                      frame.program.fields[frame.flow.values[node->uses.front().value].field].name;
    }
    return {name, points, sink_into_guards(std::move(writer).finish(), frame.kernel)};
}

void require_no_doubles(const ir::task& task) {
    const auto& code = task.body.code;
    if (std::any_of(code.begin(), code.end(),
                    [](auto& one) { return one.result == ir::type::f64; })) {
        throw std::invalid_argument(
            task.name + " computes in double, which this device cannot; write constants as 0.5f");
    }
}

}  // namespace

kernel_frame::kernel_frame(const segment& segment_steps, const schedule& chosen)
    : steps(segment_steps),
      program(segment_steps.program()),
      flow(chosen.flow),
      kernel{program.real_type(), chosen.settings, chosen.flow.scratch_bytes} {}

std::size_t kernel_frame::argument(ir::argument::kind what, std::size_t index, ir::type element) {
    auto& all = kernel.arguments;
    const std::size_t place =
        std::find_if(all.begin(), all.end(),
                     [&](auto& one) { return one.what == what && one.index == index; }) -
        all.begin();
    if (place == all.size()) all.push_back({what, index, element});
    return place;
}

std::size_t kernel_frame::add(ir::buffer one, int key) {
    const auto [place, is_new] = buffers_.try_emplace({key, one.origin}, kernel.buffers.size());
    if (is_new) kernel.buffers.push_back(std::move(one));
    return place->second;
}

std::size_t kernel_frame::global_buffer(const std::string& name, std::size_t slot, ir::type element,
                                        const ir::addressing& at, bool is_uniform) {
    return add({is_uniform ? ir::buffer::kind::uniform : ir::buffer::kind::global, name, element,
                argument(ir::argument::kind::pointer, slot, element), at.run, at.block},
               -1);
}

ir::addressing kernel_frame::addressing_of(int field) const {
    return ir::addressing_of(program, program.fields[field], steps.facts.device.preferred_run);
}

std::size_t kernel_frame::field_buffer(int field) {
    const auto& one = program.fields[field];
    const auto index =
        global_buffer(one.name, ir::slot_list::data(field), one.element, addressing_of(field),
                      one.set == ir::global_set && steps.set() != ir::global_set);
    kernel.buffers[index].is_padded =
        one.layout == array_layout::preferred && one.what != ir::field::kind::gathered;
    return index;
}

std::size_t kernel_frame::scratch_buffer(int value) {
    const auto& placed = flow.values[value];
    const auto& one = program.fields[placed.field];
    return add({ir::buffer::kind::scratch, one.name, one.element, placed.first_byte, 1,
                placed.scratch.block},
               value);
}

ir::kernel lower(const segment& steps, const schedule& chosen) {
    kernel_frame frame(steps, chosen);
    for (int index = 0; index < chosen.flow.phases; ++index) {
        ir::phase phase;
        std::map<int, std::vector<const flow_node*>, std::greater<>> by_points;
        for (const auto& node : chosen.flow.nodes) {
            if (node.phase == index && node.points > 0) by_points[node.points].push_back(&node);
        }
        for (const auto& [points, nodes] : by_points) {
            auto task = point_task(frame, points, nodes);
            // Its subscripts may name one value in different ways, which slices would not see.
            if (steps.steps().front().what == ir::step::kind::elementwise) {
                phase.tasks.push_back(std::move(task));
                continue;
            }
            for (auto& slice : slices_of(std::move(task), frame.kernel))
                phase.tasks.push_back(std::move(slice));
        }
        for (const auto& node : chosen.flow.nodes) {
            if (node.phase == index && node.points == 0) add_own_tasks(frame, node, phase);
        }
        std::erase_if(phase.tasks, [](const auto& task) { return task.body.code.empty(); });
        if (!steps.facts.device.has_f64)
            std::for_each(phase.tasks.begin(), phase.tasks.end(), require_no_doubles);
        if (!phase.tasks.empty() || !phase.products.empty())
            frame.kernel.phases.push_back(std::move(phase));
    }
    if (!frame.kernel.accumulators.empty())
        frame.kernel.groups =
            steps.set() == steps.program().partials_set ? 1 : steps.facts.device.reduction_groups;
    return std::move(frame.kernel);
}

}  // namespace sumac::detail::passes
