#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace sumac::detail {

/// The 128-bit XXH3 of some pieces and their lengths, as 32 hexadecimal digits. Tuning databases
/// hold these, so the function must not change.
std::string digest(std::initializer_list<std::string_view> pieces);

template <typename T>
std::string_view bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace sumac::detail
