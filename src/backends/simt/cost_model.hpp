#pragma once

#include "backends/simt/simt_backend.hpp"

// Which kernel suits a product, from A's structure and the device's properties alone.
namespace sumac::detail {

kernel_choice choose_kernel(const product& task, const simt_target& target);

}  // namespace sumac::detail
