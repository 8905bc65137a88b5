// Stands in for the CUDA driver and NVRTC, so that the kernels' side of the protocol runs with no
// GPU. It knows only the kernels of src/comm, and runs their blocks in turn. A block has one
// thread, or two if CUDA_ON_CPU_PAIRS is set, which is slower. Launches are asynchronous, and a
// copy that may be is put off until something follows it. Other calls wait for their stream.

#include <sched.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

// A polling kernel leaves its core to the progress thread.
#ifdef __SANITIZE_THREAD__  // for which the protocol has no fences
#define __atomic_load_n(from, order) (sched_yield(), __atomic_load_n(from, order))
#else
#define __atomic_thread_fence(order) (__atomic_thread_fence(order), sched_yield())
#endif
// With pairs, the host gets time to act on a packet before the kernel goes on.
static const bool has_pairs = std::getenv("CUDA_ON_CPU_PAIRS");
template <typename Word>
static void pause_after(const Word* word) {
    const bool ends_packet = sizeof(Word) == 8 && reinterpret_cast<std::uintptr_t>(word) % 16 == 8;
    if (has_pairs && ends_packet) std::this_thread::sleep_for(std::chrono::milliseconds(2));
}
#define __atomic_store_n(to, value, order) (__atomic_store_n(to, value, order), pause_after(to))
#define SUMAC_KT_IN_KERNEL
#include "comm/kernels/arguments.hpp"
#include "script.hpp"

namespace {

struct emulated_block {
    explicit emulated_block(unsigned threads) : threads(threads), barrier(threads) {}

    static inline std::atomic<unsigned> blocks_so_far = 0;

    unsigned threads;
    unsigned slow_thread = blocks_so_far++ % threads;
    std::barrier<> barrier;
    std::atomic<bool> has_vote = false;
    sumac::detail::kt::outcome shared{};
};

const unsigned block_threads = has_pairs ? 2 : 1;
thread_local emulated_block* own_block;
thread_local unsigned this_thread, this_block, all_blocks;

void run_block(unsigned index, unsigned blocks, unsigned threads,
               const std::function<void()>& kernel) {
    emulated_block block(threads);
    const auto run = [&](unsigned thread) {
        own_block = &block, this_thread = thread, this_block = index, all_blocks = blocks;
        kernel();
    };
    std::vector<std::jthread> others;
    for (unsigned thread = 1; thread < threads; ++thread) others.emplace_back(run, thread);
    run(0);
}

}  // namespace

