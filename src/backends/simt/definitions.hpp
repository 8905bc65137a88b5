#pragma once

#include "core/product.hpp"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

// The generated text in front of a kernel file.
namespace sumac::detail {

/// A hexadecimal literal, which keeps every bit.
std::string literal(double value, precision type);

/// `#define` lines for the element type, and for packs of `width` elements.
std::string type_definitions(precision type, int width);

/// `#define` lines for BETA and READS_C.
std::string beta_definitions(const product& task);

std::string definitions(std::initializer_list<std::pair<std::string_view, std::int64_t>> values);

}  // namespace sumac::detail
