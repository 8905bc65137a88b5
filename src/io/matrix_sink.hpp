#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace sumac::detail {

/// What is wrong with a file, without the file's name.
class FormatError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Receives a matrix from a reader: first its shape, and then its entries in the file's order. To
/// refuse one it throws FormatError, to which the reader adds the place.
class MatrixSink {
public:
    virtual ~MatrixSink() = default;

    virtual void shape(std::size_t rows, std::size_t cols) = 0;
    /// A place may come more than once, and is then summed.
    virtual void entry(std::size_t row, std::size_t col, double value) = 0;
};

}  // namespace sumac::detail
