#include "backends/simt/families.hpp"
#include "chain/chain_access.hpp"
#include "emulation/emulated_backend.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"
#include "support/spans.hpp"
#include "support/tensor_products.hpp"

#include <numeric>

namespace sumac::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t side = 3, square_points = side * side, squares = 11;

/// A flux on a quadrilateral, its divergence with a correction from two sides, and then a matrix
/// that repeats nothing.
chain<double> corrected_divergence() {
    const auto d = random_matrix<double>(side, side, 1, 1),
               end = random_matrix<double>(side, 1, 1, 2);
    const sparse_matrix<double> same{side, side, {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}}};
    const auto both_ways = [&](const sparse_matrix<double>& a) {
        return block_matrix_of({tensor_product_of({same, a}), tensor_product_of({a, same})}, 2);
    };
    chain<double> steps(array_layout::element_major);
    steps.array("u", {square_points, 2}).array("jumps", {2 * side, 2}).array("modes", {30, 2});
    steps.temporary("flux", {square_points, 2, 2}).temporary("rate", {square_points, 2});
    steps.pointwise("flux_of", {"u"}, {"flux"},
                    "for (int i = 0; i < 4; ++i) flux[i / 2][i % 2] = u[i / 2] * (i + u[i % 2]);");
    steps.product("rate", {{both_ways(d), "flux"}, {both_ways(end), "jumps"}});
    steps.pointwise("swap", {"rate"}, {"rate"},
                    "real t = rate[0]; rate[0] = rate[1], rate[1] = t;");
    return steps.product("modes", {{random_matrix<double>(30, square_points, 0.4, 3), "rate"}});
}

std::vector<double> modes_from(const ChainOperator<double>& op) {
    const auto ramp = [&](std::size_t size) {
        std::vector<double> values(2 * squares * size);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = double(i * i % 17) / 16;
        return array<double>(op.get_executor(), values);
    };
    auto u = ramp(square_points), jumps = ramp(2 * side), modes = ramp(30);
    op.apply(squares,
             {{"u", whole_span(u)}, {"jumps", whole_span(jumps)}, {"modes", whole_span(modes)}});
    return modes.to_vector();
}

void check_lines(const std::shared_ptr<const Executor>& exec) {
    const auto steps = corrected_divergence();
    const auto wanted = modes_from({ReferenceExecutor::create(), steps});
    for (const int products : {2, 5}) {
        const auto op =
            detail::chain_access::scheduled(exec, steps, [&](std::size_t, auto settings) {
                settings.products = products;
                return settings;
            });
        EXPECT_THAT(op.get_ir(), HasSubstr("lines of rate"));
        EXPECT_THAT(modes_from(op), testing::Pointwise(testing::DoubleNear(1e-12), wanted))
            << products;
    }
}

/// Element e adds twice its two values to the nodes e / 3 and e % 5, but for the last one.
void check_unordered_adds(const std::shared_ptr<const Executor>& exec, bool is_atomic) {
    chain<double> steps(array_layout::element_major);
    steps.set("nodes").map("m", {.partial = true}).array("x", {2}).temporary("t", {2});
    steps.array("fresh", {}, {"nodes"}).array("kept", {}, {"nodes"});
    steps.pointwise("twice", {"x"}, {"t"}, "t[0] = 2 * x[0];");
    steps.scatter_add("fresh", "t", "m", 0).scatter_add("kept", "t", "m");
    std::vector<double> values(200), sums(40), more(40, 7);
    std::iota(values.begin(), values.end(), 1);
    std::vector<std::int32_t> map(values.size(), -1);
    for (int i = 0; i < 199; ++i) {
        map[i] = i % 2 == 0 ? i / 6 : i / 2 % 5;
        sums[map[i]] += 2 * values[i], more[map[i]] += 2 * values[i];
    }
    array<double> x(exec, values), fresh(exec, std::vector<double>(40, 7)), kept(fresh);
    const ChainOperator<double> op(exec, steps, {.repeatable = false});
    op.bind({{"elements", 100}, {"nodes", 40}},
            {{"x", whole_span(x)}, {"fresh", whole_span(fresh)}, {"kept", whole_span(kept)}},
            {{"m", map}})
        .launch();
    EXPECT_EQ(fresh.to_vector(), sums);
    EXPECT_EQ(kept.to_vector(), more);
    EXPECT_EQ(op.num_kernels(), 2);
    EXPECT_EQ(op.get_sources().back().find("atomicAdd") != std::string::npos, is_atomic);
}

