#include "passes/partition.hpp"

#include <algorithm>
#include <limits>

namespace sumac::detail::passes {
namespace {

/// Bytes count this much more than the cost model says, which is sure of them and guesses the rest.
constexpr double memory_surcharge = 1.5;
/// Ties go to fewer kernels.
constexpr double launch_cycles = 0.01;

/// The operators' own kernels, where they apply, run at their floor. The factors are what the
/// cost model gives a fused kernel that is as near to its own.
std::optional<double> operator_cycles(const program_analysis& facts, const ir::step& step) {
    const auto& p = facts.program;
    const auto is_strided = [&](int f) { return p.fields[f].layout == array_layout::strided; };
    if (step.what != ir::step::kind::product || !is_strided(step.output()) ||
        !std::all_of(step.reads.begin(), step.reads.end(), is_strided))
        return std::nullopt;
    const auto& output = p.fields[step.output()];
    double cycles = 0;
    for (std::size_t term = 0; term < step.matrices.size(); ++term) {
        const auto bytes = p.fields[step.reads[term]].bytes() +
                           output.bytes() * (term > 0 || step.beta != 0 ? 2 : 1);
        const segment_work work{bytes, double(step.matrices[term]->nnz()) * output.variables};
        cycles += (facts.device.has_threads ? 1.8 : 1.3) * work.floor(facts.device) +
                  memory_surcharge * double(bytes) / facts.device.memory_rate;
    }
    return cycles;
}

}  // namespace

std::vector<part> partition(const program_analysis& facts, bool fuse) {
    // For each number of leading steps: the least cost, and the last part on that way.
    const auto& steps = facts.program.steps;
    std::vector<double> costs(steps.size() + 1, std::numeric_limits<double>::infinity());
    std::vector<part> last_parts(steps.size() + 1);
    costs[0] = 0;
    const auto offer = [&](const part& one, double cycles) {
        const double cost = costs[one.first] + cycles + launch_cycles;
        if (cost >= costs[one.last]) return;
        costs[one.last] = cost;
        last_parts[one.last] = one;
    };
    // A long chain is cut at fewer places, so that the time to plan grows only with its length.
    const std::size_t grain = std::clamp<std::size_t>(steps.size() / 12, 1, max_kernel_steps / 2);
    for (std::size_t first = 0; first < steps.size(); ++first) {
        const auto alone = operator_cycles(facts, steps[first]);
        if (alone) offer({first, first + 1}, *alone);
        const auto end = std::min(steps.size(), first + (fuse ? max_kernel_steps : 1));
        const bool is_free_start =
            first % grain == 0 || !segment{facts, first - 1, first + 1}.can_be_one_kernel();
        for (auto last = first + 1; last <= end; ++last) {
            const segment candidate{facts, first, last};
            const bool is_single = last == first + 1;
            if (!is_single && (!is_free_start || !candidate.can_be_one_kernel())) break;
            if (is_single && alone && (!fuse || steps[first].matrices.size() == 1)) continue;
            if (!is_single && last % grain != 0 && last < steps.size() &&
                segment{facts, first, last + 1}.can_be_one_kernel())
                continue;
            const auto found = choose_schedule(candidate);
            if (!found) continue;
            const double moving = double(work_of(candidate).bytes) / facts.device.memory_rate;
            offer({first, last, found->settings}, found->cycles + memory_surcharge * moving);
        }
    }
    std::vector<part> parts;
    for (auto last = steps.size(); last > 0; last = parts.back().first)
        parts.push_back(last_parts[last]);
    std::reverse(parts.begin(), parts.end());
    return parts;
}

}  // namespace sumac::detail::passes
