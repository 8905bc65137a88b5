#include <sumac/chain_steps.hpp>

#include "bindings.hpp"
#include "matrix.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace sumac::python {
namespace {

namespace nb = nanobind;

/// A method of `chain` that gives Python nothing back.
template <typename T, typename... Arguments>
auto adding(chain<T>& (chain<T>::*method)(Arguments...)) {
    return [method](chain<T>& self, Arguments... arguments) { (self.*method)(arguments...); };
}

template <typename T>
void add_chain_class(nb::module_& module, const char* class_name) {
    using steps = chain<T>;
    using text = const std::string&;
    const auto constant =
        [](steps& self, text name,
           const nb::ndarray<const T, nb::ndim<3>, nb::c_contig, nb::device::cpu>& values) {
            self.constant(name, {values.shape(2), values.shape(1), values.shape(0)},
                          std::span(values.data(), values.size()));
        };
    const auto product = [](steps& self, text output,
                            const std::vector<std::pair<constant_matrix, std::string>>& given,
                            T beta) {
        std::vector<typename steps::term> terms;
        terms.reserve(given.size());
        for (const auto& [matrix, input] : given)
            terms.push_back({entries_of<T>(matrix.values), input});
        self.product(output, terms, beta);
    };
    const auto table_product = [](steps& self, text output,
                                  const std::vector<constant_matrix>& given, text selector,
                                  text input, T beta) {
        std::vector<sparse_matrix<T>> table;
        table.reserve(given.size());
        for (const auto& matrix : given) table.push_back(entries_of<T>(matrix.values));
        self.table_product(output, table, selector, input, beta);
    };
    unpicklable_class<steps>(module, class_name)
        .def(nb::init<array_layout, std::size_t>())
        .def("copy", [](const steps& self) { return self; })
        .def("set", adding(&steps::set))
        .def("array", adding(&steps::array))
        .def("temporary", adding(&steps::temporary))
        .def("gathered", adding(&steps::gathered))
        .def("constant", constant)
        .def("scalar", adding(&steps::scalar))
        .def("map",
             [](steps& self, text name, bool whole_elements, bool partial, bool halo) {
                 self.map(name, {whole_elements, partial, halo});
             })
        .def("library", adding(&steps::library))
        .def("product", product)
        .def("element_product", adding(&steps::element_product))
        .def("table_product", table_product)
        .def("pointwise", adding(&steps::pointwise))
        .def("elementwise", adding(&steps::elementwise))
        .def("gather", adding(&steps::gather))
        .def("scatter", adding(&steps::scatter))
        .def("scatter_add", adding(&steps::scatter_add))
        .def("reduce", adding(&steps::reduce))
        .def("all_reduce", adding(&steps::all_reduce))
        .def("effects_of", &steps::effects_of);
}

}  // namespace
}  // namespace sumac::python

void bind_chain_steps(nanobind::module_& module) {
    using namespace sumac;
    namespace nb = nanobind;
    nb::enum_<array_layout>(module, "Layout")
        .value("strided", array_layout::strided)
        .value("element_major", array_layout::element_major)
        .value("preferred", array_layout::preferred);
    nb::enum_<reduction>(module, "Reduction")
        .value("sum", reduction::sum)
        .value("min", reduction::min)
        .value("max", reduction::max);
    nb::class_<array_shape>(module, "ArrayShape")
        .def(nb::init<std::size_t, std::size_t, std::size_t>())
        .def("__reduce__", [](const array_shape& self) {
            return nb::make_tuple(nb::type<array_shape>(),
                                  nb::make_tuple(self.points, self.variables, self.components));
        });
    nb::class_<array_options>(module, "ArrayOptions")
        .def(nb::init<std::string, std::optional<array_layout>, bool>(), nb::arg(),
             nb::arg().none(), nb::arg())
        .def("__reduce__", [](const array_options& self) {
            return nb::make_tuple(nb::type<array_options>(),
                                  nb::make_tuple(self.set, self.layout, self.integers));
        });
    nb::class_<step_effect>(module, "StepEffect")
        .def_ro("array", &step_effect::array)
        .def_ro("inputs", &step_effect::inputs)
        .def_ro("copy_of", &step_effect::copy_of);
    python::add_chain_class<float>(module, "Chain32");
    python::add_chain_class<double>(module, "Chain64");
}
