#pragma once

#include <sumac/event.hpp>
#include <sumac/export.hpp>
#include <sumac/logger.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>

namespace sumac {

namespace detail {
class Backend;
struct executor_access;

/// `count * size`. Throws AllocationError if that overflows.
SUMAC_API std::size_t byte_count(std::size_t count, std::size_t size);

template <typename Result, typename Argument>
std::remove_cvref_t<Argument> argument_of(std::function<Result(Argument)>);
}  // namespace detail

/// What an executor runs on.
struct device_properties {
    std::string name;
    /// What kernels are generated for, such as "sm_90", "gfx942" or "avx2".
    std::string architecture;
    std::size_t memory_bytes = 0;
    /// The last-level cache.
    std::size_t cache_bytes = 0;
    /// A GPU's multiprocessors, or the threads used on a CPU.
    int compute_units = 0;
};

/// A device, its memory, and one ordered queue of work. Safe to use from many threads.
class SUMAC_API Executor : public std::enable_shared_from_this<Executor> {
public:
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;
    virtual ~Executor();

    /// The host executor that goes with this one; a host executor is its own.
    std::shared_ptr<const Executor> get_master() const;
    /// The name that `make_executor` knows the device by, and its model: "cuda:0 (NVIDIA H100)".
    std::string get_description() const;
    const device_properties& get_properties() const;

    /// Uninitialized memory for `count` values; null for 0. Throws AllocationError.
    template <typename T>
    T* alloc(std::size_t count) const {
        return static_cast<T*>(alloc_bytes(detail::byte_count(count, sizeof(T))));
    }

    /// Releases memory from `alloc` once the work queued on this executor is done with it.
    void free(void* pointer) const noexcept;

    /// Queues a copy within this executor's memory.
    template <typename T>
    void copy(std::size_t count, const T* source, T* destination) const {
        copy_from(this, count, source, destination);
    }

    /// Copies from the memory of `from` to this executor's: after the work queued on both, and
    /// before the next work of either. Blocks unless both are GPUs of one vendor.
    template <typename T>
    void copy_from(const Executor* from, std::size_t count, const T* source, T* destination) const {
        static_assert(std::is_trivially_copyable_v<T>);
        copy_bytes(from, detail::byte_count(count, sizeof(T)), source, destination);
    }

    template <typename T>
    void copy_from(const std::shared_ptr<const Executor>& from, std::size_t count, const T* source,
                   T* destination) const {
        copy_from(from.get(), count, source, destination);
    }

    /// Whether either executor can use the other's memory in place.
    bool memory_accessible(const std::shared_ptr<const Executor>& other) const;

    /// Blocks until all queued work has finished.
    void synchronize() const;
    /// Marks the end of the work queued so far.
    event record() const;
    /// Makes later work wait for an event. Blocks unless both are GPUs of one vendor.
    void wait(const event& earlier) const;

    /// Calls the first function whose parameter, a `std::shared_ptr<const SomeExecutor>`, fits this
    /// executor, with its device current. Throws std::invalid_argument if none fits.
    template <typename... Functions>
    void run(Functions&&... functions) const {
        if (!(run_if_fits(functions) || ...)) refuse_run();
    }

    void add_logger(std::shared_ptr<Logger> logger) const;
    void remove_logger(const Logger* logger) const;

protected:
    Executor(std::unique_ptr<detail::Backend> backend, std::shared_ptr<const Executor> master);

private:
    friend struct detail::executor_access;

    template <typename Function>
    bool run_if_fits(Function& function) const {
        using pointer = decltype(detail::argument_of(std::function{function}));
        auto self = std::dynamic_pointer_cast<typename pointer::element_type>(shared_from_this());
        if (self) run_guarded([&] { function(self); });
        return self != nullptr;
    }

    void run_guarded(const std::function<void()>& function) const;
    [[noreturn]] void refuse_run() const;
    void* alloc_bytes(std::size_t bytes) const;
    void copy_bytes(const Executor* from, std::size_t bytes, const void* source,
                    void* destination) const;

    std::unique_ptr<detail::Backend> backend_;
    std::shared_ptr<const Executor> master_;
};

}  // namespace sumac
