#include "core/vendor_call.hpp"
#include "plan/kernel_cache.hpp"
#include "support/environment.hpp"
#include "support/executors.hpp"
#include "support/host_memory.hpp"
#include "support/products.hpp"
#include "support/scratch_folder.hpp"

#include <malloc.h>
#include <unistd.h>

#include <atomic>

namespace sumac::test {
namespace {

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](auto word) { return name.find(word) != std::string_view::npos; });
}

/// Makes one vendor call fail, and counts what the others acquire and release.
class FailingVendor final : public detail::CallInterceptor {
public:
    /// Counts from 1; 0 fails nothing.
    FailingVendor(std::size_t failing, int status) : failing_(failing), status_(status) {
        installed = this;
    }
    FailingVendor(const FailingVendor&) = delete;
    FailingVendor& operator=(const FailingVendor&) = delete;
    ~FailingVendor() override { installed = nullptr; }

    int intercept(const char* name, const std::function<int()>& call) noexcept override {
        const bool acquires = mentions(name, {"Alloc", "alloc", "Create", "ModuleLoad", "Marker"});
        const bool releases = mentions(name, {"Free", "Destroy", "Unload", "Release"});
        const bool fails = ++calls == failing_;
        if (fails) failed = name;
        // A wait that fails has still ended the work, and a build that fails has a log. A free that
        // fails may be tried again, unlike the other releases.
        const bool made = !fails || mentions(name, {"Synchronize", "Finish", "WaitFor", "Pop",
                                                    "Build", "Destroy", "Unload", "Release"});
        const int status = made ? call() : status_;
        if (status == 0) held += int{acquires} - int{releases};
        return fails ? status_ : status;
    }

    std::atomic<std::size_t> calls = 0;
    std::atomic<int> held = 0;
    std::atomic<const char*> failed = nullptr;

private:
    std::size_t failing_;
    int status_;
};

class Faults : public OnEveryExecutor {
protected:
    /// Fails each vendor call of `work` in turn. It must throw or be right, and release what it
    /// took.
    void fail_each_call(const std::function<void()>& work) const {
        work();  // libraries load once
        const int out_of_memory = GetParam() == "opencl" ? -4 : 2;
        const int other_error = GetParam() == "opencl" ? -5 : 1;
        for (std::size_t failing = 1;; ++failing) {
            const FailingVendor vendor(failing, failing % 2 ? out_of_memory : other_error);
            try {
                work();
            } catch (const VendorError& error) {
                EXPECT_STREQ(error.call(), vendor.failed);
            } catch (const AllocationError& error) {
                EXPECT_TRUE(mentions(error.what(), {vendor.failed.load(), "cannot allocate"}))
                    << error.what();
            } catch (const std::invalid_argument& error) {
                EXPECT_THAT(error.what(), testing::HasSubstr("cannot reach")) << vendor.failed;
            }
            if (!vendor.failed) {
                EXPECT_GT(failing, 2);
                EXPECT_EQ(vendor.held, 0);
                return;
            }
            // A destructor that cannot reach the device, wait for it or free, keeps its one object.
            const bool may_keep =
                mentions(vendor.failed.load(),
                         {"Free", "CtxGetCurrent", "CtxPush", "hipGetDevice", "hipSetDevice",
                          "Finish", "CtxSynchronize", "DeviceSynchronize"});
            EXPECT_LE(vendor.held, int{may_keep}) << "call " << failing << ", " << vendor.failed;
            EXPECT_GE(vendor.held, 0) << "call " << failing << ", " << vendor.failed;
        }
    }

    void plan_and_apply(const sparse_matrix<double>& a) const {
        const Operator<double> op(exec, a, 1, 1, {.use_database = false});
        EXPECT_TRUE(computes<double>(op, a, 1, 1, {9}));
    }

    sparse_matrix<double> small = random_matrix<double>(2, 3, 1, 1);
};

class VendorFaults : public Faults {};

TEST_P(VendorFaults, MemoryCopiesAndEventsSurviveEachFailure) {
    array<int> kept(exec, {1, 2, 3});
    fail_each_call([&] {
        const auto other = make_variant(GetParam());
        array<int> values(other, kept);
        values.resize(2);
        EXPECT_THAT(values.to_vector(), testing::ElementsAre(1, 2));
        const timer clock(other);
        values.fill(0);
        exec->wait(other->record());
        EXPECT_GE(clock.seconds(), 0);
    });
}

TEST_P(VendorFaults, PlansAndProductsSurviveEachFailure) {
    fail_each_call([&] { plan_and_apply(small); });
}

