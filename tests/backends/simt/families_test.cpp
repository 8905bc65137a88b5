#include "backends/simt/families.hpp"

#include "backends/gpu/hip_target.hpp"
#include "emulation/emulated_backend.hpp"
#include "plan/analysis.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

#include <random>

namespace sumac::test {
namespace {

using namespace detail;

/// Whole tiles, tiles cut short, fewer tiles than stages, and operands aligned to nothing. The
/// emulator also has guard pages.
void check_specs(const std::shared_ptr<const Executor>& exec, const std::vector<kernel_spec>& specs,
                 std::size_t most_columns) {
    const std::vector<layout> shapes{
        {most_columns}, {132, 4, 8}, {.n = 3, .page = guard::after}, {171, 2, 1, 1, 3}};
    unsigned seed = 0;
    for (const auto& spec : specs) {
        // One with distinct values, and one with so few that they go into a dictionary.
        EXPECT_TRUE(kernel_computes<double>(exec, random_matrix<double>(37, 29, 0.4, ++seed), 0,
                                            spec, shapes));
        EXPECT_TRUE(kernel_computes<float>(exec, random_matrix<float>(70, 90, 0.03, ++seed, 1), -2,
                                           spec, shapes));
    }
}

TEST(EmulationTest, MfmaKernelsAreRightOn64Lanes) {
    check_specs(make_emulated_gpu(hip_target("gfx90a")), table_driven_specs(engine::mfma), 600);
}

TEST(EmulationTest, TensorCoreKernelsAreRight) {
    auto target = h100;
    target.compute_units = 2;
    check_specs(make_emulated_gpu(target), table_driven_specs(engine::mma), 600);
}

TEST(EmulationTest, AnUnrolledKernelSplitsAGridThatIsTooLarge) {
    simt_target target;
    target.max_grid_threads = 256;
    check_specs(make_emulated_gpu(target), unrolled_specs(), 600);
}

class KernelFamilies : public OnEveryExecutor {};

TEST_P(KernelFamilies, AreRightOnTheDevice) {
    const auto& target = static_cast<const SimtBackend&>(backend_of(*exec)).target();
    const std::size_t columns = 1024 * std::min(target.compute_units, 40);
    check_specs(exec, unrolled_specs(), columns);
    check_specs(exec, table_driven_specs(engine::fma), columns);
    if (target.matrix_engine != engine::fma)
        check_specs(exec, table_driven_specs(target.matrix_engine), columns);
    if (backend_of(*exec).kernels().build({to_csr(random_matrix<double>(2, 2, 1, 0))}, blas_spec))
        check_specs(exec, {blas_spec}, columns);
}

INSTANTIATE_TEST_SUITE_P(, KernelFamilies, testing::Values("opencl", "cuda_plain", "hip_plain"),
                         variant_name);

TEST(CostModel, PicksAKernelThatFitsTheDeviceForAnyOperator) {
    struct FitsTarget : Program {
        explicit FitsTarget(const simt_target& device) : target(device) {}
        void enqueue(const launch_shape&, std::span<const kernel_argument>) const override {}
        int configure(unsigned threads, std::size_t shared_bytes) override {
            EXPECT_LE(threads, target.max_threads);
            EXPECT_LE(shared_bytes, target.block_shared_bytes);
            return 1;
        }
        simt_target target;
    };
    std::mt19937 random(1);
    for (const auto& target : {h100, hip_target("gfx942"), hip_target("gfx1100"),
                               simt_target{.max_threads = 256, .block_shared_bytes = 32 << 10}}) {
        const auto exec =
            make_simt_double(target, [&](auto&) { return std::make_unique<FitsTarget>(target); });
        const auto& kernels = backend_of(*exec).kernels();
        for (unsigned seed = 0; seed < 150; ++seed) {
            const auto extent = [&] { return 1 + random() % (4U << random() % 11); };
            const auto m = extent(), k = extent();
            const double density =
                std::min(1.0 / (1U << random() % 8), 5e4 / static_cast<double>(m * k));
            const product task{
                to_csr(random_matrix<float>(m, k, density, seed, static_cast<int>(seed % 3))),
                1.0 * (random() % 2), static_cast<precision>(random() % 2), random() % 2 * 10'000};
            const auto spec = kernels.choose(task).spec;
            ASSERT_TRUE(kernels.build(task, spec)) << m << " x " << k << ": " << spec.to_string();
            if (seed % 10 > 0) continue;
            // The tuner's kernels may be refused, but must not overrun the device.
            for (const auto& other : kernels.candidates(task)) kernels.build(task, other);
            for (const auto& other : kernels.neighbours(task, spec)) kernels.build(task, other);
        }
    }
}

}  // namespace
}  // namespace sumac::test
