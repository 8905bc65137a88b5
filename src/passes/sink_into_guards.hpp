#pragma once

#include "ir/kernel.hpp"

namespace sumac::detail::passes {

/// Moves behind a guard what only the instructions there need: the values on a face whose flux is
/// another element's to compute, for instance.
ir::function sink_into_guards(ir::function f, const ir::kernel& k);

}  // namespace sumac::detail::passes
