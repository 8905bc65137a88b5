#include <sumac/chain.hpp>
#include <sumac/devices.hpp>
#include <sumac/halo.hpp>

#include "ranks.hpp"

#include <atomic>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>
#include <thread>

namespace sumac::test {
namespace {

using reals = std::vector<double>;

class ChainOnRanksTest : public OnRanks {
protected:
    void SetUp() override {
        OnRanks::SetUp();
        if (IsSkipped()) return;
        ranks = mpi_communicator(comm);
    }

    static std::span<double> all_of(array<double>& data) {
        return {data.get_data(), data.get_size()};
    }

    /// `y = scale * x[next]`, and `total` is the sum of y.
    ChainOperator<double> shift() const {
        chain<double> steps(array_layout::element_major);
        steps.array("x", {}).array("y", {}).array("total", {}, {.set = "global"}).scalar("scale");
        steps.map("next", {.halo = true}).gather("y", "x", "next");
        steps.pointwise("scaling", {"y"}, {"y"}, "y[0] *= scale;");
        return {exec, steps.all_reduce("total", "y", reduction::sum)};
    }

    /// A ring of `length` elements on each rank, which x numbers.
    struct ring {
        ring(const ChainOnRanksTest& test, int length)
            : x(test.exec, numbers(test.rank * length, length)),
              y(test.exec, reals(length)),
              total(test.exec, 1),
              next(length),
              owners(length, test.rank) {
            std::iota(next.begin(), next.end(), 1);
            next.back() = 0;
            owners.back() = test.right;
        }

        static reals numbers(int first, int length) {
            reals all(length);
            std::iota(all.begin(), all.end(), first);
            return all;
        }

        bound_chain<double> bind(const ChainOperator<double>& op, const communicator& all) {
            return op.bind({{"elements", next.size()}},
                           {{"x", all_of(x)}, {"y", all_of(y)}, {"total", all_of(total)}},
                           {{"next", next, owners}}, all);
        }

        array<double> x, y, total;
        values next, owners;
    };

    communicator ranks;
};

/// One rank's part of a random mesh. Every rank can make every other's.
struct random_part {
    static constexpr int points = 3, planes = 4;

    static int elements_on(int rank) { return rank == 2 ? 0 : 700 + 37 * rank; }
    static double value(int rank, int point, int plane) {
        return (point * 7 + plane + rank * 3) % 19;
    }

    random_part(int rank, int size, int width) {
        std::mt19937 random(rank * 10 + width);
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        for (int i = 0; i < elements_on(rank) * width; ++i) {
            // Few are of other ranks, so that some tiles have no ghost.
            int owner = i / width % 256 < 40 && below(3) == 0 ? below(size) : rank;
            if (elements_on(owner) == 0) owner = rank;
            indices.push_back(below(20) == 0 ? -1 : below(elements_on(owner) * width) / 2);
            owners.push_back(owner);
            given_owners.push_back(owner == rank && i < 9 ? loopback_rank : owner);
        }
    }

