#pragma once

#include "backends/simt/simt_backend.hpp"

#include <functional>
#include <memory>

namespace sumac::test {

using compile_function =
    std::function<std::unique_ptr<detail::Program>(const detail::kernel_source&)>;

/// A GPU with the host's memory, whose kernels go to `compile`.
std::shared_ptr<Executor> make_simt_double(const detail::simt_target& target,
                                           compile_function compile);

/// A GPU whose kernels the host's compiler builds, and emulated_device.cuh runs.
std::shared_ptr<Executor> make_emulated_gpu(const detail::simt_target& target);

}  // namespace sumac::test
