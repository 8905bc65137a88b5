#pragma once

#include "backends/omp/x86/group_schedule.hpp"
#include "core/kernel.hpp"

#include <cstddef>
#include <memory>
#include <vector>

// The functions that are generated for operands in the cache. All go through the groups of rows in
// the outer loop and the strips of columns in the inner, so each piece of code is decoded once and
// then repeats. They sum in the same order, and so give the same bits.
namespace sumac::detail {

struct routine_recipe {
    const product& task;
    instruction_set isa;
    register_tile tile;
    std::vector<scheduled_group> groups;
    /// Whether a block repeats the code for each strip, rather than looping.
    bool flat;
    /// Whether a block goes through the strips in the outer loop instead. That keeps one strip of
    /// a large B in the L1 cache for all groups.
    bool strips_outside;
    /// Whether a block prefetches C, so that stores that miss the L1 cache do not queue up.
    bool claims_c;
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

}  // namespace sumac::detail
