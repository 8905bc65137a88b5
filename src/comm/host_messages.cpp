// A kernel may have ended before MPI has its starts, and its small sends are even complete by then.
// So the host's own sends, receives and probes first hand over any that are waiting, and messages
// match in the program's order.

#include "comm/progress.hpp"

#define ARGUMENTS buffer, count, type, peer, tag
#define PARAMETERS void *buffer, int count, MPI_Datatype type, int peer, int tag

#define AFTER_KERNELS(name, parameters, arguments)   \
    extern "C" SUMAC_API int MPI_##name parameters { \
        sumac::detail::Progress::flush_kernels();    \
        return PMPI_##name arguments;                \
    }

#define SEND_MODE(blocking, immediate)                                                \
    AFTER_KERNELS(blocking, (const PARAMETERS, MPI_Comm comm), (ARGUMENTS, comm))     \
    AFTER_KERNELS(immediate, (const PARAMETERS, MPI_Comm comm, MPI_Request* request), \
                  (ARGUMENTS, comm, request))

SEND_MODE(Send, Isend)
SEND_MODE(Bsend, Ibsend)
SEND_MODE(Rsend, Irsend)
SEND_MODE(Ssend, Issend)

AFTER_KERNELS(Sendrecv,
              (const PARAMETERS, void* in, int in_count, MPI_Datatype in_type, int source,
               int in_tag, MPI_Comm comm, MPI_Status* status),
              (ARGUMENTS, in, in_count, in_type, source, in_tag, comm, status))
AFTER_KERNELS(Sendrecv_replace,
              (PARAMETERS, int source, int in_tag, MPI_Comm comm, MPI_Status* status),
              (ARGUMENTS, source, in_tag, comm, status))

#if MPI_VERSION >= 4
AFTER_KERNELS(Isendrecv,
              (const PARAMETERS, void* in, int in_count, MPI_Datatype in_type, int source,
               int in_tag, MPI_Comm comm, MPI_Request* request),
              (ARGUMENTS, in, in_count, in_type, source, in_tag, comm, request))
AFTER_KERNELS(Isendrecv_replace,
              (PARAMETERS, int source, int in_tag, MPI_Comm comm, MPI_Request* request),
              (ARGUMENTS, source, in_tag, comm, request))
#endif

AFTER_KERNELS(Recv, (PARAMETERS, MPI_Comm comm, MPI_Status* status), (ARGUMENTS, comm, status))
AFTER_KERNELS(Irecv, (PARAMETERS, MPI_Comm comm, MPI_Request* request), (ARGUMENTS, comm, request))

AFTER_KERNELS(Probe, (int peer, int tag, MPI_Comm comm, MPI_Status* status),
              (peer, tag, comm, status))
AFTER_KERNELS(Iprobe, (int peer, int tag, MPI_Comm comm, int* flag, MPI_Status* status),
              (peer, tag, comm, flag, status))
AFTER_KERNELS(Mprobe, (int peer, int tag, MPI_Comm comm, MPI_Message* found, MPI_Status* status),
              (peer, tag, comm, found, status))
AFTER_KERNELS(Improbe,
              (int peer, int tag, MPI_Comm comm, int* flag, MPI_Message* found, MPI_Status* status),
              (peer, tag, comm, flag, found, status))
