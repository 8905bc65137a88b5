#include "plan/row_groups.hpp"

#include "plan/analysis.hpp"
#include "support/products.hpp"

#include <gmock/gmock.h>

#include <set>

namespace sumac::test {
namespace {

using namespace detail;
using testing::ElementsAre;

TEST(RowGroups, FindRowsThatShareColumnsWhereverTheyAre) {
    sparse_matrix<double> a{12, 9, {}};
    for (std::size_t row = 0; row < 12; ++row) {
        for (std::size_t col = row % 3; col < 9; col += 3) a.entries.push_back({row, col, 1});
    }
    const auto groups = group_rows(to_csr(a), 4);
    ASSERT_EQ(groups.size(), 3);
    EXPECT_THAT(groups[1].rows, ElementsAre(1, 4, 7, 10));
    EXPECT_THAT(groups[1].columns, ElementsAre(1, 4, 7));
}

TEST(RowGroups, HoldEveryRowOnceWithAllItsColumns) {
    for (unsigned seed = 0; seed < 50; ++seed) {
        const auto a = to_csr(random_matrix<double>(1 + seed * 5, 40, 0.02 * (seed % 20), seed));
        std::set<int> rows;
        for (const auto& group : group_rows(a, 1 + static_cast<int>(seed % 9))) {
            std::set<int> columns;
            for (const int row : group.rows) {
                EXPECT_TRUE(rows.insert(row).second);
                columns.insert(a.row(row).begin(), a.row(row).end());
            }
            EXPECT_THAT(group.columns, testing::ElementsAreArray(columns));
        }
        EXPECT_EQ(rows.size(), a.rows);
    }
}

TEST(Analysis, SortsSumsAndDropsZeros) {
    const product task{to_csr(sparse_matrix<double>{
                           2, 4, {{1, 3, 1}, {0, 2, 5}, {1, 3, 2}, {1, 0, 4}, {1, 0, -4}}}),
                       1};
    EXPECT_THAT(task.a.values, ElementsAre(5, 3));
    EXPECT_THAT(used_columns(task.a), ElementsAre(2, 3));
    EXPECT_EQ(bytes_per_column(task), (2 + 2 * 2) * 8);
}

}  // namespace
}  // namespace sumac::test
