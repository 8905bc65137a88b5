#include "backends/host/block_fetch.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace sumac::test {
namespace {

// Unlike a prefetch, a load past the block can fault.
TEST(BlockFetch, VisitsEachWholeLineOnceAndNothingElse) {
    for (std::size_t bytes = 0; bytes < 1000; bytes += 8) {
        std::vector<std::size_t> lines, visited;
        for (std::size_t at = 0; at + 64 <= bytes; at += 64) lines.push_back(at);
        detail::for_each_line_by_quarters(bytes, [&](std::size_t at) { visited.push_back(at); });
        EXPECT_THAT(visited, testing::UnorderedElementsAreArray(lines));
    }
}

}  // namespace
}  // namespace sumac::test
