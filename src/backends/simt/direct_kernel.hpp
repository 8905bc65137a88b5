#pragma once

#include "backends/simt/simt_backend.hpp"

#include <memory>

// The host's side of src/kernels/direct.cuh. Settings of the family "direct":
//   threads  in a block
//   slices   teams that share the groups of rows for one strip
//   round    blocks of A whose rows of B are loaded together
//   step     neighbouring teams that store at the same time
// and those of engine.hpp.
namespace sumac::detail {

/// Null if the settings do not suit the device.
std::unique_ptr<Kernel> build_direct(const SimtBackend& backend, const product& task,
                                     const kernel_spec& spec);

}  // namespace sumac::detail
