// Stands in for the CUDA driver and NVRTC, so that the kernels' side of the protocol runs with no
// GPU. It has the kernels of src/comm built in, and runs their blocks in turn. A block has one
// thread, or two if CUDA_ON_CPU_PAIRS is set, which is slower. A chain's kernels in f64 go through
// the host's compiler, as in tests/emulation. Launches are asynchronous, and a copy that may be is
// put off until something follows it. Other calls wait for their stream.

#include "backends/gpu/cuda_abi.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <list>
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
    unsigned word_bytes = 0;
    /// Of a chain's kernel.
    void (*run)(unsigned blocks, unsigned threads, void** arguments) = nullptr;
    std::size_t arguments = 0;
};

/// Its launches, in their order.
using emulated_graph = std::vector<std::function<void()>>;

std::mutex state_mutex;
std::map<const char*, allocation, std::greater<>> allocations;
std::map<void*, std::shared_future<void>> last_launch;  // by stream
char context;
std::list<emulated_function> modules;
/// One stream at a time may be captured.
void* captured_stream = nullptr;
emulated_graph captured_launches;
std::atomic<bool> launches_fail = false;
std::atomic<int> packing_launches = 0;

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

std::function<void()> bind_grid(const emulated_function& function, unsigned blocks,
                                unsigned threads, void** a) {
    if (function.run == nullptr) {
        return [blocks, packs = function.name == "sumac_halo_start",
                kernel = bind_kernel(function, a)] {
            packing_launches += packs;
            for (unsigned block = 0; block < blocks; ++block)
                run_block(block, blocks, THREADS, kernel);
        };
    }
    std::vector<std::uint64_t> words(function.arguments);
    for (std::size_t i = 0; i < words.size(); ++i) std::memcpy(&words[i], a[i], sizeof words[i]);
    return [run = function.run, blocks, threads, words]() mutable {
        std::vector<void*> places;
        places.reserve(words.size());
        for (auto& word : words) places.push_back(&word);
        run(blocks, threads, places.data());
    };
}

std::function<void()> bind_node(const sumac::detail::cuda_abi::kernel_node& node) {
    return bind_grid(*static_cast<const emulated_function*>(node.function), node.blocks[0],
                     node.threads[0], node.arguments);
}

bool is_chain(const std::string& source) {
    return source.find("sumac_chain(") != std::string::npos;
}

/// Returns whether it could.
bool build_chain_kernel(const std::string& source, emulated_function& made) {
    static std::atomic<int> so_far = 0;
    const std::string file =
        std::filesystem::temp_directory_path() /
        ("sumac_kernel_" + std::to_string(getpid()) + "_" + std::to_string(so_far++));
    std::ofstream(file + ".cpp") << "#include \"emulated_device.cuh\"\n"
                                 << source << R"(
        template <typename... All> constexpr unsigned long count_of(void (*)(All...)) { return sizeof...(All); }
        extern "C" const unsigned long arguments = count_of(sumac_chain);
        extern "C" void run(unsigned blocks, unsigned threads, void** values) {
            emulated::run(sumac_chain, blocks, threads, values);
        })";
    const auto command = BUILD_KERNEL " '" + file + ".cpp' -o '" + file + ".so'";
    void* library =
        std::system(command.c_str()) == 0 ? dlopen((file + ".so").c_str(), RTLD_NOW) : nullptr;
    for (const char* suffix : {".cpp", ".so"}) std::filesystem::remove(file + suffix);
    if (library == nullptr) return false;
    made.run = reinterpret_cast<decltype(made.run)>(dlsym(library, "run"));
    made.arguments = *static_cast<const unsigned long*>(dlsym(library, "arguments"));
    return true;
}

