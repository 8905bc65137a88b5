#include "backends/simt/families.hpp"
#include "emulation/emulated_backend.hpp"
#include "support/executors.hpp"
#include "support/host_memory.hpp"
#include "support/products.hpp"

#include <cmath>
#include <random>
#include <thread>

namespace sumac::test {
namespace {

using testing::ElementsAre;

class OperatorTest : public OnEveryExecutor {
protected:
    /// What depends only on the kernels need not run again for each allocator.
    bool repeats_kernels() const {
        return !on_host() && GetParam().find("_plain") == std::string::npos &&
               GetParam() != "opencl";
    }

    bool has_room(std::size_t bytes) const {
        // OpenCL promises a quarter of the memory for one allocation.
        const std::size_t parts = GetParam() == "opencl" ? 4 : 2;
        return !repeats_kernels() && parts * bytes < exec->get_properties().memory_bytes;
    }

    template <typename T>
    void check_random_product(unsigned seed) {
        std::mt19937 random(seed);
        const auto pick = [&](auto... options) {
            return std::array{options...}[random() % sizeof...(options)];
        };
        const auto m = 1 + random() % pick(4U, 30U, 150U);
        const auto k = 1 + random() % pick(4U, 30U, 150U);
        const double density = pick(0.02, 0.1, 0.5, 1.0);
        const auto a = random_matrix<T>(m, k, density, seed, pick(0, 3));
        const T alpha = pick(T{1}, T{-0.7});
        const T beta = pick(T{0}, T{1}, T{-1.3});
        const std::size_t planned = pick(0U, 0U, 40U, 5000U);
        const Operator<T> op(exec, a, alpha, beta, {.columns = planned});
        const auto some = [&] { return std::size_t{random() % 5}; };
        for (const layout& shape : {layout{std::max<std::size_t>(planned % 1000, 64 * some())},
                                    layout{1 + random() % 300, some(), some(), some(), some()}}) {
            EXPECT_TRUE(computes(op, a, alpha, beta, shape)) << ", seed " << seed;
        }
    }
};

TEST_P(OperatorTest, ComputesASmallProductExactly) {
    const std::vector<double> a{1, 2, 0, 0, -1, 3};
    const Operator<double> op(exec, {a.data(), 2, 3}, 2, 10);
    const array<double> b(exec, {1, 2, 3, 4, 5, 6});
    array<double> c(exec, {1, 2, 3, 4});
    op.apply({b.get_const_data(), 3, 2}, {c.get_data(), 2, 2});
    EXPECT_THAT(c.to_vector(), ElementsAre(24, 40, 54, 68));
}

TEST_P(OperatorTest, RandomOperatorsAndLayoutsAreRight) {
    const unsigned count = on_host() ? 100 : repeats_kernels() ? 2 : 8;
    for (unsigned seed = 0; seed < count; ++seed) {
        check_random_product<double>(seed);
        check_random_product<float>(1000 + seed);
    }
}

TEST_P(OperatorTest, EveryNUpTo130IsRight) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    for (const auto& a :
         {random_matrix<float>(7, 5, 0.6, 1), random_matrix<float>(60, 70, 0.9, 2)}) {
        const Operator<float> op(exec, a, 1, 1);
        for (std::size_t n = 0; n <= 130; ++n) ASSERT_TRUE(computes<float>(op, a, 1, 1, {n}));
    }
}

TEST_P(OperatorTest, EmptyRowsColumnsAndMatricesStillWriteC) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    for (const auto& a : {sparse_matrix<double>{4, 5, {{1, 3, 2}}}, sparse_matrix<double>{3, 2, {}},
                          sparse_matrix<double>{3, 0, {}}, sparse_matrix<double>{0, 3, {}},
                          sparse_matrix<double>{0, 0, {}}, sparse_matrix<double>{3000, 9, {}}}) {
        for (const double beta : {0.0, 0.5}) {
            EXPECT_TRUE(computes<double>(Operator(exec, a, 1.0, beta), a, 1, beta, {70, 1, 3}))
                << a.rows;
        }
    }
}

TEST_P(OperatorTest, AlphaZeroDoesNotReadB) {
    const auto a = random_matrix<double>(5, 6, 1, 3);
    EXPECT_TRUE(computes<double>(Operator(exec, a, 0.0, 2.0), a, 0, 2, {33}));
}

TEST_P(OperatorTest, ConstantsAreKeptExactly) {
    const std::vector<double> a{1e-300,  1.0 / 3, -0.0, 0.1, std::nextafter(0.1, 1),
                                -5e-324, -1.7e308};
    const array<double> one(exec, {1.0});
    array<double> c(exec, a.size());
    Operator<double>(exec, {a.data(), a.size(), 1})
        .apply({one.get_const_data(), 1, 1}, {c.get_data(), a.size(), 1});
    EXPECT_EQ(c.to_vector(), a);
}

