#pragma once

#include "core/arithmetic.hpp"

#include <omp.h>

#include <algorithm>
#include <cstddef>

namespace sumac::detail {

/// How many of `threads` are worth waking for n columns that each cost about `column_cost` values
/// moved; 1 inside a parallel region.
inline int useful_threads(std::size_t n, std::size_t column_cost, int threads) {
    constexpr double cost_per_thread = 16384;
    const double worth =
        static_cast<double>(n) * static_cast<double>(column_cost) / cost_per_thread;
    if (worth < 2 || n < 256 || omp_in_parallel()) return 1;
    return static_cast<int>(std::min<double>(worth, threads));
}

/// Calls `work(first, count)` on each thread, for one run of the n columns that starts at a
/// multiple of `grain`. The split repeats from call to call, so each thread keeps to its own pages.
template <typename Work>
void split_columns(std::size_t n, std::size_t grain, int threads, const Work& work) {
    const std::size_t grains = ceil_div(n, grain);
    if (threads <= 1 || grains <= 1) return work(std::size_t{0}, n);
#pragma omp parallel num_threads(threads)
    {
        const std::size_t team = omp_get_num_threads();
        const auto start = [&](std::size_t thread) {
            return std::min(n, grains * thread / team * grain);
        };
        const std::size_t first = start(omp_get_thread_num());
        const std::size_t last = start(omp_get_thread_num() + 1);
        if (first < last) work(first, last - first);
    }
}

}  // namespace sumac::detail
