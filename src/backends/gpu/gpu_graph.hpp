#pragma once

#include "backends/gpu/gpu_backend.hpp"

namespace sumac::detail {

/// Gives a launch to the graph that this thread is recording, and tells whether there is one.
bool record_launch(handle function, const launch_shape& shape,
                   std::span<const kernel_argument> arguments);

}  // namespace sumac::detail
