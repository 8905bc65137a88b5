#include <sumac/devices.hpp>

#include "commands.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace sumac::app {
namespace {

void print_json(const std::vector<backend_info>& backends) {
    using json = nlohmann::ordered_json;
    json devices = json::array();
    json unavailable = json::array();
    for (const auto& backend : backends) {
        for (const auto& [name, properties] : backend.devices) {
            devices.push_back({{"device", name},
                               {"backend", backend.name},
                               {"name", properties.name},
                               {"architecture", properties.architecture},
                               {"compute_units", properties.compute_units},
                               {"memory_bytes", properties.memory_bytes},
                               {"cache_bytes", properties.cache_bytes}});
        }
        if (!backend.reason.empty()) {
            unavailable.push_back({{"backend", backend.name}, {"reason", backend.reason}});
        }
    }
    const json all{{"devices", devices}, {"unavailable", unavailable}};
    fmt::print("{}\n", all.dump(2, ' ', false, json::error_handler_t::replace));
}

}  // namespace

void list_devices(bool as_json) {
    const auto backends = list_backends();
    if (as_json) return print_json(backends);
    for (const auto& backend : backends) {
        for (const auto& [name, properties] : backend.devices) {
            fmt::print("{:<10} {}, {}, {} units, {:.1f} GiB\n", name, properties.name,
                       properties.architecture, properties.compute_units,
                       static_cast<double>(properties.memory_bytes) / (1 << 30));
        }
        if (!backend.reason.empty())
            fmt::print("{:<10} not usable: {}\n", backend.name, backend.reason);
    }
}

}  // namespace sumac::app
