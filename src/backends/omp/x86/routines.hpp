#pragma once

#include "backends/omp/x86/group_schedule.hpp"
#include "core/kernel.hpp"

#include <cstddef>
#include <memory>
#include <vector>

// The functions that are generated for a product. All go through the groups of rows in the outer
// loop and the strips of columns in the inner, so each piece of code is decoded once and then
// repeats. They sum in the same order, and so give the same bits.
namespace sumac::detail {

struct routine_recipe {
    const product& task;
    instruction_set isa;
    register_tile tile;
    std::vector<scheduled_group> groups;
};

/// Machine code with its constants. Pitches count bytes.
template <typename... Arguments>
struct routine {
    void (*function)(const void* pool, Arguments...) = nullptr;
    std::shared_ptr<const void> pool;  // also owns the code

    void operator()(Arguments... arguments) const { function(pool.get(), arguments...); }
};

/// (b, c, amount, pitch of B, pitch of C)
using general_routine = routine<const void*, void*, std::size_t, std::size_t, std::size_t>;

/// For `amount` whole strips of the register tile's width, at least 1.
general_routine generate_strips(const routine_recipe& recipe);
/// For `amount` bytes of each row, one vector at most.
general_routine generate_edge(const routine_recipe& recipe);

/// Whether every address in such a block is a 32-bit constant, as `generate_block` needs.
bool fits_block(const product& task, const block_shape& shape);
block_code generate_block(const routine_recipe& recipe, const block_shape& shape);

/// How a routine streams through operands that are not in the cache. While it multiplies one tile
/// of B from a buffer, it copies the next into a second buffer and prefetches further ahead, spread
/// evenly among the FMAs. The copy is what lets a tile stay in the cache: hundreds of rows a power
/// of two apart would all compete for the same few sets.
struct stream_shape {
    std::size_t tile_bytes;  // of each row; a multiple of the register tile's width
    std::size_t lead_bytes;  // of traffic between a prefetch and its use
    bool non_temporal;

    /// An odd number of cache lines, so that rows spread over all sets.
    std::size_t buffer_pitch() const { return tile_bytes | cache_line_bytes; }
};

struct stream_operands {
    const void* next_b;
    void* next_buffer;
};

/// (this tile's buffer, c, the next tile, pitch of B, pitch of C). A buffer has the used rows of B.
using stream_routine = routine<const void*, void*, const stream_operands*, std::size_t, std::size_t>;

stream_routine generate_stream(const routine_recipe& recipe, const stream_shape& shape);

}  // namespace sumac::detail
