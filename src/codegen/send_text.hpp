#pragma once

#include "ir/kernel.hpp"

namespace sumac::detail::codegen {

/// What a kernel for CUDA or HIP gains if it sends. All are empty if it does not.
struct send_text {
    explicit send_text(const ir::kernel& k);

    std::string prelude;
    /// They follow those of the list of tiles.
    std::string parameters;
    /// Follows a tile's last phase.
    std::string epilogue;
};

}  // namespace sumac::detail::codegen
