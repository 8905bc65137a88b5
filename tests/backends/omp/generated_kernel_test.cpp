#include "backends/host/cpu.hpp"
#include "core/backend.hpp"
#include "plan/analysis.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

#include <random>

namespace sumac::test {
namespace {

using namespace detail;

class GeneratedKernel : public OnEveryExecutor {
protected:
    template <typename T>
    void check_random_settings(unsigned seed) {
        std::mt19937 random(seed);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        const auto a =
            random_matrix<T>(1 + below(30), 1 + below(40), 0.05 + 0.1 * below(10), seed, below(4));
        const T beta = std::array<T, 3>{0, 1, -0.5}[seed % 3];
        const int sums = GetParam() == "omp_avx2" ? 12 : 24;
        const int vectors = (GetParam() == "omp_avx2" ? 2 : 1) + below(5);
        const kernel_spec spec{"generated",
                               {{"rows", 1 + below(sums / std::max(vectors, 2))},
                                {"vectors", vectors},
                                {"loops", below(2)},
                                {"flat", below(2)},
                                {"outside", below(2)},
                                {"claim", below(2)},
                                {"tile", 128 * below(9)},
                                {"ways", below(6)},
                                {"lead", below(5)}}};
        // The first shape is the one that is planned for: a block, or enough to stream.
        const std::size_t planned =
            seed % 8 == 0 ? 4 * this_cpu().l2_bytes / sizeof(T) / a.rows : 1 + below(128);
        EXPECT_TRUE(
            kernel_computes<T>(exec, a, beta, spec, {{planned}, {1U + below(200), 1, 2, 3, 1}}))
            << seed;
    }
};

TEST_P(GeneratedKernel, IsRightWithAnySettings) {
    for (unsigned seed = 0; seed < 64; ++seed) {
        check_random_settings<float>(seed);
        check_random_settings<double>(100 + seed);
    }
}

TEST_P(GeneratedKernel, IsRightWhenItBypassesTheCache) {
    const auto a = random_matrix<double>(7, 2, 0.6, 1);
    const std::size_t n = (this_cpu().last_cache_bytes / (7 * sizeof(double)) / 64 + 9) * 64;
    const auto spec = kernel_spec::parse("generated rows=3 vectors=2 tile=512 lead=2 bypass=1");
    for (const int staged : {0, 1}) {
        EXPECT_TRUE(kernel_computes<double>(exec, a, 0, spec->with("staged", staged),
                                            {{n - 5, 0, 5, 0, 3}}));
    }
}

TEST_P(GeneratedKernel, EveryCandidateIsRight) {
    const auto a = random_matrix<double>(25, 50, 0.95, 2);
    for (const std::size_t n : {40, 3000}) {
        const product task{to_csr(a), 1, precision::f64, n};
        for (const auto& spec : backend_of(*exec).kernels().candidates(task)) {
            if (!backend_of(*exec).kernels().build(task, spec)) continue;  // OpenBLAS may be absent
            EXPECT_TRUE(kernel_computes<double>(exec, a, 1, spec, {{n}, {19, 1}}));
        }
    }
}

TEST_P(GeneratedKernel, SharesLoadsAmongTheRowsOfAHugeOperator) {
    const product task{to_csr(random_matrix<double>(480, 480, 1, 3)), 0, precision::f64};
    EXPECT_EQ(backend_of(*exec).kernels().choose(task).spec["rows"], 6);
}

INSTANTIATE_TEST_SUITE_P(, GeneratedKernel, testing::Values("omp_avx2", "omp_avx512"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
