#pragma once

#include <sumac/sumac.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

namespace sumac::test {

/// For tests that one variant of the CPU is enough for.
#ifdef __x86_64__
inline constexpr const char* usual_cpu = "omp_avx2";
#else
inline constexpr const char* usual_cpu = "omp_portable";
#endif

/// Such as "omp_avx2" or "cuda_async". Throws std::invalid_argument if this machine has none.
std::shared_ptr<const Executor> make_variant(const std::string& name, int threads = 3);

/// Every executor, with every allocator and instruction set.
std::vector<std::string> all_variants();

/// Runs on each variant, and skips those that this machine lacks.
class OnEveryExecutor : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override;

    bool on_host() const { return exec->get_master() == exec; }

    std::shared_ptr<const Executor> exec;
    std::shared_ptr<const Executor> host = ReferenceExecutor::create();
};

inline std::string variant_name(const testing::TestParamInfo<std::string>& info) {
    return info.param;
}

template <typename Error>
auto throws(const std::string& words) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace sumac::test
