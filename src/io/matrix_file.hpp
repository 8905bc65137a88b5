#pragma once

#include <sumac/matrix.hpp>

#include <cstddef>
#include <filesystem>
#include <vector>

// Matrices in files. Every failure throws std::runtime_error with the file, the place and the
// cause.
namespace sumac::detail {

/// Row-major.
template <typename T>
struct dense_matrix {
    std::size_t rows = 0;
    std::size_t cols = 0;
    std::vector<T> values;
};

/// Reads a Matrix Market file, a `.npy` file or a plain text table, whichever the content is.
template <typename T>
dense_matrix<T> read_dense(const std::filesystem::path& file);

/// Throws unless the name ends in .npy or .mtx.
void require_writable_format(const std::filesystem::path& file);

/// Replaces the file atomically, in the format that its name ends in.
template <typename T>
void write_dense(const std::filesystem::path& file, const dense_matrix<T>& matrix);

}  // namespace sumac::detail
