#pragma once

#include "backends/simt/unit_rates.hpp"
#include "core/backend.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

// What CUDA, HIP and OpenCL have in common: blocks of threads that run the files in src/kernels.
namespace sumac::detail {

/// What multiplies in the tiled kernel. The tuning database stores these numbers.
enum class engine { fma = 0, mma = 1, mfma = 2 };

/// What the cost model and the generators need to know about a device.
struct simt_target {
    /// The matrix cores, if they are fast in f64.
    engine matrix_engine = engine::fma;
    int lanes = 32;  // of a warp or wavefront
    int compute_units = 1;
    int max_threads = 1024;  // in a block
    std::size_t block_shared_bytes = 48 << 10;
    std::size_t unit_shared_bytes = 48 << 10;
    int unit_registers = 64 << 10;  // of 32 bits
    std::size_t cache_bytes = 0;    // the last level
    bool async_copies = false;
    bool has_f64 = true;
    /// Of reals, in main memory.
    bool has_atomic_adds = false;
    /// False on a CPU, where shared memory is ordinary memory and barriers are slow.
    bool has_shared_memory = true;
    /// The most threads in one launch.
    std::size_t max_grid_threads = 0xffffffff;
    /// Of all the arguments of one kernel.
    std::size_t max_argument_bytes = 4096;
    unit_rates rates{};

    /// Multiply-adds of one compute unit in one cycle.
    constexpr double rate(engine kind, precision type) const {
        return (kind == engine::fma ? rates.fma : rates.matrix).in(type);
    }

    /// At an equal rate the matrix cores win: they need fewer operands from shared memory.
    constexpr engine fastest_engine(precision type) const {
        return rate(matrix_engine, type) >= rate(engine::fma, type) ? matrix_engine : engine::fma;
    }

    /// Whether shared memory, at 128 bytes a cycle, brings an operand for every multiplication with
    /// time to spare. Sharing operands among rows then gains nothing, and each zero costs in full.
    constexpr bool has_slow_arithmetic(precision type) const {
        return rate(fastest_engine(type), type) * static_cast<double>(size_of(type)) <= 64;
    }
};

/// The widest load of one thread.
inline constexpr std::size_t pack_bytes = 16;
constexpr int pack_width(precision type) { return static_cast<int>(pack_bytes / size_of(type)); }

/// The most blocks to launch for a kernel whose blocks stride over the work: `waves` times as many
/// as run at once or, for 0, as many as the device takes.
inline std::size_t grid_limit(const simt_target& target, int waves, unsigned threads,
                              int resident) {
    return waves > 0 ? std::size_t(waves) * target.compute_units * std::max(resident, 1)
                     : target.max_grid_threads / threads;
}

struct launch_shape {
    unsigned blocks;
    unsigned threads;
    std::size_t shared_bytes = 0;
};

/// Refers to a value that lives until the launch call returns.
struct kernel_argument {
    kernel_argument() = default;
    template <typename T>
    kernel_argument(const T& argument)  // NOLINT(google-explicit-constructor)
        : value(&argument), bytes(sizeof(T)), is_pointer(std::is_pointer_v<T>) {}

    const void* value;
    std::size_t bytes;
    bool is_pointer;
};

inline constexpr std::size_t max_kernel_arguments = 128;
/// Shared memory that a block takes besides what it asks for.
inline constexpr std::size_t block_reserved_bytes = 1024;

/// One compiled entry point, bound to a back end's queue.
class Program {
public:
    virtual ~Program() = default;

    void launch(const launch_shape& shape, std::initializer_list<kernel_argument> arguments) const {
        enqueue(shape, {arguments.begin(), arguments.size()});
    }
    virtual void enqueue(const launch_shape& shape,
                         std::span<const kernel_argument> arguments) const = 0;
    /// Prepares for blocks that use shared memory, and returns how many run at once on a unit.
    virtual int configure(unsigned threads, std::size_t shared_bytes) = 0;
    /// Of a thread; 0 where the driver does not tell.
    virtual int registers() const { return 0; }
};

/// A kernel's text, which a back end completes with its own dialect file.
struct kernel_source {
    std::string entry;
    std::string definitions;
    std::string body;

    std::string text(std::string_view dialect) const;
};

class SimtBackend : public Backend {
public:
    SimtBackend();
    ~SimtBackend() override;

    virtual const simt_target& target() const = 0;
    /// Names the compiler and its version.
    virtual std::string compiler() const = 0;
    /// Goes through the kernel cache. Throws VendorError with the compiler's log.
    virtual std::unique_ptr<Program> compile(const kernel_source& source) const = 0;
    /// Plain device memory, whatever allocator the user chose.
    virtual owned_memory allocate_table(std::size_t bytes) const {
        return allocate_owned(*this, bytes);
    }
    /// The vendor's dense GEMM; null if it is not installed.
    virtual std::unique_ptr<Kernel> build_blas(const product& /*task*/) const { return nullptr; }

    const KernelFactory& kernels() const final { return *kernels_; }
    const KernelCompiler* chain_compiler() const final { return chain_compiler_.get(); }
    const Probe& probe() const final { return *probe_; }

    /// Throws std::invalid_argument if the device lacks it.
    void require_precision(precision type) const;
    /// A table on the device. Blocks.
    owned_memory upload(std::span<const std::byte> table) const;

protected:
    /// Every destructor calls this first: the probe's programs and memory need the back end whole.
    void release_programs() { probe_.reset(); }

private:
    std::unique_ptr<KernelFactory> kernels_;
    std::unique_ptr<KernelCompiler> chain_compiler_;
    std::unique_ptr<Probe> probe_;
};

}  // namespace sumac::detail
