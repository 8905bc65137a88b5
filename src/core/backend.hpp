#pragma once

#include <sumac/executor.hpp>

#include "core/fault_log.hpp"
#include "core/kernel.hpp"
#include "core/loggers.hpp"
#include "core/product.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sumac::detail {

/// Where an executor's memory lives. Copies are decided from this, not from executors' types.
struct memory_space {
    /// "host", "cuda", "hip" or "opencl".
    std::string_view runtime = "host";
    int device = 0;
    bool host_accessible = true;
    /// Whether a copy can reach the runtime's other devices.
    bool reaches_peers = true;

    bool is_host() const { return runtime == "host"; }
    bool copies_directly(const memory_space& other) const {
        return runtime == other.runtime && (reaches_peers || device == other.device);
    }
};

/// `rows` runs of `bytes` each; pitches count bytes.
struct copy_region {
    void* destination;
    const void* source;
    std::size_t bytes;
    std::size_t rows = 1;
    std::size_t destination_pitch = 0;
    std::size_t source_pitch = 0;

    void* destination_row(std::size_t row) const {
        return static_cast<std::byte*>(destination) + row * destination_pitch;
    }
    const void* source_row(std::size_t row) const {
        return static_cast<const std::byte*>(source) + row * source_pitch;
    }
};

class KernelCompiler;

class Event {
public:
    virtual ~Event() = default;

    virtual bool is_complete() const = 0;
    virtual void synchronize() const = 0;
    /// For a finished event of the same back end.
    virtual double seconds_since(const Event& earlier) const = 0;
};

/// Kernels that go to a device together, again and again. For one thread at a time.
class KernelGraph {
public:
    virtual ~KernelGraph() = default;

    /// Calls `function`, and queues the kernels that it launches as one. It is cheap if they differ
    /// from the last call's only in their arguments. If `function` throws, none is queued.
    virtual void launch(const std::function<void()>& function) = 0;
};

/// A matrix whose columns repeat, as benchmarks and the tuner use to check a large product in full.
struct periodic_matrix {
    void* data;
    std::size_t rows;
    std::size_t n;  // also the leading dimension
    std::size_t period;
    precision type;
};

/// Measurements and checks that run on the device. All pointers are to its memory.
class Probe {
public:
    virtual ~Probe() = default;

    /// Queues filling `target` with repeats of `block`, which is rows x period.
    virtual void repeat(const periodic_matrix& target, const void* block) const = 0;
    /// Whether every entry is within `tolerance` of `expected`, both rows x period. Blocks.
    virtual bool matches(const periodic_matrix& actual, const void* expected,
                         const void* tolerance) const = 0;
    /// Queues a plain copy of a multiple of 4096 bytes, in one of `copy_variants` ways.
    virtual void stream_copy(void* destination, const void* source, std::size_t bytes,
                             int variant) const = 0;
    static constexpr int copy_variants = 2;
    /// Queues a loop of independent FMAs on all compute units, and returns its flops.
    virtual double fma_loop(precision type) const = 0;
};

using owned_memory = std::unique_ptr<void, std::function<void(void*)>>;

/// What an executor needs from a device: memory, one ordered queue, and kernels.
class Backend {
public:
    virtual ~Backend() = default;

    /// As `make_executor` knows it.
    virtual std::string name() const = 0;
    virtual const device_properties& properties() const = 0;
    virtual memory_space space() const = 0;

    /// For more than 0 bytes. Throws AllocationError.
    virtual void* allocate(std::size_t bytes) const = 0;
    /// Ordered after the queued work.
    virtual void deallocate(void* pointer) const noexcept = 0;
    /// Whether kernels can use the memory at `pointer`.
    virtual bool can_reach(const void* pointer) const = 0;

    /// Queues a copy between any two of the host and the devices of this runtime.
    virtual void copy(const copy_region& region) const = 0;
    /// Queues setting every byte.
    virtual void set_bytes(void* data, unsigned char value, std::size_t bytes) const = 0;

    virtual std::unique_ptr<Event> record() const = 0;
    /// Makes later work wait for an event that `source` recorded.
    virtual void wait(const Backend& /*source*/, const Event& event) const { event.synchronize(); }
    virtual void synchronize() const = 0;
    /// Calls `function` with this device current.
    virtual void with_device(const std::function<void()>& function) const { function(); }

    /// Calls `function`, whose kernels go on a stream or queue of the user's. The host has none.
    virtual void with_queue(void* /*queue*/, const std::function<void()>& /*function*/) const {
        throw std::invalid_argument(name() + " has no streams or queues");
    }

    /// Whether this thread's kernels go into a graph of the user's, to run any number of times.
    virtual bool is_captured() const { return false; }
    /// Null if the device has no graphs.
    virtual std::unique_ptr<KernelGraph> new_graph() const { return nullptr; }

    /// The same device with a queue of its own, so that copies overlap kernels; null on the host.
    virtual std::unique_ptr<Backend> new_queue() const { return nullptr; }
    /// Host memory that `copy` reads and writes without blocking; null if all memory is alike.
    virtual owned_memory allocate_pinned(std::size_t /*bytes*/) const { return nullptr; }
    virtual bool is_pinned(const void* /*pointer*/) const { return true; }

    virtual const KernelFactory& kernels() const = 0;
    /// Null if chains are interpreted.
    virtual const KernelCompiler* chain_compiler() const = 0;
    virtual const Probe& probe() const = 0;

    mutable logger_list loggers;
    mutable fault_log faults;
};

/// The way from a public executor to its back end.
struct executor_access {
    static const Backend& backend(const Executor& exec) { return *exec.backend_; }
};

inline const Backend& backend_of(const Executor& exec) { return executor_access::backend(exec); }

/// Throws std::runtime_error for a device whose driver did not survive a fork.
void require_not_lost(const Backend& backend);

/// An executor with no public type of its own, for a back end that Sumac or a test made.
std::shared_ptr<Executor> wrap_backend(std::unique_ptr<Backend> backend,
                                       std::shared_ptr<const Executor> master = nullptr);

/// Memory of a back end, which must outlive it.
owned_memory allocate_owned(const Backend& backend, std::size_t bytes);

}  // namespace sumac::detail
