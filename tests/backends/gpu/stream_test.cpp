#include "backends/gpu/gpu_backend.hpp"
#include "support/executors.hpp"
#include "support/products.hpp"

#include <atomic>
#include <thread>

namespace sumac::test {
namespace {

using namespace detail;

template <typename Vendor>
class GpuExecutorTest : public testing::Test {
protected:
    using Gpu = GpuExecutor<Vendor>;

    void SetUp() override {
        if (Gpu::get_num_devices() == 0) GTEST_SKIP() << "there is no GPU of this vendor";
    }

    std::shared_ptr<Gpu> on_new_stream(int device = 0) const {
        const gpu_stream<Vendor> stream{device, true};
        return Gpu::create(device, host, std::make_shared<GpuAsyncAllocator<Vendor>>(stream.get()),
                           stream.get());
    }

    std::shared_ptr<const Executor> host = OmpExecutor::create();
};

using vendors = testing::Types<vendor::cuda, vendor::hip>;
TYPED_TEST_SUITE(GpuExecutorTest, vendors, );

/// Holds up an executor's stream until it is opened, or dies.
class gate {
public:
    explicit gate(const Executor& exec)
        : backend_(static_cast<const GpuBackend&>(backend_of(exec))) {
        const bool cuda = backend_.driver().name() == "cuda";
        const auto library =
            cuda ? shared_library("CUDA", {"libcuda.so.1"})
                 : shared_library("HIP",
                                  {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"},
                                  rocm_folders());
        const auto enqueue =
            library.function<int(handle, void (*)(handle, int, void*), void*, unsigned)>(
                cuda ? "cuStreamAddCallback" : "hipStreamAddCallback");
        const auto hold = [](handle, int, void* flag) {
            // Not for ever, so that a wrong wait fails the test instead of hanging it.
            for (int i = 0; i < 5000 && !*static_cast<std::atomic<bool>*>(flag); ++i) {
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
        };
        backend_.with_device([&] { EXPECT_EQ(enqueue(backend_.stream(), hold, &open_, 0), 0); });
    }

    gate(const gate&) = delete;
    gate& operator=(const gate&) = delete;

    ~gate() {
        open();
        backend_.release_when_idle([] {});
    }

    void open() { open_ = true; }

private:
    const GpuBackend& backend_;
    std::atomic<bool> open_ = false;
};

TYPED_TEST(GpuExecutorTest, ACopyIsOrderedOnBothStreams) {
    const auto from = this->on_new_stream(), to = this->on_new_stream();
    array<char> source(from, 1 << 20), destination(to, 1 << 20), later(to, 1 << 20);
    for (const auto& held : {from, to}) {
        source.fill(0);
        from->synchronize();
        gate closed(*held);
        source.fill(1);
        destination = source;
        source.fill(2);  // must wait for the copy
        later = destination;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        EXPECT_FALSE(to->record().is_complete());
        closed.open();
        EXPECT_TRUE(later.to_vector() == std::vector<char>(1 << 20, 1));
    }
}

TYPED_TEST(GpuExecutorTest, AKernelAndAnEventKeepTheirPlaceInTheStream) {
    const auto exec = this->on_new_stream(), other = this->on_new_stream();
    const Operator<float> twice(exec, {1, 1, {{0, 0, 2}}});
    array<float> b(exec, {1}), c(exec, {0});
    gate closed(*exec);
    b.fill(3);
    twice.apply({b.get_data(), 1, 1}, {c.get_data(), 1, 1});
    other->wait(exec->record());
    const auto after = other->record();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_FALSE(after.is_complete());
    closed.open();
    EXPECT_THAT(c.to_vector(), testing::ElementsAre(6));
}

TYPED_TEST(GpuExecutorTest, CallsThatBlockWaitForTheStream) {
    struct Keeping : GpuHostAllocator<TypeParam> {
        using GpuHostAllocator<TypeParam>::GpuHostAllocator;
        void deallocate(void* pointer) override { kept.push_back(pointer); }
        std::vector<void*> kept;  // since the driver's own free would wait too
    };
    const auto allocator = std::make_shared<Keeping>(0);
    const gpu_stream<TypeParam> stream{0, true};
    const auto exec = TestFixture::Gpu::create(0, this->host, allocator, stream.get());
    const auto expect_wait = [&](const char* what, const std::function<void()>& call) {
        gate closed(*exec);
        const auto held = exec->record();
        const std::jthread opener([&] {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            closed.open();
        });
        call();
        EXPECT_TRUE(held.is_complete()) << what;
    };
    {
        array<float> b(exec, {1}), c(exec, {0}), moved(exec, 1);
        const array<float> on_device(this->on_new_stream(), {1});
        const HostOperator<float> twice({exec}, {1, 1, {{0, 0, 2}}});
        expect_wait("a copy to the host", [&] {
            this->host->copy_from(exec, 1, on_device.get_const_data(), c.get_data());
        });
        expect_wait("a move with no copy", [&] { moved.set_executor(this->host); });
        expect_wait("freeing", [&] { exec->free(exec->template alloc<char>(1)); });
        expect_wait("a HostOperator", [&] {
            twice.apply({b.get_data(), 1, 1}, {c.get_data(), 1, 1});
        });
        EXPECT_EQ(*c.get_data(), 2);
    }
    for (void* pointer : allocator->kept) GpuHostAllocator<TypeParam>(0).deallocate(pointer);
}

TYPED_TEST(GpuExecutorTest, WorkDoesNotWaitForABusyStreamBesideIt) {
    const auto busy = this->on_new_stream(), exec = this->on_new_stream();
    const auto a = random_matrix<double>(3, 4, 0.8, 0);
    const Operator<double> op(exec, a);
    EXPECT_TRUE(computes<double>(op, a, 1, 0, {1000}));
    const gate closed(*busy);
    EXPECT_TRUE(computes<double>(op, a, 1, 0, {1000}));
    EXPECT_FALSE(busy->record().is_complete());
}

TYPED_TEST(GpuExecutorTest, AnotherGpusPooledMemoryIsCopiedButIsNoOperand) {
    if (TestFixture::Gpu::get_num_devices() < 2) GTEST_SKIP() << "there is only one GPU";
    const array<float> far(this->on_new_stream(1), {1, 2});
    array<float> near(this->on_new_stream(0), far);
    EXPECT_THAT(near.to_vector(), testing::ElementsAre(1, 2));
    const Operator<float> twice(near.get_executor(), {1, 1, {{0, 0, 2}}});
    EXPECT_THAT(
        [&] {
            twice.apply({far.get_const_data(), 1, 2}, {near.get_data(), 1, 2});
        },
        throws<std::invalid_argument>("cannot reach"));
}

TYPED_TEST(GpuExecutorTest, RefusesAnAllocatorForAnotherStream) {
    const gpu_stream<TypeParam> one{0}, other{0};
    const auto allocator = std::make_shared<GpuAsyncAllocator<TypeParam>>(one.get());
    EXPECT_THAT([&] { TestFixture::Gpu::create(0, this->host, allocator, other.get()); },
                throws<std::invalid_argument>("made for another stream or device"));
    EXPECT_THROW(TestFixture::Gpu::create(0, this->host, allocator), std::invalid_argument);
    EXPECT_THROW(TestFixture::Gpu::create(0, this->host, nullptr), std::invalid_argument);
    EXPECT_THROW(TestFixture::Gpu::create(0, nullptr), std::invalid_argument);
    EXPECT_EQ(TestFixture::Gpu::create(0, this->host, allocator, one.get())->get_stream(),
              one.get());
    EXPECT_FALSE(GpuHostAllocator<TypeParam>(0).check_environment(1, nullptr));
}

TYPED_TEST(GpuExecutorTest, TakesAUsersAllocatorAndARawStream) {
    struct Counting : GpuAllocator<TypeParam> {
        void* allocate(std::size_t bytes) override {
            return ++live, GpuAllocator<TypeParam>::allocate(bytes);
        }
        void deallocate(void* pointer) override {
            --live, GpuAllocator<TypeParam>::deallocate(pointer);
        }
        int live = 0;
    };
    const auto& driver = driver_of(TypeParam{});
    const device_scope scope(driver, 0);
    handle stream = nullptr;
    driver.create_stream(&stream, 0);
    const auto allocator = std::make_shared<Counting>();
    {
        const array<int> values(
            TestFixture::Gpu::create(0, this->host, allocator,
                                     static_cast<typename TypeParam::stream>(stream)),
            {1, 2});
        EXPECT_EQ(allocator->live, 1);
        EXPECT_THAT(values.to_vector(), testing::ElementsAre(1, 2));
        driver.destroy_stream(stream);  // before the memory that was used on it
    }
    EXPECT_EQ(allocator->live, 0);
}

TYPED_TEST(GpuExecutorTest, TheApplicationsMemoryOutlivesTheLastExecutor) {
    GpuAllocator<TypeParam> allocator;
    int* memory = nullptr;
    std::jthread([&] { memory = static_cast<int*>(allocator.allocate(sizeof(int))); }).join();
    array<int>::view(TestFixture::Gpu::create(0, this->host), 1, memory) =
        array<int>(this->host, {42});
    EXPECT_EQ(
        array<int>::view(TestFixture::Gpu::create(0, this->host), 1, memory).to_vector().front(),
        42);
    allocator.deallocate(memory);
}

class CudaExecutorTest : public GpuExecutorTest<vendor::cuda> {
protected:
    template <typename... Arguments>
    static void call(const char* name, Arguments... arguments) {
        ASSERT_EQ(shared_library("CUDA", {"libcuda.so.1"})
                      .function<int(Arguments...)>(name)(arguments...),
                  0)
            << name;
    }
};

TEST_F(CudaExecutorTest, LeavesTheCallersContextCurrent) {
    handle mine = nullptr;
    call("cuCtxCreate_v2", &mine, 0, 0);
    const auto a = random_matrix<double>(3, 4, 0.8, 0);
    const auto exec = on_new_stream();
    EXPECT_TRUE(computes<double>(Operator<double>(exec, a), a, 1, 0, {100}));
    handle inside = nullptr, after = nullptr, stream = nullptr;
    exec->run(
        [&](const std::shared_ptr<const CudaExecutor>&) { call("cuCtxGetCurrent", &inside); });
    call("cuCtxGetCurrent", &after);
    EXPECT_NE(inside, mine);
    EXPECT_EQ(after, mine);
    call("cuStreamCreate", &stream, 0);
    EXPECT_THAT(
        [&] {
            CudaExecutor::create(0, host, std::make_shared<CudaAllocator>(),
                                 static_cast<CUstream_st*>(stream));
        },
        throws<std::invalid_argument>("stream of another device or context"));
    call("cuCtxDestroy_v2", mine);
}

TEST_F(CudaExecutorTest, AppliesUnderGraphCapture) {
    const auto exec = on_new_stream();
    for (const auto& a :
         {random_matrix<double>(3, 4, 0.8, 0), random_matrix<double>(90, 80, 0.9, 1)}) {
        const Operator<double> op(exec, a);
        EXPECT_TRUE(computes<double>(exec, a, 1, 0, {1000}, [&](auto b, auto c) {
            exec->run([&](const std::shared_ptr<const CudaExecutor>& gpu) {
                handle graph = nullptr, ready = nullptr;
                call("cuStreamBeginCapture_v2", gpu->get_stream(), 0);
                op.apply(b, c);
                call("cuStreamEndCapture", gpu->get_stream(), &graph);
                call("cuGraphInstantiateWithFlags", &ready, graph, 0ULL);
                call("cuGraphLaunch", ready, gpu->get_stream());
                call("cuGraphExecDestroy", ready);
                call("cuGraphDestroy", graph);
            });
        }));
    }
}

}  // namespace
}  // namespace sumac::test
