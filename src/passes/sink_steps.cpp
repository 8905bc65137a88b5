#include "passes/passes.hpp"
#include "passes/segment_work.hpp"

#include <algorithm>
#include <set>

namespace sumac::detail::passes {
namespace {

using step_list = std::vector<ir::step>;

/// The fields that some steps read and write.
struct touched_fields {
    std::set<int> read, written;

    void add(const ir::step& step) {
        read.insert(step.reads.begin(), step.reads.end());
        written.insert(step.writes.begin(), step.writes.end());
    }

    bool can_be_passed_by(const ir::step& step) const {
        const auto is_written = [&](int f) { return written.contains(f); };
        return std::ranges::none_of(step.reads, is_written) &&
               std::ranges::none_of(step.writes, is_written) &&
               std::ranges::none_of(step.writes, [&](int f) { return read.contains(f); });
    }
};

/// For one element, if the steps are one kernel and later ones read `wanted`. Bytes that go through
/// maps are left out: they are the same wherever their step is.
std::size_t own_bytes(const ir::program& p, const step_list& steps, const std::set<int>& wanted) {
    const auto is_stored = [&](std::size_t step, std::size_t place) {
        const int f = steps[step].writes[place];
        return p.fields[f].what == ir::field::kind::array || wanted.contains(f);
    };
    return own_traffic(p, steps, is_stored).bytes;
}

/// Takes `wanted` from after the steps to before them.
std::set<int> wanted_before(const step_list& steps, std::set<int> wanted) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        for (const int f : step->writes) wanted.erase(f);
        wanted.insert(step->reads.begin(), step->reads.end());
    }
    return wanted;
}

/// Moves the last steps of `early` that can pass `between`, as many as saves the most.
void sink_into(const ir::program& p, step_list& early, const step_list& between, step_list& late,
               const std::set<int>& wanted) {
    const auto bytes_of = [&](const step_list& first, const step_list& second) {
        return own_bytes(p, first, wanted_before(between, wanted_before(second, wanted))) +
               own_bytes(p, second, wanted);
    };
    touched_fields passed;
    for (const auto& step : between) passed.add(step);
    auto least = bytes_of(early, late);
    auto first = early, second = late;
    for (auto i = first.size(); i-- > 0 && second.size() < max_kernel_steps;) {
        second.insert(second.begin(), first[i]);
        if (!passed.can_be_passed_by(first[i]) || !can_share_kernel(p, second)) {
            passed.add(first[i]);
            second.erase(second.begin());
            continue;
        }
        first.erase(first.begin() + std::ptrdiff_t(i));
        if (const auto bytes = bytes_of(first, second); bytes < least)
            least = bytes, early = first, late = second;
    }
}

}  // namespace

ir::program sink_steps(ir::program p) {
    std::vector<step_list> runs;
    for (const auto& step : p.steps) {
        if (!runs.empty() && runs.back().size() < max_kernel_steps) {
            runs.back().push_back(step);
            if (can_share_kernel(p, runs.back())) continue;
            runs.back().pop_back();
        }
        runs.push_back({step});
    }
    std::set<int> wanted;
    for (auto late = runs.rbegin(); late != runs.rend(); ++late) {
        if (late->empty()) continue;
        step_list between;
        for (auto early = late + 1; early != runs.rend() && between.size() <= max_kernel_steps;
             ++early) {
            if (!early->empty() && p.set_of(early->front()) == p.set_of(late->front()) &&
                early->front().what != ir::step::kind::clear) {
                sink_into(p, *early, between, *late, wanted);
                break;
            }
            between.insert(between.begin(), early->begin(), early->end());
        }
        wanted = wanted_before(*late, std::move(wanted));
    }
    p.steps.clear();
    for (auto& run : runs) std::move(run.begin(), run.end(), std::back_inserter(p.steps));
    return p;
}

}  // namespace sumac::detail::passes
