#include "emit/emit.hpp"

#include "bindings.hpp"
#include "matrix.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

namespace nb = nanobind;

// What sumac.gimmik is built on.
void bind_emit(nb::module_& module) {
    using namespace sumac::detail;
    using sumac::python::constant_matrix;

    nb::class_<emitted_launch>(module, "EmittedLaunch")
        .def_ro("block", &emitted_launch::block)
        .def_ro("width", &emitted_launch::width)
        .def_ro("shared_bytes", &emitted_launch::shared_bytes);

    nb::class_<emitted_kernel>(module, "EmittedKernel")
        .def_ro("source", &emitted_kernel::source)
        .def_ro("launch", &emitted_kernel::launch)
        .def_ro("table_bytes", &emitted_kernel::table_bytes)
        .def_prop_ro("name", [](const emitted_kernel& kernel) { return kernel.spec.to_string(); });

    const auto create = [](kernel_emitter* self, const constant_matrix& a, double beta,
                           precision type, const std::string& target,
                           const std::string& architecture, const std::string& name,
                           std::optional<std::array<std::size_t, 3>> fixed, std::size_t alignment) {
        emit_request request{a.values, beta, type, target, architecture, name};
        if (fixed) request.fixed = {(*fixed)[0], (*fixed)[1], (*fixed)[2]};
        request.alignment = alignment;
        new (self) kernel_emitter(std::move(request));
    };
    nb::class_<kernel_emitter>(module, "KernelEmitter")
        .def("__init__", create, nb::arg("a"), nb::arg("beta"), nb::arg("precision"),
             nb::arg("target"), nb::arg("architecture"), nb::arg("name"), nb::arg("fixed").none(),
             nb::arg("alignment"))
        .def("next", &kernel_emitter::next);
}
