#pragma once

#include "backends/omp/x86/routines.hpp"

#include <cstddef>
#include <vector>

namespace sumac::detail {

/// A run of columns, in bytes.
struct span_of_rows {
    const std::byte* b;
    std::byte* c;
    std::size_t bytes, b_pitch, c_pitch;

    span_of_rows take(std::size_t count) {
        const span_of_rows front{b, c, count, b_pitch, c_pitch};
        b += count, c += count, bytes -= count;
        return front;
    }
};

struct stream_shape {
    /// About how much of each row a tile has.
    std::size_t tile_bytes;
    /// How far a prefetch runs ahead of the copy, if there is one way.
    std::size_t lead_bytes;
    /// Rows of B that are prefetched side by side. Each starts a stream of the hardware's own.
    std::size_t ways;
};

enum class c_stores {
    /// Through the cache, after a prefetch.
    cached,
    non_temporal,
    /// A group's rows go to a stage, and from there past the cache while the next group is
    /// multiplied, one row at a time. On Zen 3, loads stall behind non-temporal stores that take
    /// turns among rows a multiple of 4 KiB apart, and each line then takes three times as long.
    staged,
};

/// The product for operands that are not in the cache. While its code multiplies one tile of B from
/// a buffer, it copies the next into a second buffer and prefetches a little further ahead, spread
/// evenly among the FMAs.
///
/// Both matter when rows are a power of two apart, as they often are, and so compete for the same
/// cache sets and memory banks: the buffer lets a tile stay in the cache, and the copy goes along
/// one row at a time, which is three times as fast as going down a strip.
class streamer {
public:
    /// Unless the stores are `cached`, beta must be 0 and every row of C aligned to a cache line.
    streamer(const routine_recipe& recipe, const stream_shape& shape, c_stores stores);

    std::size_t tile_bytes() const { return strips_ * strip_bytes_; }
    std::size_t scratch_bytes() const;

    /// Takes all whole tiles from the front of `span`, which must have one.
    void run(span_of_rows& span, std::byte* scratch) const;

private:
    /// What changes between tiles. Offsets are of each strip of each row. Those for prefetching B
    /// follow those for copying it.
    struct cursor {
        const void* next_b;
        void* next_buffer;
        const std::size_t* b_offsets;
        const std::size_t* c_offsets;
        void* c;
        /// Where the first group sends what the last group of the tile before left in `staged`.
        void* previous_c;
        const void* staged;
    };

    std::size_t buffer_bytes() const { return b_rows_.size() * tile_bytes(); }
    std::size_t stage_bytes() const { return stage_rows_ * tile_bytes(); }
    std::size_t* write_offsets(std::size_t* to, const std::vector<int>& rows, std::size_t pitch,
                               std::size_t lead, std::size_t ways = 1) const;
    void generate(const routine_recipe& recipe, c_stores stores);

    std::size_t strip_bytes_;
    std::size_t strips_;  // in a tile
    std::vector<int> b_rows_;
    std::vector<int> c_rows_;  // in the order in which they are prefetched, or leave the stage
    std::size_t stage_rows_ = 0;
    std::size_t last_staged_rows_ = 0;  // of the last group, which come first in `c_rows_`
    bool stages_swap_ = false;          // from one tile to the next
    std::size_t ways_;
    std::size_t b_lead_;  // in strips
    std::size_t c_lead_;
    /// (this tile's buffer, c or a stage, the cursor, unused, pitch of C)
    routine<const void*, void*, const cursor*, std::size_t, std::size_t> code_;
};

}  // namespace sumac::detail
