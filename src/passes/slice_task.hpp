#pragma once

#include "ir/kernel.hpp"

namespace sumac::detail::passes {

/// A long task as several that share no real value, if it falls apart so: the faces of an element,
/// for instance. Each needs fewer registers, and other threads can take it.
std::vector<ir::task> slices_of(ir::task whole, const ir::kernel& k);

}  // namespace sumac::detail::passes
