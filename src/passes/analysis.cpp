#include "passes/analysis.hpp"

#include "passes/kronecker.hpp"

#include <algorithm>
#include <set>

namespace sumac::detail::passes {

program_analysis::program_analysis(const ir::program& p, const device_profile& profile, bool exact)
    : program(p),
      device(profile),
      forms_(p.steps.size()),
      last_readers_(p.steps.size()),
      costs_(p.steps.size()) {
    std::vector<std::size_t> last_reader;
    last_reader.reserve(p.fields.size());
    for (const auto& one : p.fields)
        last_reader.push_back(one.what == ir::field::kind::array ? p.steps.size() : 0);
    const double tolerance = exact ? 0 : structure_tolerance(p.real);
    for (auto i = p.steps.size(); i-- > 0;) {
        const auto& step = p.steps[i];
        for (const int f : step.writes)
            last_readers_[i].push_back(std::exchange(last_reader[f], 0));
        for (const int f : step.reads) last_reader[f] = std::max(last_reader[f], i);
        if (step.what == ir::step::kind::product) forms_[i] = forms_of(p, step, profile, tolerance);
        if (!step.body) continue;
        // Most multiplications share an instruction with an addition.
        for (const auto& one : step.body->code)
            costs_[i] += one.what == ir::op::multiply ? 0.4 : cost_of(one);
    }
}

bool can_share_kernel(const ir::program& p, std::span<const ir::step> steps) {
    std::set<int> written, read_afar, scattered, added, touched;
    for (const auto& step : steps) {
        if (p.set_of(step) != p.set_of(steps.front())) return false;
        // The scatters after it may make a clear needless, so it stands alone.
        if (step.what == ir::step::kind::clear && steps.size() > 1) return false;
        if (step.what == ir::step::kind::elementwise && steps.size() > 1) return false;
        if (step.what == ir::step::kind::scatter && step.beta != 0) {
            // Adding and overwriting would race.
            if (scattered.contains(step.output()) && !added.contains(step.output())) return false;
            added.insert(step.output());
        } else if (added.contains(step.output())) {
            return false;
        }
        for (const int f : step.writes) {
            written.insert(f);
            (p.is_remote(step, f) ? scattered : touched).insert(f);
        }
        for (const int f : step.reads) {
            if (step.what == ir::step::kind::scatter && f == step.output()) continue;
            touched.insert(f);
            if (p.is_remote(step, f)) read_afar.insert(f);
        }
    }
    return std::none_of(read_afar.begin(), read_afar.end(),
                        [&](int f) { return written.contains(f); }) &&
           std::none_of(scattered.begin(), scattered.end(),
                        [&](int f) { return touched.contains(f); });
}

}  // namespace sumac::detail::passes
