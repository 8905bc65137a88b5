#include "backends/host/host_probe.hpp"

#include "backends/host/column_split.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <atomic>
#include <cmath>
#include <cstring>

namespace sumac::detail {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr int fma_chains = 12;
constexpr int fma_rounds = 1 << 20;

/// Returns its flops. The compiler fuses the multiply and the add where the target can.
template <typename T, int Bytes>
[[gnu::always_inline]] inline double fma_chains_loop() {
    using vector [[gnu::vector_size(Bytes)]] = T;
    static volatile T seed = 0.5;
    const vector factor = vector{} + seed;
    vector sums[fma_chains];  // NOLINT(modernize-avoid-c-arrays): templates drop the attribute
    for (int i = 0; i < fma_chains; ++i) sums[i] = factor * static_cast<T>(i);
    for (int round = 0; round < fma_rounds; ++round) {
#pragma GCC unroll 16
        for (auto& sum : sums) sum = sum * factor + factor;
    }
    for (const auto& sum : sums) {
        [[maybe_unused]] const volatile vector kept = sum;
    }
    return 2.0 * fma_chains * fma_rounds * Bytes / sizeof(T);
}

#ifdef __x86_64__
template <typename T>
[[gnu::target("avx2,fma")]] double avx2_fma_loop() {
    return fma_chains_loop<T, 32>();
}

template <typename T>
[[gnu::target("avx512f")]] double avx512_fma_loop() {
    return fma_chains_loop<T, 64>();
}

[[gnu::target("avx2")]] void non_temporal_copy(void* to, const void* from, std::size_t bytes) {
    for (std::size_t i = 0; i < bytes / sizeof(__m256i); ++i) {
        _mm256_stream_si256(static_cast<__m256i*>(to) + i,
                            _mm256_load_si256(static_cast<const __m256i*>(from) + i));
    }
    _mm_sfence();
}
#endif

class HostProbe final : public Probe {
public:
    HostProbe(thread_limit threads, instruction_set isa) : threads_(threads), isa_(isa) {}

    void repeat(const periodic_matrix& target, const void* block) const override {
        const auto size = size_of(target.type);
        for_each_run(target, [&](std::size_t at, std::size_t in_block, std::size_t count) {
            std::memcpy(static_cast<std::byte*>(target.data) + at * size,
                        static_cast<const std::byte*>(block) + in_block * size, count * size);
        });
    }

    bool matches(const periodic_matrix& actual, const void* expected,
                 const void* tolerance) const override {
        std::atomic<bool> right = true;
        with_type(actual.type, [&](auto zero) {
            using pointer = const decltype(zero)*;
            for_each_run(actual, [&](std::size_t at, std::size_t in_block, std::size_t count) {
                std::size_t close = 0;
                for (std::size_t i = 0; i < count; ++i) {
                    close += std::abs(static_cast<pointer>(actual.data)[at + i] -
                                      static_cast<pointer>(expected)[in_block + i]) <=
                             static_cast<pointer>(tolerance)[in_block + i];
                }
                if (close != count) right = false;
            });
        });
        return right;
    }

    void stream_copy(void* destination, const void* source, std::size_t bytes,
                     [[maybe_unused]] int variant) const override {
        split_columns(bytes, page_bytes, threads_.now(), [&](std::size_t first, std::size_t count) {
            auto* to = static_cast<std::byte*>(destination) + first;
            const auto* from = static_cast<const std::byte*>(source) + first;
#ifdef __x86_64__
            if (variant == 1 && this_cpu().widest != instruction_set::portable) {
                return non_temporal_copy(to, from, count);
            }
#endif
            std::memcpy(to, from, count);
        });
    }

    double fma_loop(precision type) const override {
        std::atomic<double> flops = 0;
        const int threads = threads_.now();
        split_columns(threads, 1, threads, [&](std::size_t /*first*/, std::size_t /*count*/) {
            flops += with_type(type, [&](auto zero) {
#ifdef __x86_64__
                if (isa_ == instruction_set::avx512) return avx512_fma_loop<decltype(zero)>();
                if (isa_ == instruction_set::avx2) return avx2_fma_loop<decltype(zero)>();
#endif
                return fma_chains_loop<decltype(zero), 16>();
            });
        });
        return flops;
    }

private:
    /// Calls `visit(index, index in the block, count)` for runs that lie within one period. Threads
    /// take the columns that they take in a product, so they touch those pages first.
    template <typename Visit>
    void for_each_run(const periodic_matrix& matrix, const Visit& visit) const {
        split_columns(
            matrix.n, cache_line_bytes, threads_.now(), [&](std::size_t first, std::size_t count) {
                for (std::size_t row = 0; row < matrix.rows; ++row) {
                    for (std::size_t column = first; column < first + count;) {
                        const auto phase = column % matrix.period;
                        const auto run = std::min(matrix.period - phase, first + count - column);
                        visit(row * matrix.n + column, row * matrix.period + phase, run);
                        column += run;
                    }
                }
            });
    }

    thread_limit threads_;
    instruction_set isa_;
};

}  // namespace

std::unique_ptr<Probe> make_host_probe(thread_limit threads, instruction_set isa) {
    return std::make_unique<HostProbe>(threads, isa);
}

}  // namespace sumac::detail
