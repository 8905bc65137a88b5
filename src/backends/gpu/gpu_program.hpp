#pragma once

#include "backends/gpu/gpu_backend.hpp"

#include <memory>
#include <string>

namespace sumac::detail {

/// Loads a compiled module on the back end's device, to launch on its stream.
std::unique_ptr<Program> load_program(const GpuBackend& backend, const std::string& binary,
                                      const std::string& entry);

}  // namespace sumac::detail
