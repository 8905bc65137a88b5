#pragma once

#include "backends/simt/simt_backend.hpp"

#include <vector>

// Which kernel suits a product, from A's structure and the device's properties alone.
namespace sumac::detail {

kernel_choice choose_kernel(const product& task, const simt_target& target);

/// Where the tuner starts, the most promising first.
std::vector<kernel_spec> candidate_kernels(const product& task, const simt_target& target);

/// Kernels that differ from `best` in one setting.
std::vector<kernel_spec> neighbour_kernels(const product& task, const simt_target& target,
                                           const kernel_spec& best);

}  // namespace sumac::detail
