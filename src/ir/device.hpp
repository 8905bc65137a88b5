#pragma once

#include "ir/kernel.hpp"

// What the compiler needs from a device.
namespace sumac::detail {

/// What the passes know about a device, for one precision.
struct device_profile {
    /// Blocks of threads, or else vectors.
    bool has_threads = false;
    /// Of a warp, or of a vector.
    int lanes = 1;
    /// Of the preferred layout.
    std::size_t preferred_run = 1;
    int compute_units = 1;
    int max_threads = 1;
    /// The most scratch for one tile, and what a compute unit has at full speed for all its tiles.
    std::size_t tile_scratch = 0, unit_scratch = 0;
    /// Of 32 bits.
    int unit_registers = 0;
    bool has_tile_products = false;
    bool has_prefetch = false;
    bool has_atomic_adds = false;
    bool has_f64 = true;
    /// What a compute unit does in a cycle: multiply-adds on its ordinary units and in tile
    /// products, values to or from scratch, and bytes to or from main memory.
    double fma_rate = 1, tile_rate = 1, scratch_rate = 1, memory_rate = 1;
    /// Into how many parts a reduction over all elements is divided.
    std::size_t reduction_groups = 1;
};

/// The preferred layout on the host has a cache line of elements side by side.
constexpr std::size_t host_run(precision type) { return 64 / size_of(type); }

class CompiledKernel {
public:
    virtual ~CompiledKernel() = default;

    /// Queues it. Does not allocate or synchronize; safe from many threads.
    virtual void launch(const ir::launch_request& request) const = 0;
    virtual const std::string& source() const = 0;
    /// In a tile.
    virtual std::size_t elements() const = 0;
    /// Of a thread; 0 where the compiler does not tell.
    virtual int registers() const { return 0; }
    /// How much `launch_request::spill` it needs.
    virtual std::size_t spill_bytes() const { return 0; }
};

/// A back end's way to run kernels. All calls are safe from many threads.
class KernelCompiler {
public:
    virtual ~KernelCompiler() = default;

    /// Throws std::invalid_argument if the device lacks the precision.
    virtual device_profile profile(precision type) const = 0;
    /// Goes through the kernel cache.
    virtual std::unique_ptr<CompiledKernel> compile(const ir::kernel& k) const = 0;
};

}  // namespace sumac::detail
