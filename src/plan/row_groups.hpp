#pragma once

#include "core/product.hpp"

#include <span>
#include <vector>

namespace sumac::detail {

/// Rows of A that a kernel computes together, so that one load of B serves them all.
struct row_group {
    std::vector<int> rows;
    /// Where any of the rows has a non-zero, ascending.
    std::vector<int> columns;
};

/// Puts every row in one group of `size` rows (the last may have fewer), greedily, so that each
/// group's rows share as many columns as they can. For small groups, takes time in proportion to
/// nnz.
std::vector<row_group> group_rows(const pattern& a, int size);

/// The matrix with one row for each group, so that groups can be grouped in turn.
pattern pattern_of(std::span<const row_group> groups, int cols);

pattern transposed(const pattern& a);

/// The group's entries as a dense block, column by column, each `height` values long.
std::vector<double> dense_block(const csr_matrix& a, const row_group& group, int height);

}  // namespace sumac::detail
