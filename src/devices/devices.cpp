#include <sumac/devices.hpp>
#include <sumac/gpu_executor.hpp>
#include <sumac/host_executor.hpp>
#include <sumac/opencl_executor.hpp>

#include "backends/gpu/driver.hpp"
#include "backends/opencl/opencl_api.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace sumac {
namespace {

struct backend_entry {
    std::string_view name;
    /// Whether its devices have numbers.
    bool numbered;
    /// Throws, with the reason, if there is no usable device.
    int (*count)();
    std::shared_ptr<Executor> (*create)(int device);
};

template <typename Vendor>
int usable_gpus() {
    const auto& driver = detail::driver_of(Vendor{});
    driver.compiler();
    return driver.device_count();
}

template <typename Device>
std::shared_ptr<Executor> create_device(int device) {
    return Device::create(device, OmpExecutor::create());
}

template <typename Host>
std::shared_ptr<Executor> create_host(int /*device*/) {
    return Host::create();
}

constexpr int one() { return 1; }

/// "auto" takes the first that has a device.
constexpr std::array<backend_entry, 5> backends{{
    {"cuda", true, usable_gpus<vendor::cuda>, create_device<CudaExecutor>},
    {"hip", true, usable_gpus<vendor::hip>, create_device<HipExecutor>},
    {"omp", false, one, create_host<OmpExecutor>},
    {"opencl", true,
     [] { return static_cast<int>(detail::loaded<detail::opencl_api>().devices.size()); },
     create_device<OpenclExecutor>},
    {"reference", false, one, create_host<ReferenceExecutor>},
}};

std::shared_ptr<Executor> best_executor() {
    for (const auto& backend : backends) {
        try {
            backend.count();
        } catch (const std::runtime_error&) {
            continue;
        }
        return backend.create(0);
    }
    return nullptr;  // "omp" always has a device
}

}  // namespace

std::vector<backend_info> list_backends() {
    std::vector<backend_info> list;
    for (const auto& backend : backends) {
        auto& info = list.emplace_back(backend_info{std::string(backend.name), {}, {}});
        try {
            for (int device = 0, count = backend.count(); device < count; ++device) {
                const auto name =
                    backend.numbered ? fmt::format("{}:{}", backend.name, device) : info.name;
                info.devices.push_back({name, backend.create(device)->get_properties()});
            }
        } catch (const std::exception& error) {
            info.reason = error.what();
        }
    }
    return list;
}

std::shared_ptr<Executor> make_executor(std::string_view name) {
    if (name == "auto") return best_executor();
    const auto colon = name.find(':');
    for (const auto& backend : backends) {
        if (backend.name != name.substr(0, colon)) continue;
        if (colon == std::string_view::npos) return backend.create(0);
        int device = 0;
        const char* last = name.data() + name.size();
        const auto [end, error] = std::from_chars(name.data() + colon + 1, last, device);
        if (backend.numbered && error == std::errc() && end == last) return backend.create(device);
    }
    throw std::invalid_argument(fmt::format(
        "there is no device '{}'; use auto, reference, omp, cuda[:N], hip[:N] or opencl[:N]",
        name));
}

}  // namespace sumac
