/* The part of the C interface that needs MPI. Link Sumac::mpi for it. */
#ifndef SUMAC_SUMAC_MPI_H
#define SUMAC_SUMAC_MPI_H

#include <mpi.h>
#include <sumac/sumac.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Collective over `comm`, of which it keeps a duplicate. */
sumac_status sumac_communicator_create(MPI_Comm comm, sumac_communicator** communicator);

/** The same for a handle of Fortran's. */
sumac_status sumac_communicator_create_fortran(MPI_Fint comm, sumac_communicator** communicator);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
