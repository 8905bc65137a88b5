#include "backends/gpu/hip_target.hpp"
#include "backends/simt/families.hpp"
#include "chain/chain_access.hpp"
#include "emulation/emulated_backend.hpp"
#include "support/executors.hpp"
#include "support/random_chains.hpp"

#include <cstdlib>

namespace sumac::test {
namespace {

/// `SUMAC_TEST_CHAINS` multiplies the number of chains, for a longer search.
unsigned chain_count(unsigned usual) {
    const char* factor = std::getenv("SUMAC_TEST_CHAINS");
    return usual * (factor != nullptr ? std::stoul(factor) : 1);
}

/// A third as planned, a third unfused, and a third with schedules that the planner would not pick.
template <typename T>
void check_random_chain(const std::shared_ptr<const Executor>& exec, unsigned seed) {
    random_chain<T> sample(seed);
    const auto device =
        detail::backend_of(*exec).chain_compiler()->profile(detail::precision_of<T>);
    const auto shaken = [&](std::size_t, detail::ir::schedule_settings settings) {
        settings.products = sample.one_of({0, 1, 2, 3, 4, 5});
        settings.across = sample.one_of({0, 1});
        settings.ahead = device.has_prefetch ? sample.one_of({0, 1}) : 0;
        settings.elements = device.has_threads ? sample.one_of({1, 3, 8})
                                               : int(device.preferred_run) * sample.one_of({1, 3});
        if (device.has_threads) settings.threads = device.lanes * sample.one_of({1, 3});
        return settings;
    };
    const auto op = seed % 3 == 2
                        ? detail::chain_access::scheduled(exec, sample.steps, shaken, {20})
                        : ChainOperator<T>(exec, sample.steps, {20, seed % 3 == 0});
    EXPECT_TRUE(sample.is_computed_by(op)) << "seed " << seed;
}

void check_random_chains(const std::shared_ptr<const Executor>& exec, unsigned first,
                         unsigned count) {
    for (auto seed = first; seed < first + chain_count(count); ++seed)
        seed % 2 == 0 ? check_random_chain<double>(exec, seed)
                      : check_random_chain<float>(exec, seed);
}

class RandomChainTest : public OnEveryExecutor {};

TEST_P(RandomChainTest, AgreesWithTheInterpreter) {
    check_random_chains(exec, 1000 * static_cast<unsigned char>(GetParam().back()), 3);
}

INSTANTIATE_TEST_SUITE_P(, RandomChainTest,
                         testing::Values("omp_portable", "omp_avx2", "omp_avx512", "opencl",
                                         "cuda_plain", "hip_plain"),
                         variant_name);

TEST(EmulationTest, RandomChainsAgreeWithTheInterpreter) {
    unsigned seed = 0;
    for (auto target : {h100, detail::hip_target("gfx90a")}) {
        target.compute_units = 1;
        check_random_chains(make_emulated_gpu(target), seed += 500, 3);
    }
}

}  // namespace
}  // namespace sumac::test
