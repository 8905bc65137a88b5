#pragma once

#include "core/product.hpp"

#include <cstddef>

namespace sumac::detail {

/// A `matrix_view` of either precision.
struct any_view {
    const void* data;
    std::size_t rows, cols, ld;
};

/// Throws std::invalid_argument unless B and C fit A and each other, and share no entry.
operands checked_operands(const product& task, const any_view& b, const any_view& c);

}  // namespace sumac::detail
