#include "passes/passes.hpp"

namespace sumac::detail::passes {

ir::program split_reductions(ir::program p, const device_profile& device) {
    std::vector<ir::step> steps;
    for (auto& step : p.steps) {
        if (step.what == ir::step::kind::reduce && p.is_remote(step, step.output())) {
            if (p.partials_set < 0) {
                p.partials_set = static_cast<int>(p.sets.size());
                p.sets.emplace_back("partial results");
            }
            auto parts = p.fields[step.output()];
            parts.name = "the parts of " + parts.name;
            parts.what = ir::field::kind::temporary;
            parts.set = p.partials_set;
            if (device.has_f64) parts.element = ir::type::f64;
            const int index = static_cast<int>(p.fields.size());
            p.fields.push_back(std::move(parts));
            steps.push_back(step);
            steps.back().writes = {index};
            steps.back().spans_ranks = false;
            step.reads = {index};
        }
        steps.push_back(std::move(step));
    }
    p.steps = std::move(steps);
    return p;
}

}  // namespace sumac::detail::passes
