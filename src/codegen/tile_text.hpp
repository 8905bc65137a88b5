#pragma once

#include "codegen/function_text.hpp"

namespace sumac::detail::codegen {

/// Where a buffer in scratch starts, in a kernel for threads.
std::string scratch_start(const ir::buffer& scratch);

/// The tile products of one phase, as jobs of chain_tiles.cuh. They go round the warps from the
/// first on.
struct tile_text {
    std::string statements;
    int jobs = 0;
};
tile_text to_tile_text(const ir::kernel& k, std::span<const ir::tile_product> products,
                       table_pool& tables);

}  // namespace sumac::detail::codegen
