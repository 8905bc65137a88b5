#pragma once

#include "backends/host/cpu.hpp"
#include "core/arithmetic.hpp"

#include <cstddef>

// A block kernel visits rows in groups, which the hardware cannot foresee. So a contiguous block
// that is not in the cache comes faster if it is fetched in order first. The methods are as
// measured on Zen 3 for AMD's processors, and on Sapphire Rapids for the others.
namespace sumac::detail {

/// Calls `visit(offset)` for each whole cache line, going through the quarters side by side.
template <typename Visit>
void for_each_line_by_quarters(std::size_t bytes, const Visit& visit) {
    const auto lines = bytes / cache_line_bytes, quarter = ceil_div<std::size_t>(lines, 4);
    for (std::size_t i = 0; i < quarter; ++i) {
#pragma GCC unroll 4
        for (std::size_t part = 0; part < 4; ++part) {
            if (const auto line = part * quarter + i; line < lines) visit(line * cache_line_bytes);
        }
    }
}

/// All of the block must be readable.
inline void fetch_block(const std::byte* block, std::size_t bytes) {
    if (this_cpu().is_amd()) {
        // There a burst of prefetches gains almost nothing, but loads do.
        const volatile std::byte* source = block;
        for_each_line_by_quarters(bytes,
                                  [&](std::size_t at) { [[maybe_unused]] auto read = source[at]; });
        return;
    }
    // Not in a function of its own: GCC may drop calls to one that only prefetches.
    for (std::size_t at = 0; at < bytes; at += cache_line_bytes)
        __builtin_prefetch(block + at, 0, 2);
}

/// Up to this size a solver's dozen matrices stay in the caches, and a fetch only costs time.
inline std::size_t most_cached_matrix_bytes() {
    return this_cpu().is_amd() ? this_cpu().last_cache_bytes / 12 : std::size_t{1} << 20;
}

}  // namespace sumac::detail
