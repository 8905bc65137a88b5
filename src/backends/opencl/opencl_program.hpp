#pragma once

#include "backends/opencl/opencl_device.hpp"
#include "backends/simt/simt_backend.hpp"

#include <memory>
#include <string>

namespace sumac::detail {

/// Names the device's compiler and its version.
std::string opencl_compiler(const opencl_device& device);

/// Builds a kernel, through the kernel cache, to launch on `queue`.
std::unique_ptr<Program> build_opencl_program(const opencl_device& device, cl::object queue,
                                              const kernel_source& source);

}  // namespace sumac::detail
