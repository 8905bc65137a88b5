#include "passes/dataflow.hpp"

#include <algorithm>
#include <limits>

namespace sumac::detail::passes {
namespace {

struct dependence {
    int node;
    /// 1 if a barrier must lie between the two.
    int gap;
};

std::vector<dependence> dependences_of(const dataflow& flow, const flow_node& node) {
    std::vector<dependence> all;
    const auto add = [&](int earlier, bool crosses) {
        const bool same_task =
            !crosses && node.points > 0 && flow.nodes[earlier].points == node.points;
        all.push_back({earlier, same_task ? 0 : 1});
    };
    for (const auto& use : node.uses) {
        if (!flow.values[use.value].in_memory()) add(flow.values[use.value].producer, use.crosses);
    }
    for (const auto& [reader, crosses] : node.after) add(reader, crosses);
    return all;
}

}  // namespace

// Each node runs as early as it can, so that loads are under way together. Then it moves to the
// task that uses it, if fewer values wait in scratch that way.
void assign_phases(dataflow& flow, const ir::program& p) {
    std::vector<std::vector<dependence>> dependents(flow.nodes.size());
    for (std::size_t i = 0; i < flow.nodes.size(); ++i) {
        auto& node = flow.nodes[i];
        for (const auto& [earlier, gap] : dependences_of(flow, node)) {
            node.phase = std::max(node.phase, flow.nodes[earlier].phase + gap);
            dependents[earlier].push_back({static_cast<int>(i), gap});
        }
        flow.phases = std::max(flow.phases, node.phase + 1);
    }
    const auto size_of = [&](int value) { return p.fields[flow.values[value].field].values(); };
    for (auto i = flow.nodes.size(); i-- > 0;) {
        auto& node = flow.nodes[i];
        if (node.what == flow_node::kind::stage || dependents[i].empty()) continue;
        int latest = std::numeric_limits<int>::max();
        for (const auto& [later, gap] : dependents[i])
            latest = std::min(latest, flow.nodes[later].phase - gap);
        const bool joins = std::any_of(
            dependents[i].begin(), dependents[i].end(),
            [&](const auto& one) { return one.gap == 0 && flow.nodes[one.node].phase == latest; });
        std::size_t taken = 0, given = 0;
        for (const auto& use : node.uses)
            taken += flow.values[use.value].in_memory() ? 0 : size_of(use.value);
        for (const int result : node.results) given += size_of(result);
        if (joins && taken <= given) node.phase = latest;
    }
    for (const auto& node : flow.nodes) {
        for (const int result : node.results) {
            auto& value = flow.values[result];
            value.first_phase = value.last_phase = node.phase;
            value.in_scratch = node.points == 0 && !value.goes_to_memory;
        }
        for (const auto& use : node.uses) {
            auto& value = flow.values[use.value];
            if (value.in_memory()) continue;
            value.last_phase = std::max(value.last_phase, node.phase);
            value.in_scratch |= node.phase > value.first_phase;
        }
    }
}

}  // namespace sumac::detail::passes
