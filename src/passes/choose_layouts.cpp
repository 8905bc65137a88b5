#include "passes/passes.hpp"

namespace sumac::detail::passes {

// A kernel's threads run either along elements or along points, so one set is best in one layout.
// Strided temporaries also let a product that stands alone be an ordinary operator.
ir::program choose_layouts(ir::program p) {
    std::vector<double> strided_share(p.sets.size());
    for (const auto& one : p.fields) {
        if (one.what != ir::field::kind::array) continue;
        const auto values = static_cast<double>(one.values());
        strided_share[one.set] += one.layout == array_layout::strided ? values : -values;
    }
    for (auto& one : p.fields) {
        if (one.what != ir::field::kind::temporary) continue;
        const bool is_small = one.set == ir::global_set || one.set == p.partials_set;
        one.layout = is_small                     ? array_layout::element_major
                     : strided_share[one.set] > 0 ? array_layout::strided
                                                  : array_layout::preferred;
    }
    // A scatter-add reads no vectors, and in this layout its indices are the places of its values.
    for (const auto& step : p.steps) {
        if (step.what != ir::step::kind::scatter_add) continue;
        auto& input = p.fields[step.reads.front()];
        if (input.what == ir::field::kind::temporary && input.layout == array_layout::preferred &&
            input.planes() == 1)
            input.layout = array_layout::element_major;
    }
    return p;
}

}  // namespace sumac::detail::passes