TEST_P(VendorFaults, PlansWithTablesSurviveEachFailure) {
    if (GetParam() == "opencl" && !std::getenv("SUMAC_TEST_CASES")) {
        GTEST_SKIP() << "this takes long on a CPU, so it runs only with SUMAC_TEST_CASES set";
    }
    const auto a = random_matrix<double>(70, 60, 1, 2);
    fail_each_call([&] { plan_and_apply(a); });
}

TEST_P(VendorFaults, AFailedCompileLeavesOtherOperatorsUsable) {
    if (!mentions(GetParam(), {"plain", "opencl"}))
        GTEST_SKIP() << "the plain allocator's run covers the compiler";
    const Operator<double> earlier(exec, small);
    const scratch_folder folder;
    const scoped_variable cache("SUMAC_CACHE_DIR", folder.path().c_str());
    fail_each_call([&] {
        detail::kernel_cache().clear();
        const Operator<double> compiled(exec, small, 1, 1);
    });
    EXPECT_TRUE(computes<double>(earlier, small, 1, 0, {9}));
}

TEST_P(VendorFaults, AHostOperatorSurvivesEachFailure) {
    const HostOperator<double> op({exec}, small, 1, 1);
    fail_each_call([&] {
        EXPECT_TRUE(
            computes<double>(host, small, 1, 1, {9}, [&](auto b, auto c) { op.apply(b, c); }));
    });
}

INSTANTIATE_TEST_SUITE_P(, VendorFaults,
                         testing::Values("opencl", "cuda_plain", "cuda_async", "cuda_unified",
                                         "cuda_pinned", "hip_plain", "hip_async", "hip_unified",
                                         "hip_pinned"),
                         variant_name);

class MemoryFaults : public Faults {
protected:
    static long heap_bytes() {
        const auto heap = mallinfo2();
        return static_cast<long>(heap.uordblks + heap.hblkhd);
    }

    static long resident_bytes() {
        long size = 0, resident = 0;
        std::ifstream("/proc/self/statm") >> size >> resident;
        return resident * sysconf(_SC_PAGESIZE);
    }
};

TEST_P(MemoryFaults, PlanningSurvivesEachFailedHostAllocation) {
    if (!on_host()) GTEST_SKIP() << "the vendor's own code would fail too, and does not recover";
    if (!records_allocations()) GTEST_SKIP() << "a sanitizer has replaced operator new";
    const Operator<double> earlier(exec, small);
    auto& record = allocations();
    std::size_t refusals = 0;
    for (std::size_t failing = 1, reached = 1; failing <= reached; ++failing) {
        const auto before = record.count;
        record.failing = before + failing;
        std::optional<Operator<double>> op;
        try {
            op.emplace(exec, small, 1, 1, plan_options{.columns = 8});
            op->for_blocks(8, 9, 10);
        } catch (const std::bad_alloc&) {
            ++refusals;
        }
        record.failing = 0;
        reached = record.count - before + (record.count - before >= failing ? 1 : 0);
        ASSERT_TRUE(computes<double>(op.value_or(earlier), small, 1, op ? 1 : 0, {8})) << failing;
    }
    EXPECT_GT(refusals, 5);
}

/// SUMAC_TEST_CYCLES sets how many.
TEST_P(MemoryFaults, PlanApplyAndDestroyCyclesHoldMemoryFlat) {
    if (is_sanitized) GTEST_SKIP() << "a sanitizer holds on to freed memory";
    const auto cycles = count_from("SUMAC_TEST_CYCLES", on_host() ? 1000 : 20);
    const auto run = [&](std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            array<double> values(exec, {1, 2, 3, 0, 0});
            Operator(exec, small).apply({values.get_data(), 3, 1}, {values.get_data() + 3, 2, 1});
            exec->record().synchronize();
        }
    };
    run(10 + cycles / 10);
    const FailingVendor vendor(0, 0);
    const auto heap = heap_bytes();
    const auto resident = resident_bytes();
    run(cycles);
    const auto heap_growth = heap_bytes() - heap;
    const auto resident_growth = resident_bytes() - resident;
    std::printf("%zu cycles: heap %+ld bytes, resident %+ld bytes\n", cycles, heap_growth,
                resident_growth);
    EXPECT_EQ(vendor.held, 0);
    EXPECT_LT(heap_growth, on_host() ? 16 << 10 : 4 << 20);
    EXPECT_LT(resident_growth, on_host() ? 3 << 20 : 32 << 20);
}

INSTANTIATE_TEST_SUITE_P(, MemoryFaults, testing::ValuesIn(all_variants()), variant_name);

}  // namespace
}  // namespace sumac::test