/// Two terms with empty blocks, a band of empty rows, and edges that fill no block.
void check_tiles(const std::shared_ptr<const Executor>& exec) {
    constexpr std::size_t rows = 43, cols = 22, variables = 3, elements = 13;
    std::array terms{random_matrix<double>(rows, cols, 1, 1),
                     random_matrix<double>(rows, cols, 1, 2)};
    std::erase_if(terms[0].entries, [](auto one) {
        return one.row / 8 == 2 || (one.row / 8 + one.col / 4) % 3 == 0;
    });
    std::erase_if(terms[1].entries, [](auto one) { return one.row / 8 == 2 || one.col < 8; });
    chain<double> steps(array_layout::element_major);
    steps.array("x", {cols, variables}).array("y", {rows, variables});
    steps.product("y", {{terms[0], "x"}, {terms[1], "x"}});
    std::vector<double> values(elements * variables * cols), wanted(elements * variables * rows);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = double(i * i % 19);
    for (std::size_t column = 0; column < elements * variables; ++column) {
        for (const auto& a : terms) {
            for (const auto& [i, j, value] : a.entries)
                wanted[column * rows + i] += value * values[column * cols + j];
        }
    }
    for (const int threads : {32, 160}) {
        const auto op =
            detail::chain_access::scheduled(exec, steps, [&](std::size_t, auto settings) {
                settings.elements = threads == 32 ? 7 : 2;
                settings.threads = threads, settings.products = 3;
                return settings;
            });
        array<double> x(exec, values), y(exec, std::vector<double>(wanted.size(), 7));
        op.apply(elements, {{"x", whole_span(x)}, {"y", whole_span(y)}});
        EXPECT_THAT(op.get_sources().front(), HasSubstr("sum.add<"));
        EXPECT_THAT(y.to_vector(), testing::Pointwise(testing::DoubleNear(1e-11), wanted))
            << threads;
    }
}

class ScheduledChainTest : public OnEveryExecutor {};

TEST_P(ScheduledChainTest, LinesTakeInFaceTermsAndTheirOwnInput) { check_lines(exec); }

TEST_P(ScheduledChainTest, MirroredLinesGiveTheSameProduct) {
    for (const auto& [rows, cols, sign] : {std::tuple(7, 9, 1), {7, 9, -1}, {8, 6, -1}}) {
        auto a = random_matrix<double>(rows, cols, 1, 1);
        for (const auto [i, j, value] : std::vector(a.entries))
            a.entries.push_back({a.rows - 1 - i, a.cols - 1 - j, sign * value});
        a = tensor_product_of({{4, 4, {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}, {3, 3, 1}}}, a});
        chain<double> steps(array_layout::element_major);
        steps.array("x", {a.cols}).array("y", {a.rows}).product("y", {{a, "x"}});
        const auto op =
            detail::chain_access::scheduled(exec, steps, [](std::size_t, auto settings) {
                settings.products = 5;
                return settings;
            });
        std::vector<double> values(a.cols), wanted(a.rows);
        for (std::size_t j = 0; j < a.cols; ++j) values[j] = double(j * j % 11);
        for (const auto& [i, j, value] : a.entries) wanted[i] += value * values[j];
        array<double> x(exec, values), y(exec, a.rows);
        op.apply(1, {{"x", whole_span(x)}, {"y", whole_span(y)}});
        EXPECT_THAT(op.get_ir(), HasSubstr("subtract"));
        EXPECT_THAT(y.to_vector(), testing::Pointwise(testing::DoubleNear(1e-12), wanted));
    }
}

TEST_P(ScheduledChainTest, UnorderedAddsAreAtomicOnlyOnCuda) {
    check_unordered_adds(exec, GetParam() == "cuda_plain");
}

TEST_P(ScheduledChainTest, MatrixCoresSkipOnlyEmptyBlocks) {
    if (GetParam() != "cuda_plain")
        GTEST_SKIP() << "a CPU's tile products are an operator's kernels";
    check_tiles(exec);
}

INSTANTIATE_TEST_SUITE_P(Some, ScheduledChainTest, testing::Values(usual_cpu, "cuda_plain"),
                         variant_name);

TEST(EmulationTest, LinesTakeInFaceTermsAndTheirOwnInput) { check_lines(make_emulated_gpu(h100)); }

TEST(EmulationTest, MatrixCoresSkipOnlyEmptyBlocks) { check_tiles(make_emulated_gpu(h100)); }

TEST(EmulationTest, AtomicAddsJoinTheKernelOfTheirInput) {
    check_unordered_adds(make_emulated_gpu(h100), true);
}

}  // namespace
}  // namespace sumac::test
