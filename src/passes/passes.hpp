#pragma once

#include "ir/device.hpp"

// The passes on whole programs, in the order that `optimized` runs them. Each keeps the meaning.
namespace sumac::detail::passes {

/// Gives each pointwise and elementwise step its function. Throws VendorError for a mistake in the
/// source.
ir::program translate_sources(ir::program p);

/// Drops the steps whose results nothing uses.
ir::program drop_dead_steps(ir::program p);

/// Writes a product with a dense tensor-product matrix as sparse ones, a direction at a time.
ir::program factorise_products(ir::program p);

/// Writes a reduction over all elements as one to a few partial results, and one over those.
ir::program split_reductions(ir::program p, const device_profile& device);

/// Writes a scatter-add as a scatter that adds, so that it joins the kernel that gives its input.
ir::program add_atomically(ir::program p);

/// Brings steps on one set together, as far as their dependences allow.
ir::program group_by_set(ir::program p);

/// Moves steps to the next kernel on their set, where fewer bytes then pass through main memory.
ir::program sink_steps(ir::program p);

/// Gives each temporary the layout of the arrays that it works with.
ir::program choose_layouts(ir::program p);

struct pass_options {
    bool fuse = true;
    bool exact = false;
    bool repeatable = true;
};

/// All of them but the first, which the interpreter needs too.
ir::program optimized(ir::program translated, const device_profile& device,
                      const pass_options& options);

}  // namespace sumac::detail::passes
