#pragma once

#include "backends/simt/simt_backend.hpp"

#include <vector>

// The kernels that the tuner races.
namespace sumac::detail {

/// Where the tuner starts, the most promising first.
std::vector<kernel_spec> candidate_kernels(const product& task, const simt_target& target);

/// Kernels that differ from `best` in one setting.
std::vector<kernel_spec> neighbour_kernels(const product& task, const simt_target& target,
                                           const kernel_spec& best);

}  // namespace sumac::detail
