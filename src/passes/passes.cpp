#include "passes/passes.hpp"

namespace sumac::detail::passes {

ir::program optimized(ir::program translated, const device_profile& device,
                      const pass_options& options) {
    auto p = drop_dead_steps(std::move(translated));
    if (options.fuse && !options.exact) p = factorise_products(std::move(p));
    if (!options.repeatable && device.has_atomic_adds) p = add_atomically(std::move(p));
    p = split_reductions(std::move(p), device);
    p = group_by_set(std::move(p));
    if (options.fuse) p = sink_steps(std::move(p));
    return choose_layouts(std::move(p));
}

}  // namespace sumac::detail::passes