namespace sumac::detail::kt {

u32 block_size() { return own_block->threads; }
u32 block_rank() { return this_thread; }
outcome& block_outcome() { return own_block->shared; }

/// One thread falls behind, so that a missing barrier shows.
void barrier() {
    own_block->barrier.arrive_and_wait();
    if (own_block->threads > 1 && this_thread == own_block->slow_thread) {
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
}

bool barrier_any(bool vote) {
    if (vote) own_block->has_vote = true;
    own_block->barrier.arrive_and_wait();
    const bool any = own_block->has_vote;
    barrier();
    if (any) own_block->has_vote = false, barrier();
    return any;
}

}  // namespace sumac::detail::kt

namespace {

#define DEVICE inline
#define GLOBAL
#define KERNEL(threads, blocks) [[maybe_unused]]
#define THREADS block_threads
#define WORD char
using offset_t = unsigned long long;
unsigned thread_id() { return this_thread; }
unsigned block_id() { return this_block; }
unsigned block_count() { return all_blocks; }
#include "comm/kernels/gather.cuh"
#include "comm/kernels/halo.cuh"
#include "comm/kernels/queue.cuh"

enum memory_type { pinned = 1, on_device = 2, managed = 3 };

struct allocation {
    std::size_t bytes;
    memory_type type;
};

struct emulated_function {
    std::string name;
    unsigned word_bytes;
};

std::mutex state_mutex;
std::map<const char*, allocation, std::greater<>> allocations;
std::map<void*, std::shared_future<void>> last_launch;  // by stream
char context;
/// The launches of the one stream that may be captured, and of the last graph.
void* captured_stream = nullptr;
std::vector<std::function<void()>> captured_launches;
std::atomic<bool> launches_fail = false;

int note(void* pointer, std::size_t bytes, memory_type type) {
    const std::lock_guard lock(state_mutex);
    allocations[static_cast<char*>(pointer)] = {bytes, type};
    return 0;
}

int allocate(void** pointer, std::size_t bytes, memory_type type) {
    return note(*pointer = std::malloc(bytes), bytes, type);
}

int release(void* pointer) {
    const std::lock_guard lock(state_mutex);
    allocations.erase(static_cast<char*>(pointer));
    std::free(pointer);
    return 0;
}

int type_of(const void* address) {
    const auto* pointer = static_cast<const char*>(address);
    const std::lock_guard lock(state_mutex);
    const auto found = allocations.lower_bound(pointer);
    const bool inside = found != allocations.end() && pointer < found->first + found->second.bytes;
    return inside ? found->second.type : 0;
}

int drain(void* stream) {
    std::unique_lock lock(state_mutex);
    const auto last = last_launch[stream];
    lock.unlock();
    if (last.valid()) last.wait();
    return 0;
}

int enqueue(void* stream, std::launch when, std::function<void()> work) {
    const std::lock_guard lock(state_mutex);
    auto& last = last_launch[stream];
    last = std::async(when, [earlier = last, work = std::move(work)]() mutable {
        if (earlier.valid()) std::exchange(earlier, {}).wait();
        work();
    });
    return 0;
}

template <typename T>
int give(T* result, std::type_identity_t<T> value) {
    *result = value;
    return 0;
}

template <typename T>
T argument(void** arguments, int i) {
    return *static_cast<T*>(arguments[i]);
}

std::function<void()> bind_kernel(const emulated_function& function, void** a) {
    if (function.name.starts_with("sumac_queue")) {
        return std::bind_front(
            function.name.ends_with("start") ? sumac_queue_start : sumac_queue_wait,
            argument<kt::batch>(a, 0));
    }
    return std::bind_front(function.name.ends_with("start") ? sumac_halo_start : sumac_halo_finish,
                           argument<kt::halo_share*>(a, 0), argument<char*>(a, 1),
                           argument<offset_t*>(a, 2),
                           argument<unsigned>(a, 3) * function.word_bytes);
}

/// NVRTC's result, and so the module, is the one line of the source that matters.
std::string word_of(const std::string& source) {
    const auto at = source.find("#define WORD ");
    return source.substr(at, source.find('\n', at) - at);
}

}  // namespace

#define SUCCEEDS(name) \
    int name() { return 0; }
#define UNSUPPORTED(name) \
    int name() { return 801; }

extern "C" {

void run_script_as_kernel(sumac::test::script* all, int part, int parts) {
    run_block(part, parts, needs_whole_blocks(*all) ? THREADS : 1,
              [=] { run_script(*all, part, parts, part == 0 && this_thread == 0); });
}

void make_launches_fail(bool fail) { launches_fail = fail; }

// clang-format off
SUCCEEDS(cuInit) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cuModuleUnload) SUCCEEDS(nvrtcCompileProgram)
UNSUPPORTED(cuCtxSynchronize) UNSUPPORTED(cuEventElapsedTime) UNSUPPORTED(cuMemcpy2DAsync_v2)
UNSUPPORTED(cuFuncGetAttribute)
UNSUPPORTED(cuOccupancyMaxActiveBlocksPerMultiprocessor) UNSUPPORTED(cuFuncSetAttribute) UNSUPPORTED(cuMemcpyPeerAsync)
UNSUPPORTED(nvrtcGetProgramLogSize) UNSUPPORTED(nvrtcGetProgramLog)

int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetAttribute(int* value) { return give(value, 8); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, 0); }
int cuDeviceGetName(char* name) { return std::memcpy(name, "emulated", sizeof "emulated"), 0; }
int cuCtxGetDevice(int* device) { return give(device, 0); }
int cuCtxGetCurrent(void** result) { return give(result, &context); }
int cuDevicePrimaryCtxRetain(void** result) { return give(result, &context); }
int cuStreamGetCtx(void* /*stream*/, void** result) { return give(result, &context); }

