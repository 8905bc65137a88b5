#include "passes/passes.hpp"

#include "chain/chain_access.hpp"
#include "passes/lower.hpp"
#include "passes/partition.hpp"
#include "passes/schedule.hpp"
#include "passes/stagger_rows.hpp"
#include "support/products.hpp"
#include "support/tensor_products.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <sstream>

namespace sumac::test {
namespace {

using namespace detail;
using testing::ElementsAre;

const device_profile made_up_cpu{.lanes = 4,
                                 .preferred_run = 8,
                                 .tile_scratch = 1 << 20,
                                 .unit_scratch = 1 << 20,
                                 .fma_rate = 6,
                                 .scratch_rate = 3,
                                 .memory_rate = 4,
                                 .reduction_groups = 16};
const sparse_matrix<double> swap_of_two{2, 2, {{0, 1, 1}, {1, 0, 1}}};

ir::program translated_program(const chain<double>& steps) {
    return passes::translate_sources(chain_access::program(steps));
}

/// The printed IR, without its declarations.
std::vector<std::string> printed_steps(const ir::program& p) {
    std::istringstream text(to_text(p));
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    return {lines.begin() + std::ssize(p.fields), lines.end()};
}

/// How many steps each kernel has.
std::vector<std::size_t> kernel_lengths(const chain<double>& steps, bool fuse = true) {
    const auto p = passes::optimized(translated_program(steps), made_up_cpu, {.fuse = fuse});
    std::vector<std::size_t> lengths;
    for (const auto& one : partition(passes::program_analysis(p, made_up_cpu, false), fuse))
        lengths.push_back(one.last - one.first);
    return lengths;
}

chain<double> fields_of_two_points() {
    chain<double> steps(array_layout::preferred);
    steps.array("x", {2}).array("y", {2}).temporary("s", {2}).temporary("t", {2}).map("m");
    return steps.set("faces").array("f", {2}, {"faces"}).array("g", {2}, {"faces"});
}

TEST(DropDeadSteps, DropsWhatOnlyOtherDeadStepsRead) {
    auto steps = fields_of_two_points();
    steps.product("s", {{swap_of_two, "x"}})
        .gather("t", "s", "m")
        .product("y", {{swap_of_two, "x"}});
    EXPECT_THAT(printed_steps(passes::drop_dead_steps(translated_program(steps))),
                ElementsAre("y = product(x) 2x2:2"));
}

TEST(DropDeadSteps, DropsWhatIsOverwrittenButNotWhatIsAddedTo) {
    const auto left_with = [](double beta) {
        auto steps = fields_of_two_points();
        steps.gather("y", "x", "m").product("y", {{swap_of_two, "x"}}, beta);
        return printed_steps(passes::drop_dead_steps(translated_program(steps)));
    };
    EXPECT_THAT(left_with(0), ElementsAre("y = product(x) 2x2:2"));
    EXPECT_THAT(left_with(2),
                ElementsAre("y = gather(x) through m", "y = product(x, y) 2x2:2 beta=2"));
}

TEST(GroupBySet, BringsIndependentStepsOfASetTogether) {
    auto steps = fields_of_two_points();
    steps.product("s", {{swap_of_two, "x"}}).gather("f", "s", "m");
    steps.product("y", {{swap_of_two, "s"}}).product("g", {{swap_of_two, "f"}});
    EXPECT_THAT(printed_steps(passes::group_by_set(translated_program(steps))),
                ElementsAre("s = product(x) 2x2:2", "y = product(s) 2x2:2",
                            "f = gather(s) through m", "g = product(f) 2x2:2"));
}

TEST(GroupBySet, KeepsAWriteAfterTheGatherThatReadsTheOldValues) {
    auto steps = fields_of_two_points();
    steps.product("y", {{swap_of_two, "x"}})
        .gather("f", "x", "m")
        .product("x", {{swap_of_two, "y"}});
    EXPECT_THAT(
        printed_steps(passes::group_by_set(translated_program(steps))),
        ElementsAre("f = gather(x) through m", "y = product(x) 2x2:2", "x = product(y) 2x2:2"));
}

TEST(GroupBySet, ClearsBeforeTheStepsThatAScatterCanJoin) {
    auto steps = fields_of_two_points().temporary("h", {2}, {"faces"});
    steps.product("s", {{swap_of_two, "x"}})
        .scatter("h", "s", "m")
        .product("f", {{swap_of_two, "h"}});
    EXPECT_THAT(printed_steps(passes::group_by_set(translated_program(steps))),
                ElementsAre("h = clear()", "s = product(x) 2x2:2", "h = scatter(s, h) through m",
                            "f = product(h) 2x2:2"));
}

TEST(SinkSteps, MovesAStepPastAnotherSetOnlyIfItMayAndThatSavesBytes) {
    const auto sunk = [](const std::string& gathered, const std::string& kept) {
        auto steps = fields_of_two_points().map("back").temporary("r", {2});
        steps.product("s", {{swap_of_two, "x"}}).product("r", {{swap_of_two, "s"}});
        steps.gather("f", gathered, "m").gather("t", "f", "back");
        steps.product("y", {{swap_of_two, kept}, {swap_of_two, "r"}, {swap_of_two, "t"}});
        std::string order;
        for (const auto& line : printed_steps(passes::sink_steps(translated_program(steps))))
            order += line.front();
        return order;
    };
    EXPECT_EQ(sunk("x", "x"), "fsrty");
    EXPECT_EQ(sunk("s", "s"), "sfrty");
    EXPECT_EQ(sunk("r", "x"), "srfty");
}

TEST(AddAtomically, ClearsAfterTheLastUseAndLeavesOtherFactorsAlone) {
    auto steps = fields_of_two_points();
    steps.product("g", {{swap_of_two, "f"}}).product("s", {{swap_of_two, "x"}});
    steps.scatter_add("f", "s", "m", 0).scatter_add("g", "s", "m", 2);
    EXPECT_THAT(printed_steps(passes::add_atomically(translated_program(steps))),
                ElementsAre("g = product(f) 2x2:2", "f = clear()", "s = product(x) 2x2:2",
                            "f = scatter(s, f) through m beta=1",
                            "g = scatter_add(s, g) through m beta=2"));
}

TEST(ReuseInPlace, OverwritesAValueOnlyIfNoOtherPointStillReadsIt) {
    const auto scratch_values = [](bool crosses) {
        auto steps = fields_of_two_points().temporary("r", {2});
        steps.pointwise("first", {"x"}, {"s"}, "s[0] = x[0] + 1;")
            .product("t", {{swap_of_two, "s"}});
        steps.pointwise("second", {"s", "t"}, {"t"}, "t[0] *= s[0];")
            .product("r", {{swap_of_two, "t"}});
        steps.pointwise("third", {"r", "s"}, {"r"}, "r[0] += s[0];");
        if (crosses) steps.product("r", {{swap_of_two, "s"}}, 1);
        const auto p =
            passes::choose_layouts(translated_program(steps.product("y", {{swap_of_two, "r"}})));
        const passes::program_analysis facts(p, made_up_cpu, false);
        const auto found =
            passes::schedule_with({facts, 0, p.steps.size()}, {.elements = 8, .products = 4});
        return found ? found->flow.scratch_bytes / (8 * sizeof(double)) : 0;
    };
    EXPECT_EQ(scratch_values(false), 4);
    EXPECT_EQ(scratch_values(true), 6);
}

TEST(Lower, SlicesALongTaskOnlyWhereNoValueIsShared) {
    const auto tasks_with = [](const std::string& start) {
        chain<double> steps(array_layout::preferred);
        steps.array("x", {2, 3})
            .pointwise("powers", {"x"}, {"x"},
                       "for (int v = 0; v < 3; ++v) { real y = " + start +
                           ";"
                           "for (int i = 0; i < 60; ++i) y = y * x[v] + i; x[v] = y; }");
        const auto p = translated_program(steps);
        const passes::program_analysis facts(p, made_up_cpu, false);
        const passes::segment all{facts, 0, 1};
        const auto chosen = passes::choose_schedule(all);
        return chosen ? passes::lower(all, *chosen).phases.at(0).tasks.size() : 0;
    };
    EXPECT_EQ(tasks_with("1"), 3);
    EXPECT_EQ(tasks_with("v == 2 ? x[1] : 1"), 2);
    EXPECT_EQ(tasks_with("x[0]"), 1);
}

TEST(Lower, ReadsBehindABranchWhatOnlyTheBranchNeeds) {
    const auto reads_before_branch = [](const std::string& start) {
        auto steps = fields_of_two_points().array("z", {2});
        steps.pointwise("masked", {"x", "z"}, {"y"},
                        "y[0] = " + start +
                            "; if (x[0] > 0) for (int i = 1; i < 9; ++i) y[0] += sin(i * z[0]);");
        const auto p = translated_program(steps);
        const passes::program_analysis facts(p, made_up_cpu, false);
        const passes::segment all{facts, 0, 1};
        const auto chosen = passes::choose_schedule(all);
        if (!chosen) return std::ptrdiff_t{-1};
        const auto code = passes::lower(all, *chosen).phases.at(0).tasks.at(0).body.code;
        const auto guard = std::find_if(code.begin(), code.end(),
                                        [](auto& one) { return one.what == ir::op::begin_guard; });
        return std::count_if(code.begin(), guard,
                             [](auto& one) { return one.what == ir::op::read; });
    };
    EXPECT_EQ(reads_before_branch("0"), 1);
    EXPECT_EQ(reads_before_branch("z[0]"), 2);
}

TEST(StaggerRows, GivesEachThreadItsOwnBankAndKeepsEachRowsEntries) {
    // Row i reads the columns 4 i to 4 i + 3, so in their order four rows meet in each bank.
    std::vector<passes::row_slot> slots(4);
    for (int column = 0; column < 128; ++column) {
        slots[column % 4].columns.push_back(column);
        slots[column % 4].values.push_back(column + 0.5);
    }
    passes::stagger_rows(slots, std::identity(), {.elements = 1, .pitch = 128, .banks = 16});
    std::set<int> columns;
    for (const auto& slot : slots) {
        std::set<std::pair<int, int>> banks;
        for (int row = 0; row < 32; ++row) {
            const int column = slot.columns[row];
            EXPECT_EQ(column / 4, row);
            EXPECT_EQ(slot.values[row], column + 0.5);
            columns.insert(column);
            banks.emplace(row / 16, column % 16);
        }
        EXPECT_EQ(banks.size(), 32);
    }
    EXPECT_EQ(columns.size(), 128);
}

TEST(SplitReductions, GoesThroughPartialResultsOnlyOverAllElements) {
    auto steps = fields_of_two_points().array("each", {}).array("all", {}, {"global"});
    steps.reduce("each", "x", reduction::min).reduce("all", "x", reduction::max);
    EXPECT_THAT(printed_steps(passes::split_reductions(translated_program(steps), made_up_cpu)),
                ElementsAre("each = reduce(x) min", "the parts of all = reduce(x) max",
                            "all = reduce(the parts of all) max"));
}

TEST(FactoriseProducts, GivesAStepForEachDirectionUnlessTheChainIsExact) {
    const auto line = random_matrix<double>(4, 4, 1, 1);
    auto steps = chain<double>().array("x", {64}).array("y", {64});
    steps.product("y", {{tensor_product_of({line, line, line}), "x"}});
    EXPECT_THAT(printed_steps(passes::optimized(translated_program(steps), made_up_cpu, {})),
                ElementsAre("factor 1 on x = product(x) 64x64:256",
                            "factor 2 on x = product(factor 1 on x) 64x64:256",
                            "y = product(factor 2 on x) 64x64:256"));
    EXPECT_THAT(
        printed_steps(passes::optimized(translated_program(steps), made_up_cpu, {.exact = true})),
        ElementsAre("y = product(x) 64x64:4096"));
}

TEST(Partition, CutsAtAGatherOnlyIfTheKernelWritesItsInput) {
    const auto gathering = [](const std::string& input) {
        auto steps = fields_of_two_points();
        steps.product("s", {{swap_of_two, "x"}}).gather("t", input, "m");
        return steps.product("y", {{swap_of_two, "s"}, {swap_of_two, "t"}});
    };
    EXPECT_THAT(kernel_lengths(gathering("s")), ElementsAre(1, 2));
    EXPECT_THAT(kernel_lengths(gathering("x")), ElementsAre(3));
    EXPECT_THAT(kernel_lengths(gathering("x"), false), ElementsAre(1, 1, 1));
}

TEST(Partition, FusesAChainOf1024StepsIntoKernelsOfBoundedLength) {
    chain<double> steps(array_layout::preferred);
    steps.array("a0", {2});
    for (int i = 1; i <= 1024; ++i) {
        const auto name = "a" + std::to_string(i);
        steps.array(name, {2}).product(name, {{swap_of_two, "a" + std::to_string(i - 1)}});
    }
    const auto lengths = kernel_lengths(steps);
    EXPECT_EQ(std::reduce(lengths.begin(), lengths.end()), 1024);
    EXPECT_THAT(lengths, testing::Each(testing::AllOf(testing::Gt(1), testing::Le(40))));
}

}  // namespace
}  // namespace sumac::test
