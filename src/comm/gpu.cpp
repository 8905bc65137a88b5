#include "comm/gpu.hpp"

#include <mpi_kt.h>

#include "backends/gpu/driver.hpp"
#include "comm/mpi_error.hpp"
#include "core/arithmetic.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace sumac::detail {
namespace {

constexpr std::size_t least_block_bytes = 256;
constexpr std::size_t pinned_page_bytes = std::size_t{2} << 20;

std::atomic<const char*> announced_runtime{nullptr};

bool is_loaded(const char* library) {
    const auto matches = [](dl_phdr_info* object, std::size_t /*size*/, void* name) -> int {
        return std::strstr(object->dlpi_name, static_cast<const char*>(name)) != nullptr;
    };
    return dl_iterate_phdr(matches, const_cast<char*>(library)) != 0;
}

/// Null if the runtime is not installed, or has no device.
const Driver* driver_named(std::string_view runtime) {
    try {
        return runtime == "cuda" ? &driver_of(vendor::cuda{}) : &driver_of(vendor::hip{});
    } catch (const std::runtime_error&) {
        return nullptr;
    }
}

/// Searches again only when the process has loaded a library.
std::array<const Driver*, 2> loaded_drivers() {
    thread_local std::array<const Driver*, 2> drivers{};
    thread_local unsigned long long searched_at = 0;
    unsigned long long loads = 0;
    const auto count = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        return *static_cast<unsigned long long*>(result) = object->dlpi_adds, 1;
    };
    dl_iterate_phdr(count, &loads);
    if (std::exchange(searched_at, loads) == loads) return drivers;
    return drivers = {is_loaded("libcuda.so") ? driver_named("cuda") : nullptr,
                      is_loaded("libamdhip64.so") ? driver_named("hip") : nullptr};
}

bool mpi_takes_pointers_of(const Driver& driver) {
    if (const char* setting = std::getenv("SUMAC_MPI_GPU_AWARE"); setting && *setting) {
        const std::string text = setting;
        if (text == "0" || text == "1") return text == "1";
        throw mpi_error(MPI_ERR_ARG, "SUMAC_MPI_GPU_AWARE is '" + text + "', but must be 0 or 1");
    }
    // Its copies wait for the default stream, and its IPC for all kernels: for the waiting one too.
    if (mpi_library().starts_with("Open MPI")) return false;
    const char* query =
        driver.name() == "cuda" ? "MPIX_Query_cuda_support" : "MPIX_Query_hip_support";
    auto* is_supported = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
    return is_supported && is_supported() != 0;
}

}  // namespace

bool kt::announce_kernels(const char* runtime) noexcept {
    announced_runtime = runtime;
    // Loading a kernel at its first launch waits for running ones, which may be waiting for it.
    const bool cuda = std::strcmp(runtime, "cuda") == 0;
    return !cuda || setenv("CUDA_MODULE_LOADING", "EAGER", /*replace*/ 0) == 0;
}

bool memory_place::needs_stage() const {
    return kind == memory_kind::unified || (kind == memory_kind::device && !gpu->mpi_is_aware());
}

Gpu& Gpu::of(const Driver& driver, int device) {
    struct registry {
        std::mutex mutex;
        std::map<std::pair<const Driver*, int>, Gpu*> gpus;
    };
    static auto* const all = new registry;
    const std::lock_guard lock(all->mutex);
    auto& gpu = all->gpus[{&driver, device}];
    if (!gpu) gpu = new Gpu(driver, device);
    return *gpu;
}

Gpu* Gpu::for_kernels() {
    const char* runtime = announced_runtime;
    const Driver* driver = runtime ? driver_named(runtime) : nullptr;
    return driver ? &of(*driver, driver->current_device()) : nullptr;
}

Gpu* Gpu::for_streams() {
    if (Gpu* gpu = for_kernels()) return gpu;
    for (const Driver* driver : loaded_drivers()) {
        if (driver) return &of(*driver, driver->current_device());
    }
    return nullptr;
}

