#pragma once

#include <sumac/gpu_stream.hpp>

#include "backends/gpu/compiler.hpp"
#include "backends/gpu/fork_watch.hpp"
#include "backends/simt/simt_backend.hpp"
#include "core/vendor_call.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace sumac::detail {

/// A stream, event, module, function or context of either vendor.
using handle = void*;

/// Numbers that CUDA's driver API and HIP share.
namespace gpu_constant {
inline constexpr int out_of_memory = 2;
inline constexpr int not_ready = 600;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned attach_global = 1;
inline constexpr unsigned portable_and_mapped = 3;
inline constexpr int function_registers = 4;
inline constexpr int relaxed_capture = 2;
}  // namespace gpu_constant

struct gpu_description {
    device_properties properties;
    simt_target target;
    /// The newest major version of the vendor's libraries that both driver and device can run.
    int newest_libraries = 0;
    /// Whether kernels can use memory from `malloc`.
    bool reaches_pageable = false;
};

/// A compiler, and what it is asked for to serve one device.
struct toolchain {
    const Compiler* compiler;
    std::string target;

    std::string binary(const kernel_source& source) const {
        return compiler->binary(source, target);
    }
};

/// Memory that lives on a GPU.
struct device_memory {
    int device;
    bool is_managed;
};

/// CUDA's driver API or HIP's runtime. The calls that have one signature in both are members, and
/// the differences are virtual functions. Unless a call names a device, it uses the current one.
class Driver {
public:
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    virtual ~Driver() = default;

    /// "cuda" or "hip".
    virtual std::string_view name() const = 0;
    virtual gpu_description describe(int device) const = 0;
    /// Throws std::runtime_error, with the reason, if no installed compiler serves the device.
    virtual toolchain toolchain_for(int device) const = 0;

    /// Makes a device current, and returns what `leave` needs to undo that. Throws
    /// std::runtime_error in a forked child.
    virtual int enter(int device) const = 0;
    virtual void leave(int token) const noexcept = 0;
    /// 0 if the thread has none.
    virtual int current_device() const = 0;
    /// Whether a stream that Sumac did not create belongs to the current device.
    virtual bool owns_stream(handle stream) const = 0;

    /// Whether the pointer is to device, managed or pinned memory.
    virtual bool is_mapped(const void* pointer) const = 0;
    /// Whether kernels on the current device can use it as it is.
    virtual bool is_addressable(const void* pointer) const { return is_mapped(pointer); }
    /// Nothing for host memory, pinned or not. Needs no current device.
    virtual std::optional<device_memory> locate(const void* pointer) const = 0;
    virtual void copy(const copy_region& region, handle stream) const = 0;
    /// Lets a function use more than 48 KiB of shared memory.
    virtual void allow_shared(handle /*function*/, std::size_t /*bytes*/) const {}

    /// Whether its work goes into a graph.
    bool is_capturing(handle stream) const {
        int status = 0;
        if (stream) get_capture_status(stream, &status);  // the default stream never is
        return status != 0;
    }

    /// Becomes the `vendor_call` of a function that few programs need, and that is looked up late.
    struct entry_point {
        const vendor_library& vendor;
        const char* name;

        template <typename... Arguments>
        operator vendor_call<Arguments...>() const {  // NOLINT(google-explicit-constructor)
            return {vendor, name};
        }
    };
    entry_point named(const char* cuda, const char* hip) const {
        return {vendor_, name() == "cuda" ? cuda : hip};
    }

    int device_count() const { return device_count_; }
    /// Throws std::invalid_argument if there is no such device, and std::runtime_error in a forked
    /// child.
    void require_device(int device) const;

    vendor_call<void**, std::size_t> allocate;
    vendor_call<void*> free;
    vendor_call<void**, std::size_t, handle> allocate_async;
    vendor_call<void*, handle> free_async;
    vendor_call<void**, std::size_t, unsigned> allocate_managed;
    vendor_call<void**, std::size_t, unsigned> allocate_pinned;
    vendor_call<void*> free_pinned;
    vendor_call<void*, std::size_t, unsigned> pin;
    vendor_call<void**, void*, unsigned> address_on_device;
    vendor_call<void*, unsigned char, std::size_t, handle> set_bytes;

    vendor_call<> synchronize_device;
    vendor_call<handle*, unsigned> create_stream;
    vendor_call<handle> destroy_stream;
    vendor_call<handle> synchronize_stream;
    vendor_call<handle, handle, unsigned> wait_for_event;
    vendor_call<handle, int*> get_capture_status;
    vendor_call<int*> exchange_capture_mode;

    vendor_call<handle*, unsigned> create_event;
    vendor_call<handle> destroy_event;
    vendor_call<handle, handle> record_event;
    vendor_call<handle> query_event;
    vendor_call<handle> synchronize_event;
    vendor_call<float*, handle, handle> elapsed_milliseconds;

    vendor_call<handle*, const void*> load_module;
    vendor_call<handle> unload_module;
    vendor_call<handle*, handle, const char*> get_function;
    vendor_call<int*, int, handle> get_function_attribute;
    vendor_call<int*, handle, int, std::size_t> resident_blocks;
    vendor_call<handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                handle, void**, void**>
        launch;

protected:
    enum class spelling { cuda, hip };

    Driver(shared_library library, spelling names);

    virtual std::string explain(int status) const = 0;

    vendor_library vendor_;
    vendor_call<int*, int, int> get_attribute_;
    int device_count_ = 0;
    fork_watch fork_watch_;
};

/// Loads the vendor's driver on first use. Throws std::runtime_error, with the reason, if that
/// fails or finds no device.
SUMAC_API const Driver& driver_of(vendor::cuda);
SUMAC_API const Driver& driver_of(vendor::hip);

/// Compiles and loads a module that no stream owns, and that is never unloaded.
SUMAC_API handle load_for_good(const Driver& driver, int device, const kernel_source& source);

/// The driver, for a device that exists. Throws std::invalid_argument otherwise.
template <typename Vendor>
const Driver& driver_for_device(int device);

/// Keeps a device current, and then restores the caller's.
class device_scope {
public:
    device_scope(const Driver& driver, int device)
        : driver_(driver), token_(driver.enter(device)) {}
    device_scope(const device_scope&) = delete;
    device_scope& operator=(const device_scope&) = delete;
    ~device_scope() { driver_.leave(token_); }

private:
    const Driver& driver_;
    int token_;
};

/// Releases something on a device, for a destructor. A failure leaks: at exit the driver may
/// already have shut down, and after a fault on the device nothing can be released.
template <typename Function>
void release_on(const Driver& driver, int device, Function&& release) noexcept {
    try {
        const device_scope scope(driver, device);
        release();
    } catch (...) {
    }
}

}  // namespace sumac::detail
