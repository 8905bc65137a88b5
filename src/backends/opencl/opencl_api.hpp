#pragma once

#include "core/vendor_call.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace sumac::detail {

/// The numbers of OpenCL that Sumac uses, so that it builds with no headers. A test compares them
/// with cl.h.
namespace cl {
using object = void*;
using shared_object = std::shared_ptr<void>;

enum name : unsigned {
    device_type = 0x1000,
    device_compute_units = 0x1002,
    device_max_group_size = 0x1004,
    device_max_allocation = 0x1010,
    device_cache_bytes = 0x101E,
    device_memory_bytes = 0x101F,
    device_local_type = 0x1022,
    device_local_bytes = 0x1023,
    device_name = 0x102B,
    driver_version = 0x102D,
    device_version = 0x102F,
    device_f64_config = 0x1032,
    device_svm_capabilities = 0x1053,
    queue_properties = 0x1093,
    program_binary_sizes = 0x1165,
    program_binaries = 0x1166,
    program_build_log = 0x1183,
    event_status = 0x11D3,
    profiling_end = 0x1283,
};

inline constexpr std::uint64_t type_gpu = 4, type_all = 0xFFFFFFFF;
inline constexpr std::uint64_t svm_coarse_buffer = 1, svm_fine_system = 4;
inline constexpr std::uint64_t profiling_enabled = 2, read_write = 1;
inline constexpr int allocation_failure = -4, out_of_host_memory = -6;
}  // namespace cl

/// The OpenCL loader, and the devices that have shared virtual memory, GPUs first.
struct opencl_api {
    /// Throws std::runtime_error, with the reason, if there is no such device.
    opencl_api();
    opencl_api(const opencl_api&) = delete;
    opencl_api& operator=(const opencl_api&) = delete;

    /// Calls one of the functions that return an object, and their status through a last argument.
    template <typename... Arguments>
    cl::shared_object create(const char* call, const char* release, Arguments... arguments) const {
        auto* make = vendor.library.function<cl::object(Arguments..., int*)>(call);
        const vendor_call<cl::object> destroy(vendor, release);
        cl::object made = nullptr;
        const int status = intercepted(call, [&] {
            int result = 0;
            made = make(arguments..., &result);
            return result;
        });
        if (status != 0) vendor.raise(call, status);
        return {made, [destroy](cl::object done) { destroy.status(done); }};
    }

    template <typename T>
    T device_value(cl::object device, cl::name what) const {
        T value{};
        get_device_info(device, what, sizeof value, &value, nullptr);
        return value;
    }

    std::string device_text(cl::object device, cl::name what) const;

    vendor_library vendor;
    using info_call = vendor_call<cl::object, unsigned, std::size_t, void*, std::size_t*>;
    info_call get_device_info{vendor, "clGetDeviceInfo"};
    info_call get_program_info{vendor, "clGetProgramInfo"};
    info_call get_event_info{vendor, "clGetEventInfo"};
    info_call get_profiling_info{vendor, "clGetEventProfilingInfo"};
    vendor_call<cl::object> flush{vendor, "clFlush"};
    vendor_call<cl::object> finish{vendor, "clFinish"};
    vendor_call<cl::object> release_event{vendor, "clReleaseEvent"};
    vendor_call<unsigned, const cl::object*> wait_for_events{vendor, "clWaitForEvents"};
    vendor_call<cl::object, unsigned, const cl::object*, cl::object*> marker{
        vendor, "clEnqueueMarkerWithWaitList"};
    vendor_call<cl::object, unsigned, void*, const void*, std::size_t, unsigned, const cl::object*,
                cl::object*>
        copy{vendor, "clEnqueueSVMMemcpy"};
    vendor_call<cl::object, void*, const void*, std::size_t, std::size_t, unsigned,
                const cl::object*, cl::object*>
        fill{vendor, "clEnqueueSVMMemFill"};
    vendor_call<cl::object, unsigned, const cl::object*, const char*, void*, void*> build{
        vendor, "clBuildProgram"};
    vendor_call<cl::object, cl::object, unsigned, std::size_t, void*, std::size_t*> get_build_info{
        vendor, "clGetProgramBuildInfo"};
    vendor_call<cl::object, unsigned, std::size_t, const void*> set_value{vendor, "clSetKernelArg"};
    vendor_call<cl::object, unsigned, const void*> set_pointer{vendor, "clSetKernelArgSVMPointer"};
    vendor_call<cl::object, cl::object, unsigned, const std::size_t*, const std::size_t*,
                const std::size_t*, unsigned, const cl::object*, cl::object*>
        launch{vendor, "clEnqueueNDRangeKernel"};
    void* (*allocate)(cl::object, std::uint64_t, std::size_t, unsigned) =
        vendor.library.function<void*(cl::object, std::uint64_t, std::size_t, unsigned)>(
            "clSVMAlloc");
    void (*free)(cl::object, void*) = vendor.library.function<void(cl::object, void*)>("clSVMFree");

    std::vector<cl::object> devices;
};

}  // namespace sumac::detail