memory_place Gpu::locate(const void* pointer) {
    for (const Driver* driver : loaded_drivers()) {
        if (const auto memory = driver ? driver->locate(pointer) : std::nullopt) {
            return {memory->is_managed ? memory_kind::unified : memory_kind::device,
                    &of(*driver, memory->device)};
        }
    }
    return {};
}

Gpu::Gpu(const Driver& driver, int device)
    : driver_(driver), device_(device), mpi_is_aware_(mpi_takes_pointers_of(driver)) {
    const device_scope scope(driver_, device_);
    driver_.create_stream(&stream_, gpu_constant::non_blocking_stream);
    tables_ = pin(sizeof(kt::host_tables));
    driver_.allocate(&device_tables_, sizeof(kt::device_tables));
    // A copy of zeros, as a fill is a kernel and might find no room beside a running one.
    static_assert(sizeof(kt::device_tables) <= sizeof(kt::host_tables));
    copy(device_tables_, tables_.host, sizeof(kt::device_tables));
    finish_copies();
}

bool Gpu::reaches(void* host_pointer) const {
    const device_scope scope(driver_, device_);
    if (!driver_.is_mapped(host_pointer)) return false;
    void* on_device = nullptr;
    driver_.address_on_device(&on_device, host_pointer, 0);
    return on_device == host_pointer;
}

kt::drequest Gpu::blank_handle() const {
    return {.device = static_cast<kt::device_tables*>(device_tables_),
            .host = reinterpret_cast<kt::host_tables*>(tables_.device)};
}

/// Zeros that the process owns and the driver only pins, so the progress thread can go on reading
/// them after a device reset, and during exit.
pinned_block Gpu::pin(std::size_t bytes) const {
    bytes = round_up(bytes, pinned_page_bytes);
    std::unique_ptr<char, decltype(&std::free)> memory(
        static_cast<char*>(std::aligned_alloc(pinned_page_bytes, bytes)), &std::free);
    if (!memory) {
        throw mpi_error(MPI_ERR_NO_MEM, "cannot allocate " + std::to_string(bytes) + " bytes");
    }
    madvise(memory.get(), bytes, MADV_HUGEPAGE);  // only a hint
    std::memset(memory.get(), 0, bytes);
    const device_scope scope(driver_, device_);
    // A queue may need a stage while its stream is captured, which by default forbids this call.
    int mode = gpu_constant::relaxed_capture;
    driver_.exchange_capture_mode(&mode);
    const int status = driver_.pin.status(memory.get(), bytes, gpu_constant::portable_and_mapped);
    driver_.exchange_capture_mode(&mode);
    driver_.pin.check(status);
    char* host = memory.release();
    void* on_device = nullptr;
    driver_.address_on_device(&on_device, host, 0);
    return {host, static_cast<char*>(on_device)};
}

std::shared_ptr<const pinned_block> Gpu::allocate(std::size_t bytes) {
    const std::size_t size = std::bit_ceil(std::max(bytes, least_block_bytes));
    std::unique_lock lock(pool_mutex_);
    auto& blocks = pool_[size];
    if (blocks.empty()) {
        lock.unlock();  // the progress thread returns blocks, and must not wait for the driver
        const std::size_t total = std::max(size, pinned_page_bytes);
        const pinned_block chunk = pin(total);
        lock.lock();
        for (std::size_t at = 0; at < total; at += size) {
            blocks.push_back({chunk.host + at, chunk.device + at});
        }
    }
    auto block = std::make_unique<pinned_block>(blocks.back());
    blocks.pop_back();
    lock.unlock();
    return {block.release(), [this, &blocks](const pinned_block* done) {
                const std::unique_ptr<const pinned_block> owner(done);
                const std::lock_guard relock(pool_mutex_);
                blocks.push_back(*done);
            }};
}

void Gpu::copy(void* destination, const void* source, std::size_t bytes) const {
    const device_scope scope(driver_, device_);
    driver_.copy({destination, source, bytes}, stream_);
}

void Gpu::finish_copies() const {
    const device_scope scope(driver_, device_);
    driver_.synchronize_stream(stream_);
}

}  // namespace sumac::detail
