#include <sumac/devices.hpp>

#include "bindings.hpp"
#include "gil.hpp"

namespace {

nanobind::dict usable_devices() {
    const auto backends = [] {
        const sumac::python::without_gil released;
        return sumac::list_backends();
    }();
    nanobind::dict devices;
    for (const auto& backend : backends) {
        for (const auto& [name, properties] : backend.devices) {
            devices[name.c_str()] = nanobind::make_tuple(
                properties.name.c_str(), properties.architecture.c_str(), properties.compute_units,
                properties.memory_bytes, properties.cache_bytes);
        }
    }
    return devices;
}

}  // namespace

NB_MODULE(_core, module) {
    nanobind::set_leak_warnings(false);  // other libraries keep objects alive until exit
    module.attr("__version__") = SUMAC_VERSION;
    module.def("devices", usable_devices);
    bind_matrix(module);
    bind_operand(module);
    bind_operator(module);
    bind_halo(module);
    bind_chain_steps(module);
    bind_chain_array(module);
    bind_bound_chain(module);
    bind_chain_operator(module);
    bind_emit(module);
}
