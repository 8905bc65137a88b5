#include "passes/dataflow.hpp"

#include <algorithm>
#include <map>

namespace sumac::detail::passes {

void reuse_in_place(dataflow& flow, const ir::program& p) {
    std::vector<bool> is_free(flow.values.size());
    for (std::size_t i = 0; i < is_free.size(); ++i) {
        const auto& value = flow.values[i];
        is_free[i] = value.in_scratch && value.first_phase < value.last_phase;
    }
    // For each phase and number of points, the values that end in that task.
    std::map<std::pair<int, int>, std::vector<int>> ending;
    for (const auto& node : flow.nodes) {
        for (const auto& use : node.uses) {
            const auto& value = flow.values[use.value];
            if (!is_free[use.value] || value.last_phase != node.phase) continue;
            is_free[use.value] = !use.crosses && node.points == p.fields[value.field].points;
            ending[{node.phase, node.points}].push_back(use.value);
        }
    }
    const auto shape_of = [&](int value) {
        const auto& field = p.fields[flow.values[value].field];
        return std::tuple(field.points, field.variables, field.components, field.element);
    };
    for (const auto& node : flow.nodes) {
        const bool computes = node.what == flow_node::kind::sum ||
                              (node.what == flow_node::kind::step &&
                               p.steps[node.step].what != ir::step::kind::gather);
        const auto& earlier = ending[{node.phase, node.points}];
        for (const int result : node.results) {
            const auto found = std::find_if(earlier.begin(), earlier.end(), [&](int value) {
                return is_free[value] && shape_of(value) == shape_of(result);
            });
            if (!computes || !flow.values[result].in_scratch || found == earlier.end()) continue;
            flow.values[result].replaces = *found;
            is_free[*found] = false;
        }
    }
    for (int i = 0; std::cmp_less(i, flow.values.size()); ++i) {
        int& last = flow.values[flow.first_in_place_of(i)].last_phase;
        last = std::max(last, flow.values[i].last_phase);
    }
}

}  // namespace sumac::detail::passes
