// `sumac._mpi`: Sumac::mpi for Python. It is apart from `sumac._core`, which so needs no MPI.

#include <sumac/halo.hpp>

#include "comm/mpi_error.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

NB_MODULE(_mpi, module) {
    module.def("library", sumac::detail::mpi_library);
    module.def(
        "communicator", [](MPI_Fint comm) { return sumac::mpi_communicator(MPI_Comm_f2c(comm)); },
        nanobind::call_guard<nanobind::gil_scoped_release>());
}
