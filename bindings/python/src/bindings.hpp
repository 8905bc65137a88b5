#pragma once

#include <nanobind/nanobind.h>

// Each adds one file's part of `sumac._core`, which `_core.pyi` describes.
void bind_bound_chain(nanobind::module_& module);
void bind_chain_array(nanobind::module_& module);
void bind_chain_operator(nanobind::module_& module);
void bind_chain_steps(nanobind::module_& module);
void bind_emit(nanobind::module_& module);
void bind_halo(nanobind::module_& module);
void bind_matrix(nanobind::module_& module);
void bind_operand(nanobind::module_& module);
void bind_operator(nanobind::module_& module);

template <typename T>
nanobind::class_<T> unpicklable_class(nanobind::module_& module, const char* name) {
    return nanobind::class_<T>(module, name).def("__reduce__", [](nanobind::handle /*self*/) {
        throw nanobind::type_error(
            "this refers to a process's own memory, so it cannot be pickled; send the chain, and "
            "bind in each process");
    });
}

/// A class whose objects never change, so that copies of their owners share them.
template <typename T>
nanobind::class_<T> immutable_class(nanobind::module_& module, const char* name) {
    return unpicklable_class<T>(module, name)
        .def("__deepcopy__", [](nanobind::object self, nanobind::handle /*memo*/) { return self; });
}
