#pragma once

#include "core/product.hpp"
#include "io/matrix_sink.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace sumac::detail {

bool is_npy(std::string_view bytes);

/// Reads a two-dimensional array of integers or floats, in either order and either endianness. A
/// one-dimensional array is a column. Throws FormatError.
void read_npy(std::string_view bytes, MatrixSink& sink);

/// What comes before the values of a row-major matrix.
std::string npy_header(std::size_t rows, std::size_t cols, precision type);

}  // namespace sumac::detail
