#pragma once

#include "core/kernel.hpp"

#include <cstddef>
#include <limits>
#include <vector>

namespace sumac::detail {

/// A, dense and row-major, in the product's precision.
inline std::vector<std::byte> dense_bytes(const product& task) {
    const auto& a = task.a;
    std::vector<std::byte> bytes(size_of(task.type) * a.rows * a.cols);
    with_type(task.type, [&](auto zero) {
        auto* dense = reinterpret_cast<decltype(zero)*>(bytes.data());
        for (int row = 0; row < a.rows; ++row, dense += a.cols) {
            for (auto i = a.starts[row]; i < a.starts[row + 1]; ++i) {
                dense[a.columns[i]] = static_cast<decltype(zero)>(a.values[i]);
            }
        }
    });
    return bytes;
}

/// What the kernels that call a vendor's BLAS have in common.
class DenseGemm : public Kernel {
public:
    /// Not for a zero A, whose B must not be read, nor for one that is huge when dense.
    static bool suits(const product& task) {
        return task.a.nnz() > 0 && std::size_t(task.a.rows) * task.a.cols <= (1U << 26);
    }

    /// A BLAS counts in 32 bits.
    bool accepts(const operands& args) const override {
        return (args.ldb | args.ldc) <= std::numeric_limits<int>::max();
    }

protected:
    explicit DenseGemm(const product& task)
        : type_(task.type), m_(task.a.rows), k_(task.a.cols), beta_(task.beta) {}

    precision type_;
    int m_;
    int k_;
    double beta_;
};

}  // namespace sumac::detail
