#include "backends/opencl/opencl_api.hpp"

#include <sumac/error.hpp>

#include <algorithm>
#include <map>

namespace sumac::detail {
namespace {

/// OpenCL has no call that explains a status.
const char* explain(int status) {
    const std::map<int, const char*> texts{{-2, "the device is not available"},
                                           {-3, "there is no compiler"},
                                           {cl::allocation_failure, "out of device memory"},
                                           {-5, "out of resources, or a kernel faulted"},
                                           {cl::out_of_host_memory, "out of host memory"},
                                           {-11, "the build failed"},
                                           {-14, "an earlier command failed"},
                                           {-30, "an invalid value"},
                                           {-36, "an invalid queue"},
                                           {-42, "an invalid binary"},
                                           {-50, "an invalid kernel argument"},
                                           {-52, "a kernel argument is missing"},
                                           {-54, "an invalid work-group size"},
                                           {-1001, "no platform is installed"}};
    const auto found = texts.find(status);
    return found == texts.end() ? "see the error codes in CL/cl.h" : found->second;
}

void raise(const char* call, int status) {
    const VendorError error(call, status, explain(status));
    if (status == cl::allocation_failure || status == cl::out_of_host_memory) {
        throw AllocationError(error.what());
    }
    throw VendorError(error);
}

}  // namespace

opencl_api::opencl_api() : vendor{{"the OpenCL loader", {"libOpenCL.so.1"}}, raise} {
    const vendor_call<unsigned, cl::object*, unsigned*> get_platforms(vendor, "clGetPlatformIDs");
    const vendor_call<cl::object, std::uint64_t, unsigned, cl::object*, unsigned*> get_devices(
        vendor, "clGetDeviceIDs");
    unsigned count = 0;
    get_platforms(0, nullptr, &count);
    std::vector<cl::object> platforms(count);
    get_platforms(count, platforms.data(), nullptr);
    for (cl::object platform : platforms) {
        // A platform with no device, and a device of OpenCL 1.2, answer with an error.
        if (get_devices.status(platform, cl::type_all, 0, nullptr, &count) != 0) continue;
        std::vector<cl::object> found(count);
        get_devices(platform, cl::type_all, count, found.data(), nullptr);
        for (cl::object device : found) {
            std::uint64_t svm = 0;
            get_device_info.status(device, cl::device_svm_capabilities, sizeof svm, &svm, nullptr);
            if (svm & cl::svm_coarse_buffer) devices.push_back(device);
        }
    }
    if (devices.empty()) throw std::runtime_error("no OpenCL device has shared virtual memory");
    std::stable_partition(devices.begin(), devices.end(), [&](cl::object device) {
        return device_value<std::uint64_t>(device, cl::device_type) & cl::type_gpu;
    });
}

std::string opencl_api::device_text(cl::object device, cl::name what) const {
    std::size_t size = 0;
    get_device_info(device, what, 0, nullptr, &size);
    std::vector<char> text(size + 1);
    get_device_info(device, what, size, text.data(), nullptr);
    return text.data();
}

}  // namespace sumac::detail
