#pragma once

#include "backends/host/cpu.hpp"
#include "core/kernel.hpp"

#include <vector>

namespace sumac::detail {

/// The generated kernels for a product, with the one that should take the fewest cycles first.
std::vector<kernel_choice> rank_generated(const product& task, instruction_set isa,
                                          const cpu_description& cpu = this_cpu());

}  // namespace sumac::detail
