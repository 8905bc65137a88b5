#include "support/executors.hpp"
#include "support/process.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace sumac::test {
namespace {

using testing::HasSubstr;

class PoissonTest : public testing::Test {
protected:
    outcome run(const std::string& options) const {
        return run_program(folder, "sumac-poisson", "--json " + options);
    }

    nlohmann::json report(const std::string& options) const {
        const auto result = run(options);
        EXPECT_EQ(result.status, 0) << options << ": " << result.err;
        return nlohmann::json::parse(result.out);
    }

    double error_of(const std::string& options) const {
        const auto solved = report(options);
        EXPECT_EQ(solved["converged"], true) << options;
        EXPECT_LT(solved["residual"].get<double>(), 1e-11) << options;
        return solved["l2_error"];
    }

    scratch_folder folder;
};

// Most of the time goes to compiling each problem and order, so the tests share a few.
TEST_F(PoissonTest, ConvergesAtItsOrder) {
    for (const int problem : {1, 3, 5}) {
        for (const int order : {1, 2}) {
            const auto options = (order == 1 ? "--device reference" : "--threads 1") +
                                 (" --problem " + std::to_string(problem)) + " --order " +
                                 std::to_string(order) + " --elements ";
            EXPECT_GT(std::log2(error_of(options + "2") / error_of(options + "4")), order + 0.5)
                << options;
        }
    }
}

TEST_F(PoissonTest, IsAccurateAtTheHighestOrder) {
    EXPECT_LT(error_of("--device reference --problem 5 --order 8 --elements 1"), 1e-6);
}

TEST_F(PoissonTest, GivesOneSolutionWithEitherGeometry) {
    for (const std::string problem : {"1", "3", "5"}) {
        const auto options = "--order 2 --elements 2 --problem " + problem;
        const auto* device = problem == "5" ? "auto" : "reference";
        EXPECT_NEAR(error_of(options + " --geometry recomputed --device " + device),
                    error_of(options + " --threads 1"), 1e-12);
    }
}

TEST_F(PoissonTest, RepeatsBitForBitOnAnyNumberOfThreads) {
    const auto results = [&](const std::string& options) {
        auto all = report("--problem 5 --order 2 --elements 12 --iterations 30 " + options);
        return std::pair(all["l2_error"].get<double>(), all["residual"].get<double>());
    };
    EXPECT_EQ(results(""), results(""));
    EXPECT_EQ(results("--threads 1"), results("--threads 3"));
}

TEST_F(PoissonTest, GivesOneSolutionOnAnyRanks) {
    if (std::string_view(SUMAC_TEST_MPIEXEC).empty()) GTEST_SKIP() << "MPI was not found";
    // Of three ranks with two elements a side, one has none.
    for (const auto& [options, ranks] : {std::pair("--threads 1 --problem 5 --elements 7", 2),
                                         {"--threads 1 --problem 5 --elements 2", 3},
                                         {"--device reference --problem 3 --elements 3", 4},
                                         {"--device reference --problem 1 --elements 3", 8}}) {
        const auto all = std::string("--order 2 ") + options;
        const auto result = run_program(folder, "sumac-poisson", "--json " + all,
                                        SUMAC_TEST_MPIEXEC " " + std::to_string(ranks));
        ASSERT_EQ(result.status, 0) << result.err;
        const auto together = nlohmann::json::parse(result.out), alone = report(all);
        EXPECT_EQ(together["ranks"], ranks);
        EXPECT_EQ(together["dofs"], alone["dofs"]);
        EXPECT_NEAR(together["l2_error"], alone["l2_error"], 1e-12) << options;
    }
}

TEST_F(PoissonTest, StopsEarlyAndCountsItsUnknowns) {
    const auto early = report("--device reference --order 2 --elements 3 --iterations 7");
    EXPECT_EQ(early["iterations"], 7);
    EXPECT_EQ(early["converged"], false);
    EXPECT_EQ(early["dofs"], 5 * 5 * 5);
    EXPECT_GT(early["apply_dofs_per_second"], 0);
    EXPECT_GT(early["cg_dofs_per_second"], 0);
    // 27 elements of 27 points with an index and 6 factors, and each unknown in and out.
    EXPECT_NEAR(early["copy_bytes_per_second"].get<double>() /
                    early["apply_floor_dofs_per_second"].get<double>(),
                27 * 27 * 52 / 125.0 + 16, 1e-9);
    EXPECT_EQ(report("--device reference --problem 1 --order 1 --elements 2")["dofs"], 3 * 3 * 3);
}

TEST_F(PoissonTest, KeepsAnExactSolutionUntilTheHostLooks) {
    const auto solved = report("--device reference --order 1 --elements 2");
    EXPECT_EQ(solved["dofs"], 1);
    EXPECT_EQ(solved["iterations"], 1);
    EXPECT_LT(solved["residual"].get<double>(), 1e-14);
}

TEST_F(PoissonTest, AssemblesInTheKernelThatUpdatesTheResidual) {
    const auto result = run("--problem 5 --order 2 --elements 3 --explain");
    EXPECT_THAT(result.err, HasSubstr("for ap, new_residual, the reduction for rr"));
    EXPECT_LE(nlohmann::json::parse(result.out)["cg_kernels"], 6);
}

TEST_F(PoissonTest, NamesWhatIsWrong) {
    for (const auto& [options, words] :
         {std::pair("--problem 2", "--problem"),
          {"--order 0", "--order"},
          {"--order 9", "--order"},
          {"--elements 0", "--elements"},
          {"--geometry curved", "--geometry"},
          {"--iterations 0", "--iterations"},
          {"--threads 0", "--threads"},
          {"--tune nan", "--tune"},
          {"--device abacus", "no device 'abacus'"},
          {"--device reference --threads 2", "--threads is for --device omp"},
          {"--device omp --order 1 --elements 1", "no node inside the boundary"},
          {"--device omp --elements 10000", "too many nodes"}}) {
        const auto result = run(options);
        EXPECT_NE(result.status, 0) << options;
        EXPECT_THAT(result.err, HasSubstr(words));
        EXPECT_EQ(result.out, "");
    }
}

}  // namespace
}  // namespace sumac::test
