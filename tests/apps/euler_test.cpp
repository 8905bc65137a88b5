#include "support/executors.hpp"
#include "support/process.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <sstream>

namespace sumac::test {
namespace {

class EulerTest : public testing::Test {
protected:
    void SetUp() override {
        if (std::string_view(SUMAC_TEST_MPIEXEC).empty())
            GTEST_SKIP() << "sumac-euler needs MPI, which was not found";
    }

    outcome run(const std::string& options, int ranks = 1) const {
        return run_program(folder, "sumac-euler", "--json --time 0.5 " + options,
                           SUMAC_TEST_MPIEXEC " " + std::to_string(ranks));
    }

    nlohmann::json report(const std::string& options, int ranks = 1) const {
        const auto result = run(options, ranks);
        EXPECT_EQ(result.status, 0) << result.err;
        return nlohmann::json::parse(result.out);
    }

    /// Every number in the file that a run writes.
    std::vector<double> solution(const std::string& options, int ranks) const {
        report(options + " --order 2 --elements 15 --depth 2 --output u.vtk", ranks);
        std::istringstream words(content_of(folder / "u.vtk"));
        std::vector<double> numbers;
        for (std::string word; words >> word;)
            numbers.push_back(std::strtod(word.c_str(), nullptr));
        return numbers;
    }

    scratch_folder folder;
};

TEST_F(EulerTest, ConvergesAtItsOrderAndConserves) {
    for (const int order : {2, 3, 4}) {
        const auto options = "--depth 1 --order " + std::to_string(order);
        const auto coarse = report(options + " --elements 12"),
                   fine = report(options + " --elements 24");
        EXPECT_GT(std::log2(coarse["l2_error"].get<double>() / fine["l2_error"].get<double>()),
                  order + 0.5);
        EXPECT_LT(fine["mass_drift"].get<double>(), 1e-14);
        EXPECT_LT(fine["energy_drift"].get<double>(), 1e-14);
    }
}

TEST_F(EulerTest, GivesOneSolutionOnAnyRanksFusedOrSeparate) {
    const auto expected = solution("--device omp", 1);
    ASSERT_GT(expected.size(), 5 * 45 * 45 * 6);
    for (const auto& [options, ranks] : {std::pair("--device omp", 2),
                                         {"--device omp", 3},
                                         {"--device omp", 4},
                                         {"--no-fusion", 1},
                                         {"--device omp --no-fusion", 2}}) {
        EXPECT_THAT(solution(options, ranks),
                    testing::Pointwise(testing::DoubleNear(1e-12), expected))
            << options << " on " << ranks;
    }
}

TEST_F(EulerTest, DividesAllThreeAxesAndLetsARankHaveNoElement) {
    const std::string options = "--device omp --order 2 --elements 2 --depth 2";
    const double expected = report(options)["l2_error"];
    for (const int ranks : {3, 8})
        EXPECT_NEAR(report(options, ranks)["l2_error"], expected, 1e-12) << ranks;
}

TEST_F(EulerTest, ReplacesOnlyAnEarlierSolution) {
    const auto matrix = folder.write("a.txt", "1 2\n");
    const auto kept = folder.write("kept.vtk", "# vtk");
    std::filesystem::permissions(kept, std::filesystem::perms(0444));
    EXPECT_THAT(run("--elements 3 --output a.txt").err, testing::HasSubstr("is not a VTK file"));
    EXPECT_THAT(run("--elements 3 --output kept.vtk").err, testing::HasSubstr("write-protected"));
    EXPECT_EQ(content_of(matrix), "1 2\n");
    EXPECT_EQ(content_of(kept), "# vtk");

    const auto neighbour = folder.write("link.vtk.part", "precious");
    std::filesystem::create_symlink(folder.write("u.vtk", "# vtk"), folder / "link.vtk");
    report("--elements 3 --order 1 --device omp --output link.vtk");
    EXPECT_THAT(content_of(folder / "u.vtk"), testing::HasSubstr("momentum_z"));
    EXPECT_EQ(content_of(neighbour), "precious");
}

TEST_F(EulerTest, NamesWhatIsWrong) {
    EXPECT_THAT(run("--order 7").err, testing::HasSubstr("--order"));
    EXPECT_THAT(run("--device abacus").err, testing::HasSubstr("no device 'abacus'"));
    EXPECT_THAT(run("--elements 3 --output missing/u.vtk").err,
                testing::HasSubstr("cannot write missing/u.vtk"));
}

}  // namespace
}  // namespace sumac::test