int cuMemAlloc_v2(void** to, std::size_t bytes) { return allocate(to, bytes, on_device); }
int cuMemAllocAsync(void** to, std::size_t bytes) { return allocate(to, bytes, on_device); }
int cuMemAllocManaged(void** to, std::size_t bytes) { return allocate(to, bytes, managed); }
int cuMemHostAlloc(void** to, std::size_t bytes) { return allocate(to, bytes, pinned); }
int cuMemFree_v2(void* pointer) { return release(pointer); }
int cuMemFreeHost(void* pointer) { return release(pointer); }
int cuMemFreeAsync(void* pointer, void* stream) { return drain(stream), release(pointer); }
int cuMemHostRegister_v2(void* pointer, std::size_t bytes) { return note(pointer, bytes, pinned); }
int cuMemHostGetDevicePointer_v2(void** to, void* pointer) { return give(to, pointer); }
int cuStreamBeginCapture_v2(void* stream) { return captured_launches.clear(), give(&captured_stream, stream); }
int cuStreamIsCapturing(void* stream, int* status) { return give(status, stream && stream == captured_stream); }
int cuStreamEndCapture() { return give(&captured_stream, nullptr); }
SUCCEEDS(cuGraphInstantiateWithFlags) SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy)
int cuStreamSynchronize(void* stream) { return drain(stream); }
int cuEventRecord(void* /*event*/, void* stream) { return drain(stream); }

int cuGetErrorString(int /*status*/, const char** text) { return give(text, "refused"); }
const char* nvrtcGetErrorString() { return "unsupported"; }
int nvrtcVersion(int* major, int* minor) { return give(major, 13), give(minor, 0); }
int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
int nvrtcGetSupportedArchs(int* capability) { return give(capability, 88); }
int nvrtcCreateProgram(std::string** to, const char* text) { return give(to, new std::string(word_of(text))); }
int nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
int nvrtcGetCUBINSize(std::string* program, std::size_t* size) { return give(size, program->size()); }
int nvrtcGetCUBIN(std::string* program, char* to) { return program->copy(to, program->size()), 0; }
// clang-format on

int cuStreamCreate(std::uintptr_t* stream) {
    static std::atomic<std::uintptr_t> next = 16;
    return give(stream, ++next);
}

int cuPointerGetAttribute(const char** device_pointer, int /*name*/, const char* pointer) {
    return type_of(pointer) ? give(device_pointer, pointer) : 1;
}

int cuPointerGetAttributes(unsigned /*count*/, int* /*names*/, int** values, const char* pointer) {
    const int type = type_of(pointer);
    *values[0] = type == managed ? on_device : type;
    *values[1] = type == managed;
    return give(values[2], 0);
}

int cuMemcpyAsync(void* to, const void* from, std::size_t bytes, void* stream) {
    enqueue(stream, std::launch::deferred, [=] { std::memcpy(to, from, bytes); });
    const bool is_pageable = !type_of(to) || !type_of(from);
    return is_pageable ? drain(stream) : 0;
}

int cuMemsetD8Async(void* to, unsigned char value, std::size_t bytes, void* stream) {
    return drain(stream), std::memset(to, value, bytes), 0;
}

int cuModuleLoadData(std::uintptr_t* word_bytes, const char* word) {
    return give(word_bytes, std::strstr(word, "offset_t") ? 8 : std::strstr(word, "char") ? 1 : 4);
}

int cuModuleGetFunction(const emulated_function** function, std::uintptr_t word_bytes,
                        const char* name) {
    static std::map<std::string, emulated_function> functions;
    const std::lock_guard lock(state_mutex);
    const emulated_function made{name, static_cast<unsigned>(word_bytes)};
    return give(function,
                &functions.emplace(name + std::to_string(word_bytes), made).first->second);
}

int cuLaunchKernel(const emulated_function* function, unsigned blocks, unsigned, unsigned, unsigned,
                   unsigned, unsigned, unsigned, void* stream, void** arguments) {
    if (launches_fail) return 719;
    const auto grid = [blocks, kernel = bind_kernel(*function, arguments)] {
        for (unsigned block = 0; block < blocks; ++block) run_block(block, blocks, THREADS, kernel);
    };
    if (stream && stream == captured_stream) return captured_launches.emplace_back(grid), 0;
    return enqueue(stream, std::launch::async, grid);
}

int cuGraphLaunch(void* /*graph*/, void* stream) {
    for (const auto& grid : captured_launches) enqueue(stream, std::launch::async, grid);
    return 0;
}

}  // extern "C"
