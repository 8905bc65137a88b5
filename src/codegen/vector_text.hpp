#pragma once

#include "ir/kernel.hpp"

namespace sumac::detail::codegen {

/// As `launch` in chain_vectors.cuh.
struct vector_launch {
    struct block_call {
        decltype(block_code::function) function;
        const void* context;
    };

    const ir::word* slots;
    const void* scalars;
    ir::word* faults;
    const char* tables;
    const block_call* blocks;
    std::byte* scratch;
    std::size_t first, last;
    const std::uint32_t* listed;
};

/// `sumac_chain`. It takes the tiles from `begin` up to `end`, or those at these places of the
/// list. Accumulators give their results for that group.
using vector_entry = void(const vector_launch*, std::size_t begin, std::size_t end,
                          std::size_t group);

/// A kernel for a CPU, in C.
struct vector_text {
    struct block {
        product task;
        block_shape shape;
    };

    std::string source;
    std::string tables;
    /// The serial products that it calls.
    std::vector<block> blocks;
};
vector_text to_vector_text(const ir::kernel& k, int lanes);

}  // namespace sumac::detail::codegen
