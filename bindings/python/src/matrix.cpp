#include "matrix.hpp"

#include "bindings.hpp"
#include "gil.hpp"
#include "io/matrix_file.hpp"
#include "plan/analysis.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include <stdexcept>

namespace sumac::python {
namespace {

namespace nb = nanobind;
using detail::precision;

template <typename T>
using entry_list = nb::ndarray<const T, nb::ndim<1>, nb::device::cpu>;

/// Sums before it rounds, since repeated entries may cancel.
constant_matrix rounded_to(const sparse_matrix<double>& a, precision type) {
    auto summed = detail::to_csr(a);
    return {type == precision::f32 ? detail::to_csr(entries_of<float>(summed)) : std::move(summed),
            type};
}

constant_matrix from_entries(std::size_t rows, std::size_t cols, const entry_list<std::int64_t>& i,
                             const entry_list<std::int64_t>& j, const entry_list<double>& values,
                             precision type) {
    sparse_matrix<double> a{rows, cols, {}};
    a.entries.reserve(values.size());
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
        a.entries.push_back({std::size_t(i(entry)), std::size_t(j(entry)), values(entry)});
    }
    return rounded_to(a, type);
}

constant_matrix from_file(const nb::bytes& path, std::optional<precision> type) try {
    const std::filesystem::path file = path.c_str();
    const without_gil released;
    if (!type) {
        const auto stored = detail::read_stored_operator(file);
        return rounded_to(stored.matrix, stored.type);
    }
    return detail::with_type(*type, [&]<typename T>(T) {
        return constant_matrix{detail::to_csr(read_operator<T>(file)), *type};
    });
} catch (const std::runtime_error& error) {
    // The message has the file's name, which need not be UTF-8.
    if (const auto message = nb::steal(PyUnicode_DecodeFSDefault(error.what()))) {
        PyErr_SetObject(PyExc_ValueError, message.ptr());
    }
    throw nb::python_error();
}

/// The rows' starts, the columns and the values, as int64, int64 and float64.
nb::tuple compressed_rows(const constant_matrix& a) {
    const auto bytes_as = []<typename T>(T, const auto& list) {
        const std::vector<T> values(list.begin(), list.end());
        return nb::bytes(values.data(), values.size() * sizeof(T));
    };
    return nb::make_tuple(bytes_as(std::int64_t{}, a.values.starts),
                          bytes_as(std::int64_t{}, a.values.columns),
                          bytes_as(double{}, a.values.values));
}

/// `detail::standard_floats` for a `with` statement, so that it covers NumPy's conversions too.
struct standard_floats_block {
    std::optional<detail::standard_floats> mode;
};

}  // namespace
}  // namespace sumac::python

void bind_matrix(nanobind::module_& module) {
    using namespace sumac::python;
    nb::enum_<precision>(module, "Precision")
        .value("float32", precision::f32)
        .value("float64", precision::f64);
    nb::class_<standard_floats_block>(module, "StandardFloats")
        .def(nb::init<>())
        .def("__enter__", [](standard_floats_block& self) { self.mode.emplace(); })
        .def("__exit__", [](standard_floats_block& self, const nb::args&) { self.mode.reset(); });
    immutable_class<constant_matrix>(module, "Matrix")
        .def_static("from_entries", from_entries)
        .def_static("from_file", from_file, nb::arg(), nb::arg().none())
        .def_static("require_within_limits", sumac::detail::require_within_limits)
        .def("compressed_rows", compressed_rows)
        .def_ro("precision", &constant_matrix::type)
        .def_prop_ro("nnz", [](const constant_matrix& a) { return a.values.nnz(); })
        .def_prop_ro("shape", [](const constant_matrix& a) {
            return nb::make_tuple(a.values.rows, a.values.cols);
        });
}
