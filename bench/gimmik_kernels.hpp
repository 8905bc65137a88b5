#pragma once

#include "benchmark/benchmark.hpp"

#include <filesystem>

namespace sumac::bench {

/// The kernels that gimmik_candidates.py wrote to `folder`. Throws if they are for another product.
app::launcher_list gimmik_kernels(const app::benchmark_case& on,
                                  const std::filesystem::path& folder);

}  // namespace sumac::bench
