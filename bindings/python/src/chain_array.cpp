#include "chain_array.hpp"

#include "bindings.hpp"
#include "chain/chain_access.hpp"
#include "gil.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include <array>

namespace sumac::python {
namespace {

namespace nb = nanobind;

template <typename Value>
using plain_array = nb::ndarray<Value, nb::c_contig, nb::device::cpu>;

template <typename Value>
void copy_in(allocated_array& self, const plain_array<const Value>& plain) {
    const without_gil released;
    synchronize_all_streams(*self.exec);
    std::get<chain_array<Value>>(self.values).copy_from({plain.data(), plain.size()});
}

template <typename Value>
void copy_out(const allocated_array& self, const plain_array<Value>& plain) {
    const without_gil released;
    synchronize_all_streams(*self.exec);
    std::get<chain_array<Value>>(self.values).copy_to({plain.data(), plain.size()});
}

std::unique_ptr<allocated_array> preferred_on(const std::string& device, detail::precision real,
                                              const array_shape& shape, std::size_t elements) {
    const without_gil released;
    const placement place(device);
    const auto exec = place.executor_for(place.home());
    return detail::with_type(real, [&]<typename T>(T) {
        return std::make_unique<allocated_array>(
            detail::chain_access::preferred_array<T>(exec, shape, elements), exec, place.home());
    });
}

struct pinned_memory {
    std::shared_ptr<const Executor> exec;
    detail::owned_memory block;
};

/// None for a device that has no pinned memory.
nb::object pinned_for(const std::string& device, std::size_t bytes) {
    auto memory = std::make_unique<pinned_memory>();
    {
        const without_gil released;
        const placement place(device);
        memory->exec = place.executor_for(place.home());
        memory->block = detail::backend_of(*memory->exec).allocate_pinned(bytes);
    }
    void* const data = memory->block.get();
    if (data == nullptr) return nb::none();
    const nb::capsule owner(memory.release(), [](void* held) noexcept {
        const without_gil released;
        delete static_cast<pinned_memory*>(held);
    });
    return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(data, {bytes}, owner));
}

nb::tuple extents_of(const allocated_array& self) {
    return std::visit(
        [](const auto& values) {
            const auto [points, variables, components] = values.get_shape();
            return nb::make_tuple(values.get_elements(), components, variables, points);
        },
        self.values);
}

}  // namespace

allocated_array::~allocated_array() {
    const without_gil released;
    wait_for_all_streams(detail::backend_of(*exec));
}

const char* allocated_array::dtype_name() const {
    return std::array{"float32", "float64", "int32"}[values.index()];
}

}  // namespace sumac::python

void bind_chain_array(nanobind::module_& module) {
    using namespace sumac::python;
    const auto exactly = nb::arg().noconvert();
    module.def("pinned_bytes", pinned_for);
    unpicklable_class<allocated_array>(module, "ChainArray")
        .def_static("preferred", preferred_on)
        .def_prop_ro("extents", extents_of)
        .def_prop_ro("dtype", &allocated_array::dtype_name)
        .def_prop_ro("device",
                     [](const allocated_array& self) {
                         return sumac::detail::backend_of(*self.exec).name();
                     })
        .def("copy_from", copy_in<float>, exactly)
        .def("copy_from", copy_in<double>, exactly)
        .def("copy_from", copy_in<std::int32_t>, exactly)
        .def("copy_to", copy_out<float>, exactly)
        .def("copy_to", copy_out<double>, exactly)
        .def("copy_to", copy_out<std::int32_t>, exactly);
}
