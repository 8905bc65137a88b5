#pragma once

#include "backends/simt/simt_backend.hpp"

#include <string_view>

namespace sumac::detail {

/// What an AMD architecture, such as "gfx942", offers to the kernels.
inline simt_target hip_target(std::string_view architecture) {
    const bool cdna_with_f64 = architecture == "gfx90a" || architecture.starts_with("gfx94") ||
                               architecture.starts_with("gfx95");
    return {.matrix_engine = cdna_with_f64 ? engine::mfma : engine::fma,
            .lanes = architecture.starts_with("gfx9") ? 64 : 32,
            .block_shared_bytes = 64 << 10,
            .unit_shared_bytes = 64 << 10};
}

}  // namespace sumac::detail
