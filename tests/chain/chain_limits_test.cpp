#include "support/executors.hpp"

#include <algorithm>
#include <numeric>

namespace sumac::test {
namespace {

class LargeChainTest : public OnEveryExecutor {
protected:
    static constexpr std::size_t elements = 37;

    /// Arrays of one value for each element, which lie one after the other in `memory`.
    void declare(std::size_t count) {
        std::vector<double> values(count * elements);
        std::iota(values.begin(), values.end(), 0);
        memory = array<double>(exec, values);
        for (std::size_t i = 0; i < count; ++i) names.push_back("a" + std::to_string(i));
        for (std::size_t i = 0; i < count; ++i) {
            steps.array(names[i], {});
            arguments.emplace_back(names[i],
                                   matrix_view(memory.get_data() + i * elements, 1, elements));
        }
    }

    chain<double> steps;
    array<double> memory;
    std::vector<std::string> names;
    std::vector<chain_argument<double>> arguments;
};

// Separate products of strided arrays are all one operator, so that little is compiled.
TEST_P(LargeChainTest, MayHave1024ArraysAndSteps) {
    if (!on_host()) GTEST_SKIP() << "a device's driver takes long to load a thousand kernels";
    constexpr std::size_t count = 1024;
    declare(count);
    for (std::size_t i = 1; i < count; ++i)
        steps.product(names[i], {{{1, 1, {{0, 0, 1}}}, names[i - 1]}}, 1);
    steps.pointwise("wrap", {names.back()}, {"a0"}, "a0[0] = -a1023[0];");
    auto wanted = memory.to_vector();
    for (auto i = elements; i < wanted.size(); ++i) wanted[i] += wanted[i - elements];
    std::transform(wanted.end() - elements, wanted.end(), wanted.begin(), std::negate{});
    const ChainOperator<double> op(exec, steps, {.fuse = false});
    EXPECT_EQ(op.num_kernels(), count);
    op.bind({{"elements", elements}}, arguments).launch();
    EXPECT_TRUE(memory.to_vector() == wanted);
}

// OpenCL promises a kernel only 1024 bytes of arguments.
TEST_P(LargeChainTest, OneStepMayHave150ArraysAndAScalar) {
    constexpr std::size_t count = 150;
    declare(count);
    std::string sum = "a0[0] = offset";
    for (std::size_t i = 1; i < count; ++i)
        sum += " + " + std::to_string(i) + " * " + names[i] + "[0]";
    steps.scalar("offset").pointwise("weigh", {names.begin() + 1, names.end()}, {"a0"}, sum + ";");
    const ChainOperator<double> op(exec, steps);
    auto wanted = memory.to_vector();
    for (const double offset : {0.5, -3.0}) {
        std::fill_n(wanted.begin(), elements, offset);
        for (std::size_t i = 1; i < count; ++i) {
            for (std::size_t e = 0; e < elements; ++e)
                wanted[e] += double(i) * wanted[i * elements + e];
        }
        auto all = arguments;
        all.emplace_back("offset", offset);
        op.apply(elements, all);
        EXPECT_TRUE(memory.to_vector() == wanted) << offset;
    }
}

INSTANTIATE_TEST_SUITE_P(Some, LargeChainTest,
                         testing::Values("reference", usual_cpu, "opencl", "cuda_plain"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
