#pragma once

#include "benchmark/benchmark.hpp"

#include <filesystem>

namespace sumac::bench {

/// libxsmm's `fsspmdm`: from `library`, a shared libxsmm 2, or else the libxsmm 1 that was found
/// when this program was built. Streaming takes the better of its ordinary and its non-temporal
/// kernel. Throws if there is neither library.
app::rival xsmm_rival(const std::filesystem::path& library);

}  // namespace sumac::bench
