#include "io/matrix_file.hpp"

#include <sumac/executor.hpp>

#include "core/atomic_file.hpp"
#include "io/npy.hpp"
#include "io/text_matrix.hpp"
#include "plan/analysis.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <cerrno>
#include <cmath>
#include <fstream>
#include <sstream>
#include <system_error>

namespace sumac {
namespace detail {
namespace {

namespace fs = std::filesystem;

bool ends_in(const fs::path& file, const char* extension) {
    return strcasecmp(file.extension().c_str(), extension) == 0;
}

void read_into(const fs::path& file, MatrixSink& sink) {
    const std::ifstream stream(file, std::ios::binary);
    if (!stream || fs::is_directory(file)) {
        throw std::system_error(stream ? EISDIR : errno, std::generic_category(),
                                "cannot read " + file.string());
    }
    std::ostringstream content;
    content << stream.rdbuf();
    const auto bytes = content.view();
    try {
        if (is_npy(bytes)) return read_npy(bytes, sink);
        if (bytes.starts_with("\x1f\x8b") || bytes.starts_with("PK\3\4")) {
            throw FormatError("this is an archive; unpack it first");
        }
        if (ends_in(file, ".npy")) throw FormatError("the file does not start as .npy files do");
        read_text_matrix(bytes, ends_in(file, ".mtx"), sink);
    } catch (const FormatError& error) {
        throw std::runtime_error(file.string() + ": " + error.what());
    }
}

template <typename T>
T narrow(double value) {
    const auto rounded = static_cast<T>(value);
    if (std::isfinite(value) && !std::isfinite(rounded)) {
        throw FormatError(fmt::format("{} is too large for f32", value));
    }
    return rounded;
}

template <typename T>
struct OperatorSink final : MatrixSink {
    void shape(std::size_t rows, std::size_t cols) override {
        if (rows > max_extent || cols > max_extent) {
            throw FormatError(fmt::format("the operator is {} x {}, but the limit is {} each way",
                                          rows, cols, max_extent));
        }
        matrix = {rows, cols, {}};
    }

    void entry(std::size_t row, std::size_t col, double value) override {
        if (!std::isfinite(value)) {
            throw FormatError(fmt::format("an operator must be finite, but this is {}", value));
        }
        if (value == 0) return;
        if (matrix.entries.size() == max_entries) {
            throw FormatError(fmt::format("an operator may have at most {} entries", max_entries));
        }
        matrix.entries.push_back({row, col, narrow<T>(value)});
    }

    sparse_matrix<T> matrix;
};

template <typename T>
struct DenseSink final : MatrixSink {
    void shape(std::size_t rows, std::size_t cols) override {
        try {
            const auto bytes = rows == 0 ? 0 : byte_count(cols, byte_count(rows, sizeof(T)));
            matrix = {rows, cols, std::vector<T>(bytes / sizeof(T))};
        } catch (const std::bad_alloc&) {
            throw FormatError(fmt::format("{} x {} values do not fit in memory", rows, cols));
        }
    }

    void entry(std::size_t row, std::size_t col, double value) override {
        T& sum = matrix.values[row * matrix.cols + col];
        sum = sum == 0 ? narrow<T>(value) : sum + narrow<T>(value);  // keeps -0.0
    }

    dense_matrix<T> matrix;
};

}  // namespace

template <typename T>
dense_matrix<T> read_dense(const fs::path& file) {
    DenseSink<T> sink;
    read_into(file, sink);
    return std::move(sink.matrix);
}

void require_writable_format(const fs::path& file) {
    if (!ends_in(file, ".npy") && !ends_in(file, ".mtx")) {
        throw std::runtime_error(file.string() + ": the name must end in .npy or .mtx");
    }
}

template <typename T>
void write_dense(const fs::path& file, const dense_matrix<T>& matrix) {
    require_writable_format(file);
    atomic_file out(file);
    if (ends_in(file, ".npy")) {
        out.write(npy_header(matrix.rows, matrix.cols, precision_of<T>));
        out.write({reinterpret_cast<const char*>(matrix.values.data()),
                   matrix.values.size() * sizeof(T)});
    } else {
        out.write(fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", matrix.rows,
                              matrix.cols));
        for (std::size_t i = 0; i < matrix.values.size(); ++i) {
            const T value = matrix.values[i % matrix.rows * matrix.cols + i / matrix.rows];
            out.write(fmt::format("{}\n", value));
        }
    }
    out.commit();
}

template dense_matrix<float> read_dense(const fs::path&);
template dense_matrix<double> read_dense(const fs::path&);
template void write_dense(const fs::path&, const dense_matrix<float>&);
template void write_dense(const fs::path&, const dense_matrix<double>&);

}  // namespace detail

template <typename T>
sparse_matrix<T> read_operator(const std::filesystem::path& file) {
    detail::OperatorSink<T> sink;
    detail::read_into(file, sink);
    return std::move(sink.matrix);
}

template sparse_matrix<float> read_operator(const std::filesystem::path&);
template sparse_matrix<double> read_operator(const std::filesystem::path&);

}  // namespace sumac
