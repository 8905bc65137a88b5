#pragma once

#include "core/vendor_call.hpp"

#include <type_traits>

namespace sumac::test {

template <typename T>
inline constexpr std::size_t bytes_in = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

/// Passed alike: of one size, and if both are pointers to something known, to things of one size.
template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
    using our_target = std::remove_pointer_t<Ours>;
    using their_target = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> &&
                  !std::is_void_v<our_target> && !std::is_void_v<their_target>) {
        if constexpr (!std::is_function_v<their_target>)
            return bytes_in<our_target> == bytes_in<their_target>;
    }
    return bytes_in<Ours> == bytes_in<Theirs>;
}

template <typename Call, typename Function>
inline constexpr bool same_signature = false;

/// Whether a `vendor_call` may stand for a function of this type.
template <typename... Ours, typename Status, typename... Theirs>
inline constexpr bool same_signature<detail::vendor_call<Ours...>, Status(Theirs...)> = [] {
    if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
        return sizeof(Status) == sizeof(int) && (passed_alike<Ours, Theirs>() && ...);
    }
    return false;
}();

#define EXPECT_SIGNATURE(member, function) \
    EXPECT_TRUE((::sumac::test::same_signature<decltype(member), decltype(function)>))

}  // namespace sumac::test
