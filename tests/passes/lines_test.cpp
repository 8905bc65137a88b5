#include "passes/lines.hpp"

#include "plan/analysis.hpp"
#include "support/products.hpp"
#include "support/tensor_products.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace sumac::test {
namespace {

using namespace detail;

const std::vector gauss_nodes{-0.8611363115940526, -0.3399810435848563, 0.3399810435848563,
                              0.8611363115940526};
const std::vector lobatto_nodes{-1.0, -0.6546536707079771, 0.0, 0.6546536707079771, 1.0};

/// Entries that vanish, as on the diagonal at inner Lobatto nodes, are left out.
sparse_matrix<double> lagrange_derivative(const std::vector<double>& x) {
    const auto n = x.size();
    std::vector<double> weights(n, 1);
    for (std::size_t i = 0; i < n * n; ++i)
        weights[i / n] *= i / n == i % n ? 1 : x[i / n] - x[i % n];
    sparse_matrix<double> d{n, n, {}};
    for (std::size_t i = 0; i < n; ++i) {
        double diagonal = 0;
        for (std::size_t j = 0; j < n; ++j) {
            if (j == i) continue;
            d.entries.push_back({i, j, weights[i] / weights[j] / (x[i] - x[j])});
            diagonal -= d.entries.back().value;
        }
        if (std::abs(diagonal) > 1e-12) d.entries.push_back({i, i, diagonal});
    }
    return d;
}

/// With `across` 1 the gradient on a hexahedron, and with 3 the divergence.
csr_matrix hexahedron_derivatives(const std::vector<double>& nodes, std::size_t across) {
    const auto d = lagrange_derivative(nodes);
    sparse_matrix<double> same{d.rows, d.cols, {}};
    for (std::size_t i = 0; i < d.rows; ++i) same.entries.push_back({i, i, 1});
    return to_csr(
        block_matrix_of({tensor_product_of({same, same, d}), tensor_product_of({same, d, same}),
                         tensor_product_of({d, same, same})},
                        across));
}

/// Each class as "lines of rows x columns", after checking that together they are those columns.
std::vector<std::string> checked_lines(const csr_matrix& a, int first, int last) {
    const auto classes =
        passes::lines_of(a, first, last, 0).value_or(std::vector<passes::line_class>{});
    std::vector<std::string> shapes;
    sparse_matrix<double> found{std::size_t(a.rows), std::size_t(a.cols), {}};
    auto wanted = found;
    for (const auto& one : classes) {
        shapes.push_back(std::to_string(one.lines()) + " of " + std::to_string(one.rows) + "x" +
                         std::to_string(one.cols));
        for (int line = 0; line < one.lines(); ++line) {
            for (int i = 0; i < one.rows * one.cols; ++i)
                found.entries.push_back({std::size_t(one.row_places[i / one.cols][line]),
                                         std::size_t(one.col_places[i % one.cols][line]),
                                         one.values[i]});
        }
    }
    for (int i = 0; i < a.rows; ++i) {
        for (auto e = a.starts[i]; e < a.starts[i + 1]; ++e) {
            if (a.columns[e] >= first && a.columns[e] < last)
                wanted.entries.push_back({std::size_t(i), std::size_t(a.columns[e]), a.values[e]});
        }
    }
    EXPECT_EQ(content_hash(to_csr(found)), content_hash(to_csr(wanted)));
    return shapes;
}

TEST(LinesOf, AGradientAtGaussNodesHaveAClassForEachDirection) {
    EXPECT_THAT(checked_lines(hexahedron_derivatives(gauss_nodes, 1), 0, 64),
                testing::ElementsAre("16 of 4x4", "16 of 4x4", "16 of 4x4"));
}

TEST(LinesOf, AGradientAtLobattoNodesStayWholeDespiteZerosOnTheDiagonal) {
    const auto a = hexahedron_derivatives(lobatto_nodes, 1);
    ASSERT_EQ(a.nnz(), 3 * 25 * 22);
    EXPECT_THAT(checked_lines(a, 0, 125),
                testing::ElementsAre("25 of 5x5", "25 of 5x5", "25 of 5x5"));
}

TEST(LinesOf, ADivergenceAreFoundInEachComponentsColumns) {
    const auto a = hexahedron_derivatives(lobatto_nodes, 3);
    for (const int first : {0, 125, 250})
        EXPECT_THAT(checked_lines(a, first, first + 125), testing::ElementsAre("25 of 5x5"));
}

TEST(LinesOf, AMatrixWithOneChangedEntryKeepItsValue) {
    auto a = hexahedron_derivatives(gauss_nodes, 1);
    a.values.back() *= 1 + 1e-15;
    EXPECT_THAT(checked_lines(a, 0, 64), testing::Contains("1 of 4x4"));
}

TEST(MirrorOf, ASymmetricDerivativeHasHalfTheEntriesAndAnyOtherNone) {
    const auto form_for = [](const std::vector<double>& nodes) {
        const auto a = to_csr(lagrange_derivative(nodes));
        const auto classes =
            passes::lines_of(a, 0, a.cols, 0).value_or(std::vector<passes::line_class>(1));
        return passes::mirror_of(classes.front(), 1e-14).value_or(passes::mirror_form{});
    };
    const auto form = form_for({-0.9, -0.7, -0.4, 0, 0.4, 0.7, 0.9});
    EXPECT_THAT(form.images, testing::ElementsAre(6, 5, 4, 3, 2, 1, 0));
    EXPECT_EQ(std::ranges::count(form.values, 0.0), 25);
    EXPECT_THAT(form_for({-0.9, -0.7, -0.4, 0, 0.4, 0.7, 0.9 + 1e-9}).images, testing::IsEmpty());
}

TEST(LinesOf, AMatrixWithNoStructureAreAFewGroupsOfRowsUnlessItIsLarge) {
    EXPECT_THAT(checked_lines(to_csr(random_matrix<double>(40, 30, 0.2, 1)), 0, 30),
                testing::AllOf(testing::SizeIs(4), testing::Each(testing::StartsWith("1 of 10x"))));
    EXPECT_FALSE(passes::lines_of(to_csr(random_matrix<double>(200, 200, 0.1, 1)), 0, 200, 1e-14));
}

}  // namespace
}  // namespace sumac::test