TEST_P(OperatorTest, OnePatternWithOtherValuesBetaOrPrecisionGetsItsOwnKernel) {
    for (const double value : {2.0, 3.0}) {
        for (const double beta : {0.0, 1.0}) {
            const sparse_matrix<double> a{1, 1, {{0, 0, value}}};
            EXPECT_TRUE(computes<double>(Operator(exec, a, 1.0, beta), a, 1, beta, {5}));
        }
    }
    const sparse_matrix<float> a{1, 1, {{0, 0, 2}}};
    EXPECT_TRUE(computes<float>(Operator(exec, a), a, 1, 0, {5}));
}

TEST_P(OperatorTest, LargeOperatorsGetAKernel) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    for (const auto& a :
         {random_matrix<double>(400, 400, 1, 4), random_matrix<double>(2000, 6000, 20.0 / 6000, 5),
          random_matrix<double>(30, 5000, 0.4, 6), random_matrix<double>(4000, 20, 0.4, 7)}) {
        EXPECT_TRUE(computes<double>(Operator(exec, a), a, 1, 0, {70, 2})) << a.rows;
    }
}

TEST_P(OperatorTest, ManyColumnsAreRightWhateverTheirAlignment) {
    const auto a = random_matrix<double>(9, 6, 0.5, 8);
    for (const double beta : {0.0, 1.0}) {
        const Operator op(exec, a, 1.0, beta);
        EXPECT_TRUE(computes<double>(op, a, 1, beta, {100'000, 8, 16, 0, 3}));
        EXPECT_TRUE(computes<double>(op, a, 1, beta, {100'001, 0, 0, 1, 0}));
    }
}

TEST_P(OperatorTest, TakesMoreThan65535Tiles) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    const std::size_t n = 40'000'000;
    array<float> b(exec, n), c(exec, n);
    b.fill(3);
    c.fill(0);
    Operator<float>(exec, {1, 1, {{0, 0, 2}}}).apply({b.get_data(), 1, n}, {c.get_data(), 1, n});
    EXPECT_TRUE(c.to_vector() == std::vector<float>(n, 6));
}

TEST_P(OperatorTest, OffsetsPass32Bits) {
    // B and C are different columns of one matrix, which is then the only large allocation.
    constexpr std::size_t n = 200;
    for (const auto& [rows, ld] : {std::pair{9U, 1U << 28}, {9U, 1U << 30}, {70U, 1U << 26}}) {
        const std::size_t count = std::size_t{rows - 1} * ld + 512;
        const sparse_memory mapped(4 * count);
        const bool uses_mapped = on_host() || (GetParam() == "opencl" &&
                                               detail::backend_of(*exec).can_reach(mapped.get()));
        if (uses_mapped && !mapped.get()) GTEST_SKIP() << "this system does not overcommit memory";
        if (!uses_mapped && !has_room(4 * count))
            GTEST_SKIP() << "this needs " << 4 * count << " bytes of plain device memory";
        array<float> allocated(exec, uses_mapped ? 0 : count);
        float* matrix = uses_mapped ? mapped.get() : allocated.get_data();

        const auto a = random_matrix<float>(rows, rows, 1, 9);
        const Operator op(exec, a);
        EXPECT_TRUE(computes<float>(exec, a, 1, 0, {n}, [&, ld = std::size_t{ld}](auto b, auto c) {
            for (std::size_t i = 0; i < b.rows; ++i) exec->copy(n, b.data + i * n, matrix + i * ld);
            op.apply({matrix, b.rows, n, ld}, {matrix + 256, c.rows, n, ld});
            for (std::size_t i = 0; i < c.rows; ++i)
                exec->copy(n, matrix + 256 + i * ld, c.data + i * n);
        })) << op.kernel_name();
    }
}

TEST_P(OperatorTest, NPasses31Bits) {
    const std::size_t n = (std::size_t{1} << 31) + 100;
    if (on_host() ? GetParam() != "omp_avx2" || exec->get_properties().memory_bytes < 10 * n
                  : !has_room(8 * n)) {
        GTEST_SKIP() << "this takes 17 GB, so it runs on one variant of each device that has room";
    }
    const sparse_memory zeros(4 * n);
    array<float> allocated(exec, on_host() ? 0 : n), c(exec, n);
    float* b = on_host() ? zeros.get() : allocated.get_data();
    const std::array<float, 3> last{1, 2, 3};
    exec->copy_from(host, 3, last.data(), b + n - 3);
    Operator<float>(exec, {1, 1, {{0, 0, 2}}}).apply({b, 1, n}, {c.get_data(), 1, n});
    EXPECT_THAT(array<float>::view(exec, 3, c.get_data() + n - 3).to_vector(),
                ElementsAre(2, 4, 6));
}

TEST_P(OperatorTest, ViewsMayEndAtTheEndOfAPage) {
    if (!on_host()) GTEST_SKIP() << "compute-sanitizer checks this on a GPU";
    const auto a = random_matrix<float>(5, 4, 1, 10);
    const Operator<float> op(exec, a, 1, 1);
    for (const auto page : {guard::before, guard::after}) {
        for (const std::size_t n : {1, 7, 15, 33, 200'001}) {
            EXPECT_TRUE(computes<float>(op, a, 1, 1, {.n = n, .page = page}));
        }
        EXPECT_TRUE(computes<float>(exec, a, 1, 1, {.n = 15, .page = page}, [&](auto b, auto c) {
            op.for_blocks(15, 15, 15)(b.data, c.data);
        }));
    }
}

TEST_P(OperatorTest, ANanOrAnInfinityStaysInItsColumnAndReachesItsRows) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    constexpr std::size_t n = 100, nan_at = 17, infinity_at = 64, bad_row = 2;
    for (const auto& a :
         {random_matrix<float>(7, 5, 0.6, 1), random_matrix<float>(60, 70, 0.9, 2)}) {
        const Operator<float> op(exec, a, 1, 1);
        std::vector<float> b(a.cols * n, 0.3F);
        const auto product = [&] {
            array<float> c(exec, std::vector<float>(a.rows * n, 1));
            op.apply({array<float>(exec, b).get_const_data(), a.cols, n},
                     {c.get_data(), a.rows, n});
            return c.to_vector();
        };
        const auto clean = product();
        b[bad_row * n + nan_at] = NAN;
        b[bad_row * n + infinity_at] = INFINITY;
        const auto spoiled = product();
        for (std::size_t i = 0; i < clean.size(); ++i) {
            const bool may_be_spoiled = i % n == nan_at || i % n == infinity_at;
            ASSERT_TRUE(spoiled[i] == clean[i] || (may_be_spoiled && !std::isfinite(spoiled[i])))
                << i;
        }
        for (const auto& [row, col, value] : a.entries) {
            if (col != bad_row) continue;
            EXPECT_TRUE(std::isnan(spoiled[row * n + nan_at]));
            EXPECT_EQ(spoiled[row * n + infinity_at], value * INFINITY);
        }
    }
}

TEST_P(OperatorTest, ANewPlanRepeatsTheBitsOnAnyNumberOfThreads) {
    if (repeats_kernels()) GTEST_SKIP() << "the plain allocator's run covers these kernels";
    const auto a = random_matrix<double>(30, 40, 0.9, 11);
    const std::size_t n = 10'007;
    std::vector<double> values(40 * n);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i);
    const auto product_on = [&](const std::shared_ptr<const Executor>& device) {
        array<double> b(device, values), c(device, values);
        Operator(device, a).apply({b.get_data(), 40, n}, {c.get_data(), 30, n});
        return c.to_vector();
    };
    const auto first = product_on(exec);
    for (const int threads : {1, 2})
        EXPECT_TRUE(product_on(make_variant(GetParam(), threads)) == first);
}

TEST_P(OperatorTest, ManyThreadsApplyOneOperatorAndGetTheSameBits) {
    const auto a = random_matrix<double>(30, 40, 0.9, 11);
    const Operator op(exec, a);
    const std::size_t n = 20'000;
    std::vector<double> values(40 * n);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(i);
    const array<double> b(exec, values);
    std::vector<array<double>> c(7, array<double>(exec, 30 * n));
    {
        std::vector<std::jthread> threads;
        threads.reserve(c.size());
        for (auto& mine : c) {
            threads.emplace_back([&] {
                op.apply({b.get_const_data(), 40, n}, {mine.get_data(), 30, n});
            });
        }
    }
    for (const auto& mine : c) EXPECT_TRUE(mine.to_vector() == c.front().to_vector());
}

TEST_P(OperatorTest, BlockKernelsTakeAnyShapeOnTheHostAlone) {
    const auto a = random_matrix<float>(13, 21, 0.7, 12);
    const Operator<float> op(exec, a, 2, -1);
    if (!on_host()) {
        EXPECT_THAT([&] { op.for_blocks(8, 8, 8); },
                    throws<std::invalid_argument>("run on the CPU"));
        return;
    }
    EXPECT_THROW(op.for_blocks(8, 7, 8), std::invalid_argument);
    for (std::size_t n = 0; n <= 140; ++n) {
        const auto block = op.for_blocks(n, n + 3, n + 1);
        ASSERT_TRUE(computes<float>(exec, a, 2, -1, {n, 3, 1, 1, 2},
                                    [&](auto b, auto c) { block(b.data, c.data); }));
    }
}

TEST_P(OperatorTest, OperandsThatDoNotFitAreRefused) {
    const Operator op(exec, random_matrix<double>(2, 3, 1, 13));
    array<double> memory(exec, 100);
    double* at = memory.get_data();
    const auto refuses = [&](matrix_view<const double> b, matrix_view<double> c,
                             const char* words) {
        EXPECT_THAT([&] { op.apply(b, c); }, throws<std::invalid_argument>(words));
    };
    refuses({at, 4, 5}, {at + 50, 2, 5}, "B has 4 rows, but A has 3 columns");
    refuses({at, 3, 5}, {at + 50, 3, 5}, "C has 3 rows, but A has 2");
    refuses({at, 3, 5}, {at + 50, 2, 6}, "B has 5 columns, but C has 6");
    refuses({at, 3, 5, 4}, {at + 50, 2, 5}, "leading dimension is only 4");
    refuses({at, 3, 5}, {at + 14, 2, 5}, "overlap");
    refuses({at, 3, 5, 10}, {at + 6, 2, 5, 10}, "overlap");
    refuses({nullptr, 3, 5}, {at, 2, 5}, "null");
    refuses({at, 3, 5, std::size_t{1} << 62}, {at + 50, 2, 5}, "more than memory can address");
}

TEST_P(OperatorTest, PlainHostMemoryGivesAnErrorOrTheRightResult) {
    const auto a = random_matrix<double>(2, 3, 1, 13);
    const Operator op(exec, a);
    try {
        EXPECT_TRUE(computes<double>(host, a, 1, 0, {5}, [&](auto b, auto c) {
            op.apply(b, c);
            exec->synchronize();
        }));
    } catch (const std::invalid_argument& error) {
        EXPECT_FALSE(on_host());
        EXPECT_THAT(error.what(), testing::HasSubstr("cannot reach"));
    }
}

INSTANTIATE_TEST_SUITE_P(, OperatorTest, testing::ValuesIn(all_variants()), variant_name);

TEST(Planning, TakesA4096By4096Operator) {
    const auto a = random_matrix<float>(4096, 4096, 0.002, 14);
    EXPECT_TRUE(computes<float>(Operator(OmpExecutor::create(), a), a, 1, 0, {20}));
}

TEST(Planning, AllocatesAboutAsMuchForEachNonZeroAtTenTimesTheSize) {
    if (!records_allocations()) GTEST_SKIP() << "a sanitizer has replaced operator new";
    struct ready_to_compile : std::exception {};
    const auto gpu = make_simt_double(
        h100, [](auto&) -> std::unique_ptr<detail::Program> { throw ready_to_compile(); });
    for (const auto& exec :
         std::vector<std::shared_ptr<const Executor>>{OmpExecutor::create(), gpu}) {
        const auto bytes_for_each = [&](std::size_t m, std::size_t k, double density) {
            const auto a = random_matrix<double>(m, k, density, 15);
            const auto before = allocations().bytes;
            try {
                const Operator<double> op(exec, a, 1, 0, {.use_database = false});
            } catch (const ready_to_compile&) {
            }
            const auto bytes = allocations().bytes - before;
            return static_cast<double>(bytes) / static_cast<double>(a.entries.size());
        };
        const double dense = bytes_for_each(84, 252, 1);
        EXPECT_LT(bytes_for_each(266, 797, 1), 1.5 * dense);
        const double sparse = bytes_for_each(1000, 3000, 0.007);
        EXPECT_LT(bytes_for_each(10'000, 30'000, 0.0007), 1.5 * sparse);
    }
}

TEST(Planning, RefusesWhatIsNotAFiniteMatrix) {
    const auto exec = OmpExecutor::create();
    const auto refuses = [&](const sparse_matrix<float>& a, float alpha, const char* words) {
        EXPECT_THAT([&] { Operator<float>(exec, a, alpha); }, throws<std::invalid_argument>(words));
    };
    refuses({2, 2, {{0, 1, NAN}}}, 1, "A(0, 1) is nan");
    refuses({2, 2, {{2, 0, 1}}}, 1, "entry at (2, 0)");
    refuses({2, 2, {}}, INFINITY, "must be finite");
    refuses({2, 2, {{0, 0, 1e30F}}}, 1e30F, "overflows f32");
    refuses({1 << 20, 2, {}}, 1, "the limits are");
    EXPECT_THROW(Operator<float>(nullptr, sparse_matrix<float>{}), std::invalid_argument);
}

}  // namespace
}  // namespace sumac::test