/// NVRTC's result is a chain's source, or else the one line of the source that matters.
std::string word_of(const std::string& source) {
    if (is_chain(source)) return source;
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
/// How often a halo's own kernel has packed since the last call.
int take_packing_launches() { return packing_launches.exchange(0); }

// clang-format off
SUCCEEDS(cuInit) SUCCEEDS(cuCtxPushCurrent_v2) SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuStreamDestroy_v2) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuThreadExchangeStreamCaptureMode) SUCCEEDS(cuModuleUnload) SUCCEEDS(nvrtcCompileProgram)
UNSUPPORTED(cuMemcpy2DAsync_v2)
SUCCEEDS(cuFuncGetAttribute) SUCCEEDS(cuOccupancyMaxActiveBlocksPerMultiprocessor) SUCCEEDS(cuFuncSetAttribute)
UNSUPPORTED(cuMemcpyPeerAsync)
UNSUPPORTED(nvrtcGetProgramLogSize) UNSUPPORTED(nvrtcGetProgramLog)

int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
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
int cuStreamEndCapture(void* /*stream*/, emulated_graph** to) { return captured_stream = nullptr, give(to, new emulated_graph(captured_launches)); }
int cuGraphCreate(emulated_graph** to) { return give(to, new emulated_graph); }
int cuGraphInstantiateWithFlags(emulated_graph** to, const emulated_graph* graph) { return give(to, new emulated_graph(*graph)); }
int cuGraphDestroy(emulated_graph* graph) { return delete graph, 0; }
int cuGraphExecDestroy(emulated_graph* graph) { return delete graph, 0; }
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

int cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 1); }

int cuCtxSynchronize() {
    std::unique_lock lock(state_mutex);
    const auto streams = last_launch;
    lock.unlock();
    for (const auto& stream : streams) drain(stream.first);
    return 0;
}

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

int cuDeviceGetAttribute(int* value, int name) {
    using namespace sumac::detail::cuda_abi;
    const std::map<int, int> values{
        {max_threads_per_block, 1024},      {warp_size, 32},
        {multiprocessor_count, 1},          {shared_per_multiprocessor, 64 << 10},
        {shared_per_block_optin, 48 << 10}, {registers_per_multiprocessor, 64 << 10}};
    return give(value, values.contains(name) ? values.at(name) : 8);
}

int cuModuleLoadData(const emulated_function** module, const char* text) {
    emulated_function made{"", std::strstr(text, "offset_t") ? 8U
                               : std::strstr(text, "char")   ? 1U
                                                             : 4U};
    if (is_chain(text) && !build_chain_kernel(text, made)) return 200;
    const std::lock_guard lock(state_mutex);
    return give(module, &modules.emplace_back(made));
}

int cuModuleGetFunction(const emulated_function** function, const emulated_function* module,
                        const char* name) {
    const std::lock_guard lock(state_mutex);
    modules.emplace_back(*module).name = name;
    return give(function, &modules.back());
}

int cuLaunchKernel(const emulated_function* function, unsigned blocks, unsigned, unsigned,
                   unsigned threads, unsigned, unsigned, unsigned, void* stream, void** arguments) {
    if (launches_fail) return 719;
    const auto grid = bind_grid(*function, blocks, threads, arguments);
    if (stream && stream == captured_stream) return captured_launches.emplace_back(grid), 0;
    return enqueue(stream, std::launch::async, grid);
}

/// A node is its number from 1, and must follow the one before it.
int cuGraphAddKernelNode(std::size_t* node, emulated_graph* graph, const std::size_t* before,
                         std::size_t count, const sumac::detail::cuda_abi::kernel_node* kernel) {
    if ((count == 1 ? *before : count) != graph->size()) return 1;
    graph->push_back(bind_node(*kernel));
    return give(node, graph->size());
}

int cuGraphExecKernelNodeSetParams(emulated_graph* graph, std::size_t node,
                                   const sumac::detail::cuda_abi::kernel_node* kernel) {
    return give(&graph->at(node - 1), bind_node(*kernel));
}

int cuGraphLaunch(const emulated_graph* graph, void* stream) {
    for (const auto& grid : *graph) enqueue(stream, std::launch::async, grid);
    return 0;
}

}  // extern "C"
