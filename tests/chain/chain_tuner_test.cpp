#include "ir/kernel.hpp"
#include "operator/plan.hpp"
#include "support/environment.hpp"
#include "support/executors.hpp"
#include "support/scratch_folder.hpp"
#include "support/spans.hpp"

namespace sumac::test {
namespace {

using namespace detail;

class TunedChainTest : public OnEveryExecutor {
protected:
    static constexpr std::size_t elements = 500;

    /// Plans a chain, checks what it computes, and gives its description.
    std::string checked_plan(chain_options options) const {
        chain<double> steps(array_layout::element_major);
        steps.array("x", {3}).array("y", {3}).pointwise("add", {"x", "y"}, {"y"}, "y[0] += x[0];");
        options.elements = elements;
        const ChainOperator<double> op(exec, steps, options);
        array<double> x(exec, std::vector<double>(3 * elements, 2)), y = x;
        op.apply(elements, {{"x", whole_span(x)}, {"y", whole_span(y)}});
        EXPECT_THAT(y.to_vector(), testing::Each(4));
        return op.get_description();
    }

    scratch_folder folder;
    scoped_variable cache{"SUMAC_CACHE_DIR", folder.path().c_str()};
    tuning_database database{folder / "tuning.db"};
};

TEST_P(TunedChainTest, StoresAWinnerThatTheNextPlanUses) {
    const auto planned = checked_plan({});
    EXPECT_TRUE(database.entries().empty());
    const auto tuned = checked_plan({.tuning_budget = 0.3});
    ASSERT_EQ(database.entries().size(), 1);
    auto winner = database.entries().front();
    EXPECT_THAT(tuned, testing::HasSubstr(winner.kernel));
    EXPECT_EQ(checked_plan({}), tuned);

    // The cost model's pick may have won, so store settings that it does not pick.
    const auto spec = kernel_spec::parse(winner.kernel);
    auto settings = spec ? ir::schedule_settings::from_spec(*spec) : std::nullopt;
    if (!settings) FAIL() << winner.kernel;
    do {
        settings->elements *= 2;
        winner.kernel = settings->to_spec().to_string();
    } while (planned.find(winner.kernel) != std::string::npos);
    database.store(winner, true);
    EXPECT_THAT(checked_plan({}), testing::HasSubstr(winner.kernel));
    EXPECT_EQ(checked_plan({.use_database = false}), planned);

    winner.kernel = "chain elements=0 unheard_of=1";
    database.store(winner, true);
    EXPECT_EQ(checked_plan({}), planned);
}

INSTANTIATE_TEST_SUITE_P(Some, TunedChainTest, testing::Values(usual_cpu, "opencl", "cuda_plain"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
