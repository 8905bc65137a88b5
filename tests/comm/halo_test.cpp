#include <sumac/gpu_executor.hpp>
#include <sumac/halo.hpp>

#include "ranks.hpp"

#include <array>
#include <numeric>
#include <optional>
#include <random>

namespace sumac::test {
namespace {

using HaloTest = OnRanks;
using index_list = std::vector<std::size_t>;

TEST_P(HaloTest, FillsTheGhostsOfAPeriodicLineInPlace) {
    // With two ranks both neighbours are the same.
    halo_exchange<double> halo(exec, comm, {{left, 0, {1}}, {right, 1, {2}}},
                               {{left, 1, {0}}, {right, 0, {3}}, {MPI_PROC_NULL, 0, {1}}});
    array<double> line(exec, {0, rank + 0.25, rank + 0.5, 0});
    halo.start(line);
    halo.finish(line);
    EXPECT_EQ(line.to_vector(), (std::vector{left + 0.5, rank + 0.25, rank + 0.5, right + 0.25}));
}

TEST_P(HaloTest, PermutesAmongAllRanksAndItselfForRoundsWithoutWaiting) {
    // Each rank sends its i-th piece to rank + i. All pieces have one tag, and one is empty.
    const index_list ends{9000, 9000, 9001, 9040, 20000};
    index_list from(ends.back());
    std::iota(from.begin(), from.end(), 0);
    index_list to = from;
    std::mt19937 random(1);
    std::shuffle(from.begin(), from.end(), random);
    std::shuffle(to.begin(), to.end(), random);

    std::vector<halo_message> sends, receives;
    std::vector<values> all(size);
    for (int r = 0; r < size; ++r) all[r] = pattern(ends.back(), r);
    for (int i = 0; i < std::ssize(ends); ++i) {
        const std::size_t first = i ? ends[i - 1] : 0;
        sends.push_back({(rank + i) % size, 0, {from.data() + first, from.data() + ends[i]}});
        receives.push_back(
            {(rank + i * (size - 1)) % size, 0, {to.data() + first, to.data() + ends[i]}});
    }
    halo_exchange<int> halo(exec, comm, sends, receives);
    auto one = make(all[rank]), other = make(values(ends.back()));
    for (int round = 0; round < 3; ++round) {
        halo.start(one);
        one.fill(0);
        halo.finish(other);
        one.swap(other);
        const auto before = all;
        for (std::size_t j = 0, piece = 0; j < ends.back(); ++j) {
            while (j == ends[piece]) ++piece;
            for (int r = 0; r < size; ++r) all[(r + piece) % size][to[j]] = before[r][from[j]];
        }
    }
    EXPECT_TRUE(one.to_vector() == all[rank]);
}

TEST_P(HaloTest, MovesMoreMessagesThanThereAreDeviceRequests) {
    if (GetParam() != "host" && GetParam() != "device")
        GTEST_SKIP() << "two kinds of memory will do";
    constexpr int messages = 40000;
    std::vector<halo_message> sends, receives;
    for (std::size_t i = 0; i < messages; ++i) {
        sends.push_back({right, static_cast<int>(i), {i}});
        receives.push_back({left, static_cast<int>(messages - 1 - i), {i}});
    }
    halo_exchange<int> halo(exec, comm, sends, receives);
    auto data = make(pattern(messages, rank));
    halo.start(data);
    halo.finish(data);
    const auto theirs = pattern(messages, left);
    EXPECT_TRUE(data.to_vector() == values(theirs.rbegin(), theirs.rend()));
}

TEST_P(HaloTest, NamesTheMessageOfALaunchThatFails) {
    if (GetParam() != "device" || has_real_gpu)
        GTEST_SKIP() << "only the stand-in fails on request";
    halo_exchange<int> halo(exec, comm, {{right, 7, {0}}}, {{left, 7, {1}}});
    auto data = make({rank, -1});
    make_launches_fail(true);
    EXPECT_TRUE(throws_with<std::runtime_error>("with tag 7 did not start: cuLaunchKernel",
                                                [&] { halo.start(data); }));
    make_launches_fail(false);
    halo.start(data);
    halo.finish(data);
    EXPECT_EQ(data.to_vector(), (values{rank, left}));
}

TEST_P(HaloTest, KeepsInOrderWithArraysOnAnotherStream) {
    if (GetParam() != "device") GTEST_SKIP() << "one kind of GPU memory will do";
    const cuda_stream other_stream(0, true);
    const auto other = CudaExecutor::create(0, exec->get_master(),
                                            std::make_shared<CudaAllocator>(), other_stream.get());
    halo_exchange<int> halo(exec, comm, {{right, 0, {0, 1}}}, {{left, 0, {0, 1}}});
    const array<int> fresh(other, pattern(2, rank));
    array<int> source(other, values(2)), target(other, values(2));
    other->copy(2, fresh.get_const_data(), source.get_data());
    halo.start(source);
    source.fill(0);
    halo.finish(target);
    EXPECT_EQ(target.to_vector(), pattern(2, left));
}

TEST_P(HaloTest, MovesValuesOfAnySize) {
    using triple = std::array<char, 3>;
    const auto own = static_cast<char>(rank), theirs = static_cast<char>(left);
    halo_exchange<triple> halo(exec, comm, {{right, 0, {1, 0}}}, {{left, 0, {2, 3}}});
    array<triple> data(exec, {{own, 1, 2}, {own, 3, 4}, {}, {}});
    halo.start(data);
    halo.finish(data);
    EXPECT_EQ(data.to_vector(),
              (std::vector<triple>{{own, 1, 2}, {own, 3, 4}, {theirs, 3, 4}, {theirs, 1, 2}}));
}

TEST_P(HaloTest, RefusesListsThatDoNotAgreeOnEveryRank) {
    const auto refuses = [&](const std::string& words, const std::vector<halo_message>& sends,
                             const std::vector<halo_message>& receives) {
        const std::vector<halo_message> none;
        return throws_with<std::invalid_argument>(words, [&] {
            halo_exchange<int>(exec, comm, rank == 0 ? sends : none, rank == 1 ? receives : none);
        });
    };
    EXPECT_TRUE(refuses("rank 1 expects 8 bytes from rank 0 with tag 4, which sends 4 bytes",
                        {{1, 3, {0}}, {1, 4, {0}}}, {{0, 4, {0, 1}}, {0, 3, {0}}}));
    EXPECT_TRUE(refuses("rank 1 expects nothing from rank 0 with tag 2", {{1, 2, {0}}, {1, 5, {0}}},
                        {{0, 5, {0}}}));
    EXPECT_TRUE(refuses("which sends nothing", {}, {{0, 0, {0}}}));
    EXPECT_TRUE(refuses("rank 0 names rank 99", {{99, 0, {0}}}, {}));
}

TEST_P(HaloTest, RefusesShortArraysAndCallsOutOfTurn) {
    halo_exchange<int> halo(exec, comm, {{rank, 0, {1}}}, {{rank, 0, {2}}});
    auto data = make({5, 6, 7}), few = make({0});
    using mistake = std::invalid_argument;
    EXPECT_TRUE(throws_with<mistake>("no start", [&] { halo.finish(data); }));
    EXPECT_TRUE(throws_with<mistake>("source has 1 values", [&] { halo.start(few); }));
    halo.start(data);
    EXPECT_TRUE(throws_with<mistake>("started twice", [&] { halo.start(data); }));
    EXPECT_TRUE(throws_with<mistake>("an index is 2", [&] { halo.finish(few); }));
    halo.finish(data);
    EXPECT_EQ(data.to_vector(), (values{5, 6, 6}));
}

/// Rank 0 expects a message that rank 1 never starts.
halo_exchange<int> one_sided(const std::shared_ptr<const Executor>& exec, MPI_Comm comm, int rank) {
    std::vector<halo_message> sends, receives;
    if (rank == 1) sends.push_back({0, 12, {0}});
    if (rank == 0) receives.push_back({1, 12, {1}});
    return {exec, comm, sends, receives};
}

TEST_P(HaloTest, ReportsANeighbourThatNeverStarts) {
    auto data = make({1, 2});
    auto halo = one_sided(exec, comm, rank);
    if (rank > 0) return;
    const captured_errors errors;
    MPIX_Set_timeout(0.02);
    EXPECT_TRUE(throws_with<std::runtime_error>("from rank 1 with tag 12 has failed", [&] {
        halo.start(data);
        halo.finish(data);
        exec->synchronize();
        halo.start(data);
    }));
    MPIX_Set_timeout(0);
    EXPECT_TRUE(errors.contains("from rank 1 with tag 12 is still pending"));
    EXPECT_EQ(data.to_vector(), (values{1, 2}));
}

TEST_P(HaloTest, GivesUpItsMessagesIfItDiesUnfinished) {
    const auto data = make({1, 2});
    auto halo = std::make_optional(one_sided(exec, comm, rank));
    if (rank > 0) return;
    const captured_errors errors;
    halo->start(data);
    halo.reset();
    EXPECT_TRUE(errors.contains("from rank 1 with tag 12 is given up"));
}

INSTANTIATE_TEST_SUITE_P(, HaloTest,
                         testing::Values("host", "opencl", "device", "async", "unified", "hip"),
                         parameter_name);

}  // namespace
}  // namespace sumac::test
