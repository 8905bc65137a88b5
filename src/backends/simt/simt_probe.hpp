#pragma once

#include "backends/simt/simt_backend.hpp"

#include <memory>

namespace sumac::detail {

/// Runs src/kernels/probe.cuh, compiling each kernel on first use.
std::unique_ptr<Probe> make_simt_probe(const SimtBackend& backend);

}  // namespace sumac::detail
