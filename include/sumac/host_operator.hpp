#pragma once

#include <sumac/executor.hpp>
#include <sumac/matrix.hpp>
#include <sumac/operator.hpp>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace sumac {

namespace detail {
class team;
}

/// `C = alpha*A*B + beta*C` for B and C in the host's memory, computed by one or more executors.
/// Columns flow through a GPU in chunks, so they may be more than it holds; several executors
/// share them by their measured speed. Copies share the plans and the buffers.
template <typename T>
class SUMAC_API HostOperator {
public:
    /// Plans as `Operator` does, on each executor, and takes up to 64 MiB of each GPU.
    HostOperator(const std::vector<std::shared_ptr<const Executor>>& executors,
                 const sparse_matrix<T>& a, T alpha = 1, T beta = 0,
                 const plan_options& options = {});

    HostOperator(const std::vector<std::shared_ptr<const Executor>>& executors,
                 matrix_view<const T> a, T alpha = 1, T beta = 0, const plan_options& options = {})
        : HostOperator(executors, to_sparse(a), alpha, beta, options) {}

    /// Blocks until C is complete, and returns how many columns each executor computed. Pinned
    /// memory is fastest. Calls from several threads take turns. Throws as `Operator::apply` does.
    std::vector<std::size_t> apply(matrix_view<const T> b, matrix_view<T> c) const;

private:
    std::shared_ptr<detail::team> team_;
};

}  // namespace sumac
