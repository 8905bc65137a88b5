#include <sumac/sumac_mpi.h>
#include <sumac/halo.hpp>

#include "comm/mpi_error.hpp"
#include "core/c_communicator.hpp"

sumac_status sumac_communicator_create(MPI_Comm comm, sumac_communicator** communicator) {
    return sumac::detail::create_c_communicator([&] { return sumac::mpi_communicator(comm); },
                                                communicator);
}

sumac_status sumac_communicator_create_fortran(MPI_Fint comm, sumac_communicator** communicator) {
    const auto make = [&] {
        // Unless MPI runs it cannot convert a handle, and the next call says so.
        return sumac::mpi_communicator(sumac::detail::mpi_is_running() ? MPI_Comm_f2c(comm)
                                                                       : MPI_COMM_NULL);
    };
    return sumac::detail::create_c_communicator(make, communicator);
}
