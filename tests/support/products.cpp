#include "support/products.hpp"

#include "core/backend.hpp"
#include "plan/analysis.hpp"

#include <cmath>
#include <limits>
#include <random>

namespace sumac::test {

template <typename T>
sparse_matrix<T> random_matrix(std::size_t rows, std::size_t cols, double density, unsigned seed,
                               int distinct) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<T> value(-2, 2);
    std::geometric_distribution<std::size_t> gap(std::clamp(density, 1e-12, 1 - 1e-12));
    sparse_matrix<T> a{rows, cols, {}};
    for (auto at = gap(random); at < rows * cols; at += 1 + gap(random)) {
        const T few = T(1 + random() % std::max(distinct, 1)) / (random() % 2 ? 3 : -3);
        a.entries.push_back({at / cols, at % cols, distinct > 0 ? few : value(random)});
    }
    return a;
}

template <typename T>
testing::AssertionResult computes(const std::shared_ptr<const Executor>& exec,
                                  const sparse_matrix<T>& a, T alpha, T beta, const layout& shape,
                                  const product_function<T>& apply) {
    constexpr T nan = std::numeric_limits<T>::quiet_NaN();
    constexpr T canary = -12345;
    constexpr std::size_t margin = 64;
    const std::size_t n = shape.n, ldb = n + shape.b_padding, ldc = n + shape.c_padding;
    const std::size_t b_at = margin + shape.b_offset, c_at = margin + shape.c_offset;
    std::vector<T> b(b_at + a.cols * ldb + margin, nan);
    std::vector<T> c(c_at + a.rows * ldc + margin, canary);
    std::minstd_rand random(n);
    const auto draw = [&] { return T(random() % 20001) / 10000 - 1; };
    for (std::size_t j = 0; j < n; ++j) {
        for (std::size_t i = 0; i < a.cols; ++i) b[b_at + i * ldb + j] = alpha == 0 ? nan : draw();
        for (std::size_t i = 0; i < a.rows; ++i) c[c_at + i * ldc + j] = beta == 0 ? nan : draw();
    }

    const array<T> b_there(exec, b);
    array<T> c_there(exec, c);
    apply({b_there.get_const_data() + b_at, a.cols, n, ldb},
          {c_there.get_data() + c_at, a.rows, n, ldc});
    auto actual = c_there.to_vector();

    const auto rows = detail::to_csr(a);
    for (std::size_t i = 0; i < a.rows; ++i) {
        for (std::size_t j = 0; j < n; ++j) {
            long double sum = beta == 0 ? 0 : 1.0L * beta * c[c_at + i * ldc + j];
            long double size = std::abs(sum);
            for (auto e = rows.starts[i]; alpha != 0 && e < rows.starts[i + 1]; ++e) {
                const long double term =
                    1.0L * alpha * rows.values[e] * b[b_at + rows.columns[e] * ldb + j];
                sum += term;
                size += std::abs(term);
            }
            const auto terms = rows.starts[i + 1] - rows.starts[i];
            const T found = std::exchange(actual[c_at + i * ldc + j], canary);
            if (!(std::abs(found - sum) <=
                  (terms + 2) * std::numeric_limits<T>::epsilon() * size)) {
                return testing::AssertionFailure() << "C(" << i << ", " << j << ") is " << found
                                                   << ", not " << sum << ", for n = " << n;
            }
        }
    }
    if (actual != std::vector<T>(c.size(), canary)) {
        return testing::AssertionFailure() << "memory outside C has changed, for n = " << n;
    }
    return testing::AssertionSuccess();
}

template <typename T>
testing::AssertionResult kernel_computes(const std::shared_ptr<const Executor>& exec,
                                         const sparse_matrix<T>& a, T beta,
                                         const detail::kernel_spec& spec,
                                         const std::vector<layout>& shapes) {
    const detail::product task{detail::to_csr(a), beta, detail::precision_of<T>, shapes.front().n};
    const auto& factory = detail::backend_of(*exec).kernels();
    const auto kernel = factory.build(task, spec);
    if (!kernel) return testing::AssertionFailure() << "cannot build " << spec.to_string();
    const auto fallback = factory.fallback(task, spec);
    const auto general = fallback ? factory.build(task, *fallback) : nullptr;
    for (const auto& shape : shapes) {
        auto result = computes<T>(exec, a, 1, beta, shape, [&](auto b, auto c) {
            const detail::operands args{b.data, b.ld, c.data, c.ld, b.cols};
            (kernel->accepts(args) ? kernel : general)->launch(args);
        });
        if (!result) return result << " with " << spec.to_string();
    }
    return testing::AssertionSuccess();
}

#define INSTANTIATE(T)                                                                        \
    template sparse_matrix<T> random_matrix(std::size_t, std::size_t, double, unsigned, int); \
    template testing::AssertionResult computes(const std::shared_ptr<const Executor>&,        \
                                               const sparse_matrix<T>&, T, T, const layout&,  \
                                               const product_function<T>&);                   \
    template testing::AssertionResult kernel_computes(                                        \
        const std::shared_ptr<const Executor>&, const sparse_matrix<T>&, T,                   \
        const detail::kernel_spec&, const std::vector<layout>&)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace sumac::test
