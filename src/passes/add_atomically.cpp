#include "passes/passes.hpp"

#include <algorithm>

namespace sumac::detail::passes {

ir::program add_atomically(ir::program p) {
    using kind = ir::step::kind;
    std::vector<ir::step> steps;
    for (auto& step : p.steps) {
        if (step.what == kind::scatter_add && step.halo < 0 && (step.beta == 0 || step.beta == 1)) {
            const int output = step.output();
            if (step.beta == 0) {
                // As early as it can be, so that it parts no steps that could share a kernel.
                const auto is_use = [output](const ir::step& one) {
                    return std::ranges::count(one.reads, output) +
                               std::ranges::count(one.writes, output) >
                           0;
                };
                steps.insert(std::find_if(steps.rbegin(), steps.rend(), is_use).base(),
                             {.what = kind::clear,
                              .name = "zeros for " + p.fields[output].name,
                              .writes = {output}});
            }
            step.what = kind::scatter;
            step.reads = {step.reads.front(), output};
            step.beta = 1;
        }
        steps.push_back(std::move(step));
    }
    p.steps = std::move(steps);
    return p;
}

}  // namespace sumac::detail::passes
