#include "measure/floor.hpp"

#include "measure/stopwatch.hpp"
#include "plan/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace sumac::detail {
namespace {

constexpr std::size_t copy_bytes = std::size_t{512} << 20;

/// Fills memory with ordinary values, since zeros draw less power and so run faster.
void fill_with_noise(const Backend& backend, void* data, precision type) {
    constexpr std::size_t period = 251;
    with_type(type, [&](auto zero) {
        std::vector<decltype(zero)> noise;
        while (noise.size() < period) noise.push_back(std::sin(zero + noise.size()));
        const auto block = allocate_owned(backend, period * sizeof zero);
        backend.copy({block.get(), noise.data(), period * sizeof zero});
        backend.probe().repeat({data, 1, copy_bytes / sizeof zero, period, type}, block.get());
        backend.synchronize();
    });
}

product dense_product(int size, precision type) {
    product task{.type = type};
    task.a.rows = task.a.cols = size;
    for (int i = 0; i < size * size; ++i) {
        task.a.columns.push_back(i % size);
        task.a.values.push_back(std::sin(static_cast<float>(i % 1021)));
        if (i % size == size - 1) task.a.starts.push_back(i + 1);
    }
    return task;
}

}  // namespace

double ceilings::memory_seconds(const product& task, std::size_t n) const {
    return static_cast<double>(bytes_per_column(task)) * static_cast<double>(n) / bytes_per_second;
}

double ceilings::arithmetic_seconds(const product& task, std::size_t n) const {
    return 2 * static_cast<double>(task.a.nnz()) * static_cast<double>(n) / flops_per_second;
}

double ceilings::floor_seconds(const product& task, std::size_t n) const {
    return std::max(memory_seconds(task, n), arithmetic_seconds(task, n));
}

ceilings measure_ceilings(const Backend& backend, precision type) {
    stopwatch watch(backend);
    const auto source = allocate_owned(backend, copy_bytes);
    const auto destination = allocate_owned(backend, copy_bytes);
    fill_with_noise(backend, source.get(), type);

    ceilings result{};
    for (int variant = 0; variant < Probe::copy_variants; ++variant) {
        const double seconds = watch.median([&] {
            backend.probe().stream_copy(destination.get(), source.get(), copy_bytes, variant);
        });
        result.bytes_per_second = std::max(result.bytes_per_second, 2 * copy_bytes / seconds);
    }

    constexpr int size = 2048;
    const auto gemm = backend.space().is_host()
                          ? nullptr
                          : backend.kernels().build(dense_product(size, type), blas_spec);
    const std::size_t n = copy_bytes / size / size_of(type);
    double flops = 2.0 * size * size * static_cast<double>(n);
    const double seconds = watch.median([&] {
        if (gemm) return gemm->launch({source.get(), n, destination.get(), n, n});
        flops = backend.probe().fma_loop(type);
    });
    result.flops_per_second = flops / seconds;
    return result;
}

}  // namespace sumac::detail
