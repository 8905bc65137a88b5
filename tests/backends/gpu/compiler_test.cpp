#include "backends/gpu/compiler.hpp"

#include "backends/gpu/hip_target.hpp"
#include "backends/simt/families.hpp"
#include "emulation/emulated_backend.hpp"
#include "plan/analysis.hpp"
#include "support/chains.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

namespace sumac::test {
namespace {

using namespace detail;

/// The real compilers, which need no GPU. The parameter is the target.
class CompilersTest : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        try {
            compiler = amd() ? &hiprtc() : &nvrtc(13);
            if (amd())
                compiler->binary({"", "#define REAL float\n#define WIDTH 1\n", ""}, GetParam());
        } catch (const std::runtime_error& absent) {
            GTEST_SKIP() << absent.what();
        }
    }

    bool amd() const { return GetParam().starts_with("gfx"); }

    const Compiler* compiler = nullptr;
};

struct FitsSharedMemory : Program {
    explicit FitsSharedMemory(std::size_t bytes) : limit(bytes) {}
    void enqueue(const launch_shape&, std::span<const kernel_argument>) const override {}
    int configure(unsigned /*threads*/, std::size_t shared_bytes) override {
        EXPECT_LE(shared_bytes, limit);
        return 1;
    }
    std::size_t limit;
};

/// Whether a count in the MessagePack notes of an AMD code object is 0.
bool note_is_zero(const std::string& binary, const std::string& key) {
    const auto at = binary.find(key);
    return at != std::string::npos && binary[at + key.size()] == 0;
}

TEST_P(CompilersTest, BuildEveryFamilyAndOnAmdWithNoSpills) {
    auto target = amd() ? hip_target(GetParam()) : h100;
    if (GetParam() == "sm_75") target = {};
    std::string building;
    const auto exec = make_simt_double(target, [&](const kernel_source& source) {
        const auto binary = compiler->binary(source, GetParam());
        EXPECT_THAT(binary, testing::StartsWith("\177ELF"));
        if (amd()) {
            EXPECT_TRUE(note_is_zero(binary, ".vgpr_spill_count")) << building;
            EXPECT_TRUE(note_is_zero(binary, ".private_segment_fixed_size")) << building;
            EXPECT_TRUE(note_is_zero(binary, ".group_segment_fixed_size")) << building;
        }
        return std::make_unique<FitsSharedMemory>(target.block_shared_bytes);
    });
    const auto& kernels = backend_of(*exec).kernels();
    const auto build = [&](const product& task, const kernel_spec& spec) {
        building = spec.to_string() + " in " + std::string(name_of(task.type));
        EXPECT_TRUE(kernels.build(task, spec)) << building;
    };

    auto specs = table_driven_specs(target.matrix_engine);
    for (const auto& spec : unrolled_specs()) specs.push_back(spec);
    if (target.matrix_engine != engine::fma) specs.push_back(table_driven_specs(engine::fma)[1]);
    int turn = 0;
    const auto next = [&](const sparse_matrix<float>& a) {
        ++turn;
        return product{to_csr(a), turn % 3 ? 0.0 : 1.0, turn % 2 ? precision::f64 : precision::f32,
                       4096};
    };
    for (const auto& spec : specs) build(next(random_matrix<float>(37, 29, 0.3, 1)), spec);
    // And what the cost model picks for the shapes of high-order operators.
    for (const auto& a :
         {random_matrix<float>(84, 252, 1, 2), random_matrix<float>(35, 105, 1, 3),
          random_matrix<float>(343, 1029, 0.02, 4, 8), random_matrix<float>(588, 196, 0.1, 5)}) {
        const auto task = next(a);
        build(task, kernels.choose(task).spec);
    }
    building = "a chain";
    const ChainOperator<double> fused(exec, sample_chain<double>(32, 27, 0.2, 1).steps, {64});
    backend_of(*exec).probe().fma_loop(precision::f64);
}

TEST_P(CompilersTest, ReportAFailureWithTheLog) {
    try {
        compiler->binary({"", "#define REAL float\n#define WIDTH 1\n", "int x = misspelt;"},
                         GetParam());
        FAIL() << "it compiled";
    } catch (const VendorError& error) {
        EXPECT_THAT(error.call(), testing::EndsWith("rtcCompileProgram"));
        EXPECT_EQ(error.code(), 6);
        EXPECT_THAT(error.what(), testing::HasSubstr("misspelt"));
    }
    EXPECT_THAT([&] { compiler->binary({}, amd() ? "gfx9999" : "sm_9999"); },
                throws<std::runtime_error>("install a version that supports this GPU"));
}

INSTANTIATE_TEST_SUITE_P(, CompilersTest,
                         testing::Values("sm_75", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"),
                         variant_name);

}  // namespace
}  // namespace sumac::test
