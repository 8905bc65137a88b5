#include "passes/passes.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace sumac::detail::passes {
namespace {

/// Turns each step's round and set into its round and its place there. A round starts with the set
/// that ended the last one, and ends with one that goes on, since those steps may share a kernel.
void order_within_rounds(std::vector<std::pair<int, int>>& keys) {
    std::map<int, std::map<int, int>> steps_in;
    for (const auto& [round, set] : keys) ++steps_in[round][set];
    std::map<int, int> last_sets;
    for (const auto& [round, sets] : steps_in) {
        const auto next = steps_in.find(round + 1);
        std::pair best{-1, 0};
        for (const auto& [set, steps] : sets) {
            const bool goes_on = next != steps_in.end() && next->second.contains(set);
            best = std::max(best, {goes_on ? steps : 0, set});
        }
        last_sets[round] = best.second;
    }
    for (auto& [round, set] : keys) {
        if (set == last_sets[round]) {
            set = std::numeric_limits<int>::max();
        } else if (round > 0 && set == last_sets[round - 1]) {
            set = -1;
        }
    }
}

}  // namespace

// A step's round counts how often all elements must wait for each other before it. Steps of one
// set keep their order.
ir::program group_by_set(ir::program p) {
    /// The first round in which a later step may touch a field: at its own elements, or at others.
    struct earliest {
        int local = 0, remote = 0;
    };
    std::vector<earliest> to_read(p.fields.size());
    std::vector<earliest> to_write(p.fields.size());
    /// The set of the scatters that a field has last seen, which may share a round.
    std::vector<int> scattered_from(p.fields.size(), -1);
    std::vector<int> round_of_set(p.sets.size());
    std::vector<std::pair<int, int>> keys;
    for (const auto& step : p.steps) {
        const int set = p.set_of(step);
        const int scatters = step.what == ir::step::kind::scatter ? set : -1;
        int& round = round_of_set[set];
        const auto wait = [&](int f, const earliest& limit) {
            const bool joins = scatters >= 0 && f == step.output() && scattered_from[f] == set;
            if (!joins) round = std::max(round, p.is_remote(step, f) ? limit.remote : limit.local);
        };
        const auto hold = [&](int f, earliest& limit) {
            limit.local = std::max(limit.local, round + (p.is_remote(step, f) ? 1 : 0));
            limit.remote = std::max(limit.remote, round + 1);
            scattered_from[f] = f == step.output() ? scatters : -1;
        };
        for (const int f : step.reads) wait(f, to_read[f]);
        for (const int f : step.writes) wait(f, to_write[f]);
        for (const int f : step.reads) hold(f, to_write[f]);
        for (const int f : step.writes) hold(f, to_write[f]), hold(f, to_read[f]);
        keys.emplace_back(round, set);
    }
    order_within_rounds(keys);
    std::vector<std::size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return keys[a] < keys[b]; });
    std::vector<ir::step> steps;
    steps.reserve(order.size());
    for (const auto i : order) steps.push_back(std::move(p.steps[i]));
    p.steps = std::move(steps);
    return p;
}

}  // namespace sumac::detail::passes
