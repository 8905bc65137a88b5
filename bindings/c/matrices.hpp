#pragma once

#include "calls.hpp"
#include "plan/analysis.hpp"

namespace sumac::c_interface {

template <typename T>
sparse_matrix<T> from_dense(std::size_t m, std::size_t k, const T* a, std::size_t row_stride,
                            std::size_t column_stride) {
    if (m > 0 && k > 0) required(a, "A");
    // Too large a size is often a negative int, and reading A would fault.
    std::size_t entries = 0;
    detail::require_within_limits(m, k, entries);
    for (std::size_t i = 0; i < m; ++i) {
        for (std::size_t j = 0; j < k; ++j) entries += a[i * row_stride + j * column_stride] != 0;
        detail::require_within_limits(m, k, entries);
    }
    sparse_matrix<T> sparse{m, k, {}};
    sparse.entries.reserve(entries);
    for (std::size_t i = 0; i < m; ++i) {
        for (std::size_t j = 0; j < k; ++j) {
            const T value = a[i * row_stride + j * column_stride];
            if (value != 0) sparse.entries.push_back({i, j, value});
        }
    }
    return sparse;
}

/// `rows` and `columns` count from `base`.
template <typename T>
sparse_matrix<T> from_entries(std::size_t m, std::size_t k, std::size_t count, const int* rows,
                              const int* columns, const T* values, int base = 0) {
    require(count == 0 || (rows && columns && values),
            "the rows, the columns or the values of A are NULL");
    detail::require_within_limits(m, k, count);
    sparse_matrix<T> sparse{m, k, {}};
    for (std::size_t i = 0; i < count; ++i) {
        require(rows[i] >= 0 && columns[i] >= 0, "entry {} of A has a negative index", i + base);
        const auto row = std::size_t(rows[i] - base), column = std::size_t(columns[i] - base);
        require(base == 0 || (row < m && column < k),
                "entry {} is outside A, whose indices count from 1", i + base);
        sparse.entries.push_back({row, column, values[i]});
    }
    return sparse;
}

}  // namespace sumac::c_interface
