#include "passes/analysis.hpp"

#include "passes/kronecker.hpp"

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

}  // namespace sumac::detail::passes
