#pragma once

#include "core/product.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace sumac::detail::passes {

/// A matrix that is its own mirror image, as a derivative on symmetric points is, takes half the
/// multiplications. Each pair of columns becomes their sum and then their difference, and so does
/// each pair of rows i and `rows - 1 - i` afterwards.
struct mirror_form {
    /// For each column its image, which may be itself.
    std::vector<int> images;
    /// Row by row, between those two stages.
    std::vector<double> values;
};

/// One small dense matrix, and the places where a large one repeats it: on a tensor-product
/// element, the lines of one direction.
struct line_class {
    int rows = 0, cols = 0;
    /// Row by row.
    std::vector<double> values;
    /// For each row and each column of the small matrix, its place in each line.
    std::vector<std::vector<int>> row_places, col_places;
    /// For each column, the input that it reads: 0, or one that `with_columns_of` has added.
    std::vector<int> col_inputs = std::vector<int>(cols);
    std::optional<mirror_form> mirror;

    int lines() const { return static_cast<int>(row_places.front().size()); }
    std::ptrdiff_t nnz() const { return std::ssize(values) - std::ranges::count(values, 0.0); }
};

/// The columns from `first` to `last` of `a` as a few such classes, with each row in one line, if
/// there is such a form. Entries count as equal within `tolerance` of their row's largest.
std::optional<std::vector<line_class>> lines_of(const csr_matrix& a, int first, int last,
                                                double tolerance);

/// Nothing unless it saves operations, and moves no entry by more than `tolerance` of its row's
/// largest.
std::optional<mirror_form> mirror_of(const line_class& lines, double tolerance);

/// Lists of classes, each list with all rows, whose results add up.
using line_lists = std::vector<std::vector<line_class>>;

/// The same lines with `b` times another input added, if each of its columns reaches into one line
/// alone and the lines of a class stay alike: a face's correction, for instance.
std::optional<line_lists> with_columns_of(line_lists lists, const csr_matrix& b, int input,
                                          double tolerance);

}  // namespace sumac::detail::passes
