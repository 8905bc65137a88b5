#pragma once

#include "backends/simt/simt_backend.hpp"

#include <memory>
#include <optional>

// The host's side of src/kernels/unrolled.cuh. Settings of the family "unrolled":
//   threads  in a block
//   width    columns for each thread; above 1, needs operands aligned to that many
//   slices   how many threads share the rows of one column
//   batch    rows that a thread sums at once; 0 means its whole slice
//   fixed    1 to compile in n = ldb = ldc = the planned columns
namespace sumac::detail {

/// Null if the settings do not suit the device.
std::unique_ptr<Kernel> build_unrolled(const SimtBackend& backend, const product& task,
                                       const kernel_spec& spec);

/// The same kernel for any operands, if `spec` is an unrolled one that does not take them all.
std::optional<kernel_spec> unrolled_fallback(const kernel_spec& spec);

}  // namespace sumac::detail
