#include "measure/workload.hpp"

#include <sumac/host_executor.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace sumac::detail {
namespace {

/// Values that both precisions hold exactly.
std::vector<double> random_block(std::size_t count, unsigned seed) {
    std::minstd_rand random(seed);
    std::uniform_real_distribution<float> draw(-1, 1);
    std::vector<double> values(count);
    std::generate(values.begin(), values.end(), [&] { return draw(random); });
    return values;
}

std::vector<double> magnitudes(std::vector<double> values) {
    for (double& value : values) value = std::abs(value);
    return values;
}

std::vector<double> reference_product(product task, const std::vector<double>& b,
                                      std::vector<double> c, std::size_t n) {
    task.type = precision::f64;
    const auto reference = ReferenceExecutor::create();
    const auto& kernels = backend_of(*reference).kernels();
    kernels.build(task, kernels.choose(task).spec)->launch({b.data(), n, c.data(), n, n});
    return c;
}

/// The error allowed in each entry: once for the kernel under test, and once for the reference.
std::vector<double> tolerances(product task, const std::vector<double>& b,
                               const std::vector<double>& c, std::size_t n) {
    task.a.values = magnitudes(task.a.values);
    task.beta = std::abs(task.beta);
    auto bound = reference_product(task, magnitudes(b), magnitudes(c), n);
    with_type(task.type, [&](auto zero) {
        using limits = std::numeric_limits<decltype(zero)>;
        for (std::size_t i = 0; i < bound.size(); ++i) {
            const auto terms = static_cast<double>(task.a.row(static_cast<int>(i / n)).size() + 2);
            bound[i] = terms * (2 * limits::epsilon() * bound[i] + limits::denorm_min());
        }
    });
    return bound;
}

owned_memory upload(const Backend& backend, const std::vector<double>& values, precision type) {
    auto memory = allocate_owned(backend, values.size() * size_of(type));
    with_type(type, [&](auto zero) {
        const std::vector<decltype(zero)> rounded(values.begin(), values.end());
        if (!values.empty())
            backend.copy({memory.get(), rounded.data(), values.size() * sizeof zero});
        backend.synchronize();
    });
    return memory;
}

}  // namespace

workload::workload(const Backend& backend, const product& task, std::size_t n)
    : backend_(backend),
      b_(allocate_owned(backend, byte_count(n, size_of(task.type) * std::max(task.a.cols, 1)))),
      c_(allocate_owned(backend, byte_count(n, size_of(task.type) * std::max(task.a.rows, 1)))),
      args_{b_.get(), n, c_.get(), n, n} {
    const std::size_t period = std::min<std::size_t>(n, task.a.nnz() < 1'000'000 ? 251 : 13);
    const std::size_t m = task.a.rows;
    const std::size_t k = task.a.cols;
    const auto b = random_block(k * period, 1);
    const auto c = random_block(m * period, 2);
    c_matrix_ = {c_.get(), m, n, period, task.type};
    expected_ = upload(backend, reference_product(task, b, c, period), task.type);
    tolerance_ = upload(backend, tolerances(task, b, c, period), task.type);
    // With beta = 0, NaN shows both an entry that is not written and one that is read.
    c_block_ = upload(backend, task.beta == 0 ? std::vector(c.size(), std::nan("")) : c, task.type);
    backend.probe().repeat({b_.get(), k, n, period, task.type},
                           upload(backend, b, task.type).get());
}

bool workload::check(const std::function<void()>& run) const {
    backend_.probe().repeat(c_matrix_, c_block_.get());
    run();
    return backend_.probe().matches(c_matrix_, expected_.get(), tolerance_.get());
}

std::size_t default_columns(const Backend& backend, const product& task) {
    const std::size_t bytes =
        backend.space().is_host()
            ? std::max(std::size_t{256} << 20, 4 * backend.properties().cache_bytes)
            : std::size_t{1} << 30;
    const auto columns = bytes / (std::max(task.a.rows + task.a.cols, 1) * size_of(task.type));
    return std::max<std::size_t>(columns / 1024, 1) * 1024;
}

}  // namespace sumac::detail
