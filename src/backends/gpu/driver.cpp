#include "backends/gpu/driver.hpp"

#include <sumac/error.hpp>

#include <fmt/format.h>

namespace sumac::detail {

Driver::Driver(shared_library library, spelling names)
    : vendor_{std::move(library), [this](const char* call, int status) {
                  const VendorError error(call, status, explain(status));
                  if (status == gpu_constant::out_of_memory) throw AllocationError(error.what());
                  throw VendorError(error);
              }} {
    const auto bind = [&](auto& call, const char* cuda, const char* hip) {
        call = {vendor_, names == spelling::cuda ? cuda : hip};
    };
    bind(allocate, "cuMemAlloc_v2", "hipMalloc");
    bind(free, "cuMemFree_v2", "hipFree");
    bind(allocate_async, "cuMemAllocAsync", "hipMallocAsync");
    bind(free_async, "cuMemFreeAsync", "hipFreeAsync");
    bind(allocate_managed, "cuMemAllocManaged", "hipMallocManaged");
    bind(allocate_pinned, "cuMemHostAlloc", "hipHostMalloc");
    bind(free_pinned, "cuMemFreeHost", "hipHostFree");
    bind(pin, "cuMemHostRegister_v2", "hipHostRegister");
    bind(address_on_device, "cuMemHostGetDevicePointer_v2", "hipHostGetDevicePointer");
    bind(set_bytes, "cuMemsetD8Async", "hipMemsetD8Async");
    bind(synchronize_device, "cuCtxSynchronize", "hipDeviceSynchronize");
    bind(create_stream, "cuStreamCreate", "hipStreamCreateWithFlags");
    bind(destroy_stream, "cuStreamDestroy_v2", "hipStreamDestroy");
    bind(synchronize_stream, "cuStreamSynchronize", "hipStreamSynchronize");
    bind(wait_for_event, "cuStreamWaitEvent", "hipStreamWaitEvent");
    bind(get_capture_status, "cuStreamIsCapturing", "hipStreamIsCapturing");
    bind(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode",
         "hipThreadExchangeStreamCaptureMode");
    bind(create_event, "cuEventCreate", "hipEventCreateWithFlags");
    bind(destroy_event, "cuEventDestroy_v2", "hipEventDestroy");
    bind(record_event, "cuEventRecord", "hipEventRecord");
    bind(query_event, "cuEventQuery", "hipEventQuery");
    bind(synchronize_event, "cuEventSynchronize", "hipEventSynchronize");
    bind(elapsed_milliseconds, "cuEventElapsedTime", "hipEventElapsedTime");
    bind(load_module, "cuModuleLoadData", "hipModuleLoadData");
    bind(unload_module, "cuModuleUnload", "hipModuleUnload");
    bind(get_function, "cuModuleGetFunction", "hipModuleGetFunction");
    bind(get_function_attribute, "cuFuncGetAttribute", "hipFuncGetAttribute");
    bind(resident_blocks, "cuOccupancyMaxActiveBlocksPerMultiprocessor",
         "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
    bind(launch, "cuLaunchKernel", "hipModuleLaunchKernel");
    bind(get_attribute_, "cuDeviceGetAttribute", "hipDeviceGetAttribute");
}

void Driver::require_device(int device) const {
    fork_watch_.refuse_child(name());
    if (device < 0 || device >= device_count_) {
        throw std::invalid_argument(fmt::format("there is no device {0}:{1}; the last is {0}:{2}",
                                                name(), device, device_count_ - 1));
    }
}

handle load_for_good(const Driver& driver, int device, const kernel_source& source) {
    const auto binary = driver.toolchain_for(device).binary(source);
    const device_scope scope(driver, device);
    handle module = nullptr;
    driver.load_module(&module, binary.data());
    return module;
}

template <typename Vendor>
const Driver& driver_for_device(int device) {
    try {
        const Driver& driver = driver_of(Vendor{});
        driver.require_device(device);
        return driver;
    } catch (const std::runtime_error& error) {
        const auto* name = std::is_same_v<Vendor, vendor::cuda> ? "cuda" : "hip";
        throw std::invalid_argument(
            fmt::format("there is no device {}:{}: {}", name, device, error.what()));
    }
}

template const Driver& driver_for_device<vendor::cuda>(int);
template const Driver& driver_for_device<vendor::hip>(int);

}  // namespace sumac::detail
