#include "plan/digest.hpp"

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>

namespace sumac::detail {

std::string digest(std::initializer_list<std::string_view> pieces) {
    XXH3_state_t state{};
    XXH3_128bits_reset(&state);
    for (const auto piece : pieces) {
        const std::uint64_t length = piece.size();
        XXH3_128bits_update(&state, &length, sizeof length);
        XXH3_128bits_update(&state, piece.data(), piece.size());
    }
    const auto hash = XXH3_128bits_digest(&state);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace sumac::detail