    values indices, owners, given_owners;
};

TEST_P(ChainOnRanksTest, GathersAddsAndReducesThroughRandomHalos) {
    constexpr int points = random_part::points, planes = random_part::planes;
    const array_shape shape{points, 2, 2};
    chain<double> steps(array_layout::element_major, 1);
    steps.array("x", shape, {.layout = array_layout::strided}).temporary("doubled", shape);
    steps.map("by_point", {.partial = true, .halo = true});
    steps.map("by_element", {.whole_elements = true, .partial = true, .halo = true});
    for (const auto* name : {"sum", "most"}) steps.array(name, {1, 2, 2}, {.set = "global"});
    steps.pointwise("doubling", {"x"}, {"doubled"},
                    "for (int i = 0; i < 4; ++i) doubled[i / 2][i % 2] = 2 * x[i / 2][i % 2];");
    steps.array("got", shape).gather("got", "x", "by_point");
    steps.all_reduce("sum", "got", reduction::sum).all_reduce("most", "x", reduction::max);
    steps.array("got_whole", shape).gather("got_whole", "doubled", "by_element");
    steps.array("added", shape).scatter_add("added", "doubled", "by_point", 0);
    steps.array("added_whole", shape).scatter_add("added_whole", "x", "by_element", 0);

    const int elements = random_part::elements_on(rank), count = elements * points * planes;
    const auto place = [&](int point, int plane) {
        return (point / points * planes + plane) * points + point % points;
    };
    reals x(count), sum(planes);
    std::vector expected(4, reals(count));
    for (int from = 0; from < size; ++from) {
        const random_part by_point(from, size, points), by_element(from, size, 1);
        for (int i = 0; i < random_part::elements_on(from) * points * planes; ++i) {
            const int point = i / planes, plane = i % planes;
            const double own = random_part::value(from, point, plane);
            if (from == rank)
                x[((plane / 2 * points + point % points) * elements + point / points) * 2 +
                  plane % 2] = own;
            for (const int whole : {0, 1}) {
                const auto& map = whole ? by_element : by_point;
                const int entry = whole ? point / points : point;
                if (map.indices[entry] < 0) continue;
                const int there =
                    whole ? map.indices[entry] * points + point % points : map.indices[entry];
                const double theirs = random_part::value(map.owners[entry], there, plane);
                if (!whole) sum[plane] += theirs;
                if (from == rank) expected[whole][place(point, plane)] = (1 + whole) * theirs;
                if (map.owners[entry] == rank)
                    expected[2 + whole][place(there, plane)] += (2 - whole) * own;
            }
        }
    }

    array<double> input(exec, x), sums(exec, planes), most(exec, planes);
    std::vector results(4, array<double>(exec, count));
    const random_part by_point(rank, size, points), by_element(rank, size, 1);
    const auto bound =
        ChainOperator<double>(exec, steps)
            .bind({{"elements", std::size_t(elements)}},
                  {{"x", matrix_view(input.get_const_data(), 2 * points, 2 * elements)},
                   {"sum", all_of(sums)},
                   {"most", all_of(most)},
                   {"got", all_of(results[0])},
                   {"got_whole", all_of(results[1])},
                   {"added", all_of(results[2])},
                   {"added_whole", all_of(results[3])}},
                  {{"by_point", by_point.indices, by_point.given_owners},
                   {"by_element", by_element.indices, by_element.given_owners}},
                  ranks);
    for (int round = 0; round < 2; ++round) {
        for (auto& one : results) one.fill(-1);
        bound.launch();
        for (int i = 0; i < 4; ++i) EXPECT_TRUE(results[i].to_vector() == expected[i]) << i;
        EXPECT_EQ(sums.to_vector(), sum);
        EXPECT_EQ(most.to_vector(), reals(planes, 18));
    }
    if (rank == 1) input.fill(std::nan(""));
    bound.launch();
    EXPECT_TRUE(std::isnan(most.to_vector()[0]));
}

TEST_P(ChainOnRanksTest, ReplaysAGraphWithOtherScalarsAndArrays) {
    constexpr int length = 3000;
    ring line(*this, length);
    const auto forth = line.bind(shift(), ranks);
    const chain_graph<double> twice(
        {forth, forth.with({{"x", all_of(line.y)}, {"y", all_of(line.x)}})});
    const int all = size * length;
    double factor = 1;
    int moved = 0;
    for (const double scale : {2, 2, 3, 1}) {
        twice.launch({scale, -1});
        factor *= -scale, moved += 2;
    }
    EXPECT_EQ(line.x.to_vector().back(), factor * (((rank + 1) * length - 1 + moved) % all));
    EXPECT_EQ(line.total.to_vector()[0], factor * all * (all - 1) / 2);
    EXPECT_TRUE(throws_with<std::invalid_argument>("have 2 scalars", [&] { twice.launch({1}); }));
}

/// A map that is the same on each rank, but for the ranks that it names.
struct scattered_ring {
    static constexpr int length = 1200;

    scattered_ring(int rank, int size) {
        for (int i = 0; i < length; ++i) {
            const int hop = i % 600 < 50 ? i % 3 : -1;
            indices.push_back((i * 7 + 3) % length);
            owners.push_back(hop < 0 ? rank : hop == 0 ? loopback_rank : (rank + hop) % size);
            hops.push_back(std::max(hop, 0));
        }
    }

    /// Each rank's x differs, and has two variables.
    static std::vector<reals> start(int size) {
        std::vector<reals> all(size, reals(2 * length));
        for (int r = 0; r < size; ++r) std::iota(all[r].begin(), all[r].end(), 5000 * r);
        return all;
    }

