#ifdef __x86_64__
#include "backends/omp/x86/streamer.hpp"

#include "plan/analysis.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

#include <random>

namespace sumac::test {
namespace {

using namespace detail;

// A whole kernel passes by the cache only with a C that is too large for many cases.
using Streamer = OnEveryExecutor;

TEST_P(Streamer, IsRightWithEachKindOfStoreForAnyGroupsAndTiles) {
    const auto isa = GetParam() == "omp_avx2" ? instruction_set::avx2 : instruction_set::avx512;
    for (unsigned seed = 0; seed < 90; ++seed) {
        std::mt19937 random(seed);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        const auto a = random_matrix<double>(1 + below(14), 1 + below(30), 0.1 * below(11), seed);
        const product task{to_csr(a), 0, precision::f64};
        const int vectors = 2 + 2 * below(2);
        const register_tile tile{1 + below(12 / vectors), vectors};
        const streamer stream({task, isa, tile, schedule_groups(task.a, tile.rows, below(2) != 0)},
                              {256UL * below(4), 1024, 1UL + below(4)}, c_stores(seed % 3));
        array<std::byte> scratch(exec, stream.scratch_bytes());
        scratch.fill(std::byte{0xff});
        const std::size_t n = (1 + below(4)) * stream.tile_bytes() / sizeof(double);
        const auto apply = [&](matrix_view<const double> b, matrix_view<double> c) {
            span_of_rows span{reinterpret_cast<const std::byte*>(b.data),
                              reinterpret_cast<std::byte*>(c.data), n * sizeof(double),
                              b.ld * sizeof(double), c.ld * sizeof(double)};
            stream.run(span, scratch.get_data());
        };
        EXPECT_TRUE(computes<double>(exec, a, 1, 0, {n, 3, 8}, apply)) << seed;
    }
}

INSTANTIATE_TEST_SUITE_P(, Streamer, testing::Values("omp_avx2", "omp_avx512"), variant_name);

}  // namespace
}  // namespace sumac::test
#endif
