#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace sumac::detail {

enum class precision { f32, f64 };

template <typename T>
inline constexpr precision precision_of = sizeof(T) == 4 ? precision::f32 : precision::f64;

constexpr std::size_t size_of(precision type) { return type == precision::f32 ? 4 : 8; }
constexpr std::string_view name_of(precision type) {
    return type == precision::f32 ? "f32" : "f64";
}

/// Calls `function` with a value of the C++ type that `type` stands for.
template <typename Function>
decltype(auto) with_type(precision type, Function&& function) {
    return type == precision::f32 ? function(float{}) : function(double{});
}

/// Where a matrix has non-zeros, by rows, with each row's columns ascending.
struct pattern {
    int rows = 0;
    int cols = 0;
    std::vector<std::size_t> starts{0};
    std::vector<int> columns;

    std::size_t nnz() const { return columns.size(); }
    std::span<const int> row(int index) const {
        return std::span(columns).subspan(starts[index], starts[index + 1] - starts[index]);
    }
};

/// A pattern with its values. Those of an f32 operator are exact floats.
struct csr_matrix : pattern {
    std::vector<double> values;

    std::span<const double> row_values(int index) const {
        return std::span(values).subspan(starts[index], starts[index + 1] - starts[index]);
    }
};

/// What a kernel computes: `C = A*B + beta*C`, with alpha already multiplied into A.
struct product {
    csr_matrix a;
    double beta = 0;
    precision type = precision::f64;
    /// The n to plan for; 0 means enough to fill the device.
    std::size_t columns = 0;
};

/// The arguments of one launch. Leading dimensions count elements.
struct operands {
    const void* b;
    std::size_t ldb;
    void* c;
    std::size_t ldc;
    std::size_t n;

    /// Whether every row of B and C starts at a multiple of `bytes`.
    bool aligned_to(std::size_t bytes, precision type) const {
        const auto bits = reinterpret_cast<std::uintptr_t>(b) |
                          reinterpret_cast<std::uintptr_t>(c) | (ldb | ldc) * size_of(type);
        return bits % bytes == 0;
    }
};

}  // namespace sumac::detail