    std::vector<reals> gathered(const std::vector<reals>& all) const {
        auto result = all;
        for (std::size_t r = 0; r < all.size(); ++r) {
            for (int i = 0; i < 2 * length; ++i)
                result[r][i] = all[(r + hops[i / 2]) % all.size()][2 * indices[i / 2] + i % 2];
        }
        return result;
    }

    values indices, owners, hops;
};

/// Where the driver's stand-in counts them.
void expect_packing_launches(const std::string& memory, std::optional<int> count) {
    auto* take = reinterpret_cast<int (*)()>(driver_function("take_packing_launches"));
    if (memory != "device" || take == nullptr) return;
    const int found = take();
    EXPECT_EQ(found, count.value_or(found));
}

TEST_P(ChainOnRanksTest, SendsFromTheKernelThatScatters) {
    constexpr int length = scattered_ring::length;
    chain<double> steps(array_layout::element_major);
    steps.array("x", {1, 2}).array("y", {1, 2}).array("z", {1, 2});
    steps.map("mirror", {.partial = true}).map("next", {.halo = true});
    steps.scatter("y", "x", "mirror").gather("z", "y", "next");
    const scattered_ring next(rank, size);
    values mirror(length);
    const auto given = scattered_ring::start(size);
    auto scattered = given;
    for (int i = 0; i < length; ++i) {
        mirror[i] = i % 5 == 0 ? -1 : length - 1 - i;
        for (int r = 0; r < size && mirror[i] >= 0; ++r)
            std::copy_n(&given[r][2 * i], 2, &scattered[r][2 * mirror[i]]);
    }
    array<double> x(exec, given[rank]), y(exec, given[rank]), z(exec, 2 * length);
    const auto bound =
        ChainOperator<double>(exec, steps)
            .bind({{"elements", length}}, {{"x", all_of(x)}, {"y", all_of(y)}, {"z", all_of(z)}},
                  {{"mirror", mirror}, {"next", next.indices, next.owners}}, ranks);
    expect_packing_launches(GetParam(), std::nullopt);
    for (int round = 0; round < 2; ++round) bound.launch();
    EXPECT_TRUE(z.to_vector() == next.gathered(scattered)[rank]);
    expect_packing_launches(GetParam(), 0);

    z.fill(0);
    bound.launch({}, {.first = 0, .count = 1});
    EXPECT_EQ(z.to_vector()[0], next.gathered(scattered)[rank][0]);
    expect_packing_launches(GetParam(), 1);
}

TEST_P(ChainOnRanksTest, SendsFromOneLaunchOfAGraphForTheNext) {
    constexpr int length = scattered_ring::length;
    chain<double> steps(array_layout::element_major);
    steps.array("x", {1, 2})
        .array("y", {1, 2})
        .map("next", {.halo = true})
        .gather("y", "x", "next");
    const scattered_ring next(rank, size);
    auto expected = scattered_ring::start(size);
    array<double> x(exec, expected[rank]), y(exec, 2 * length);
    const ChainOperator<double> op(exec, steps);
    const auto bind = [&] {
        return op.bind({{"elements", length}}, {{"x", all_of(x)}, {"y", all_of(y)}},
                       {{"next", next.indices, next.owners}}, ranks);
    };
    // The first two share their messages' buffers, and the last two read the same array.
    const auto forth = bind(), other = bind();
    const chain_graph<double> all(
        {forth, forth.with({{"x", all_of(y)}, {"y", all_of(x)}}), other, forth});
    expect_packing_launches(GetParam(), std::nullopt);
    for (int round = 0; round < 2; ++round) {
        all.launch({});
        expected = next.gathered(next.gathered(expected));
    }
    EXPECT_TRUE(x.to_vector() == expected[rank]);
    EXPECT_TRUE(y.to_vector() == next.gathered(expected)[rank]);
    expect_packing_launches(GetParam(), 4);
}

TEST_P(ChainOnRanksTest, ReducesOverARangeAfterAWholeLaunch) {
    ring line(*this, 3000);
    const auto bound = line.bind(shift(), ranks);
    bound.launch({1});
    bound.launch({1}, {.first = 2999, .count = rank == 0 ? 1U : 0U});
    EXPECT_EQ(line.total.to_vector()[0], 3000);
}

TEST_P(ChainOnRanksTest, RunsTheInteriorBeforeItsMessageHasBeenSent) {
    if (GetParam() != "host") GTEST_SKIP() << "it watches the host's memory";
    ring line(*this, 3000);
    const auto bound = line.bind(shift(), ranks);
    auto launched = std::async(rank == 0 ? std::launch::async : std::launch::deferred,
                               [&] { bound.launch({1}); });
    while (rank == 0 && std::atomic_ref(line.y.get_data()[1000]).load() == 0)
        std::this_thread::yield();
    MPI_Barrier(comm);
    launched.get();
    EXPECT_EQ(line.y.to_vector().back(), right * 3000);
}

TEST_P(ChainOnRanksTest, RefusesOneRanksMistakeOnAll) {
    const auto op = shift();
    const auto refuses = [&](const std::string& words, const auto& change) {
        ring line(*this, 4);
        if (rank == 0) change(line);
        return throws_with<std::invalid_argument>(words, [&] { line.bind(op, ranks); });
    };
    EXPECT_TRUE(refuses(
        "on rank 1, 'elements' has only 4 points, but the map 'next' of rank 0 has the index 4",
        [](ring& line) { line.next[3] = 4; }));
    EXPECT_TRUE(refuses("on rank 0, the map 'next' has the rank 99",
                        [](ring& line) { line.owners[0] = 99; }));
    EXPECT_TRUE(refuses("4 indices, but 3 ranks", [](ring& line) { line.owners.pop_back(); }));
    EXPECT_TRUE(refuses("'y' has 1 values", [&](ring& line) { line.y = array<double>(exec, 1); }));

    chain<double> other(array_layout::element_major);
    other.array("x", {})
        .array("total", {}, {.set = "global"})
        .all_reduce("total", "x", reduction::sum);
    EXPECT_TRUE(throws_with<std::invalid_argument>("other halos or reductions", [&] {
        ring(*this, 4).bind(
            rank == 0 ? ChainOperator<double>(make_executor("reference"), other) : op, ranks);
    }));
    if (rank > 0) return;
    EXPECT_TRUE(throws_with<std::invalid_argument>("no communicator",
                                                   [&] { ring(*this, 4).bind(op, {}); }));
}

TEST_P(ChainOnRanksTest, KeepsTheRanksInStepWhenOneHasASubscriptOutOfRange) {
    if (GetParam() != "reference") GTEST_SKIP() << "one CPU will do";
    chain<double> steps(array_layout::element_major);
    steps.array("x", {}).array("y", {}).array("total", {}, {.set = "global"}).scalar("place");
    steps.pointwise("pick", {"x"}, {"x"},
                    "const real both[] = {x[0], 0}; x[0] = both[(int)place];");
    steps.map("next", {.halo = true}).gather("y", "x", "next");
    ring line(*this, 4);
    const auto bound = line.bind({exec, steps.all_reduce("total", "y", reduction::max)}, ranks);
    const chain_graph<double> twice({bound, bound});
    if (rank == 0) {
        EXPECT_THROW(twice.launch({2, 0}), std::invalid_argument);
    } else {
        twice.launch({0, 0});
    }
    line.x.fill(rank);
    bound.launch({0});
    EXPECT_EQ(line.y.to_vector().back(), right);
}

TEST_P(ChainOnRanksTest, NamesTheMessageOfARankThatNeverLaunches) {
    chain<double> steps(array_layout::element_major);
    steps.array("x", {}).array("y", {}).map("next", {.halo = true}).gather("y", "x", "next");
    array<double> x(exec, {1, 2}), y(exec, 2);
    const values next{1, 0}, owners{rank, rank == 0 ? 1 : rank};
    const auto bound = ChainOperator<double>(exec, steps)
                           .bind({{"elements", 2}}, {{"x", all_of(x)}, {"y", all_of(y)}},
                                 {{"next", next, owners}}, ranks);
    if (rank > 0) return;
    const captured_errors errors;
    const std::string words = "the halo next's receive from rank 1 with tag 0 has failed";
    MPIX_Set_timeout(0.02);
    EXPECT_TRUE(
        throws_with<std::runtime_error>(words, [&] { bound.launch(), exec->synchronize(); }));
    MPIX_Set_timeout(0);
    EXPECT_TRUE(throws_with<std::runtime_error>(words, [&] { bound.launch(); }));
    EXPECT_TRUE(errors.contains("is still pending"));
}

INSTANTIATE_TEST_SUITE_P(, ChainOnRanksTest,
                         testing::Values("reference", "host", "opencl", "device", "hip"),
                         parameter_name);

}  // namespace
}  // namespace sumac::test
