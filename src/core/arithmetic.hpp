#pragma once

#include <type_traits>

namespace sumac::detail {

template <typename Integer>
constexpr Integer ceil_div(Integer value, std::type_identity_t<Integer> divisor) {
    return (value + divisor - 1) / divisor;
}

template <typename Integer>
constexpr Integer round_up(Integer value, std::type_identity_t<Integer> multiple) {
    return ceil_div(value, multiple) * multiple;
}

}  // namespace sumac::detail
