#include "comm/agreement.hpp"

#include "comm/mpi_error.hpp"
#include "comm/mpi_handle.hpp"

#include <sched.h>

namespace sumac::detail {

std::shared_ptr<MPI_Comm> duplicate(MPI_Comm comm, const std::string& user) {
    if (comm == MPI_COMM_NULL) throw std::invalid_argument(user + " was given a null communicator");
    int is_inter = 0;
    check_mpi(PMPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
    if (is_inter) throw std::invalid_argument(user + " cannot use an intercommunicator");
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(PMPI_Comm_dup(comm, &copy), "MPI_Comm_dup");
    return owned(copy, PMPI_Comm_free);
}

// A rank need not know who sends to it, or one that the other side forgot would hang: all probe
// until everyone's synchronous sends have been matched.
rank_lists deliver_lists(MPI_Comm comm, const rank_lists& sent) {
    std::vector<MPI_Request> sends;
    for (const auto& [rank, list] : sent) {
        check_mpi(PMPI_Issend(list.data(), static_cast<int>(list.size()), MPI_LONG_LONG, rank, 0,
                              comm, &sends.emplace_back()),
                  "MPI_Issend");
    }
    rank_lists offered;
    MPI_Request barrier = MPI_REQUEST_NULL;
    for (int all_matched = 0, done = 0; !done; sched_yield()) {
        int arrived = 0, count = 0;
        MPI_Status status;
        check_mpi(PMPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &arrived, &status), "MPI_Iprobe");
        if (arrived) {
            check_mpi(PMPI_Get_count(&status, MPI_LONG_LONG, &count), "MPI_Get_count");
            auto& list = offered[status.MPI_SOURCE] = std::vector<long long>(count);
            check_mpi(PMPI_Recv(list.data(), count, MPI_LONG_LONG, status.MPI_SOURCE, 0, comm,
                                MPI_STATUS_IGNORE),
                      "MPI_Recv");
        } else if (all_matched) {
            check_mpi(PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE), "MPI_Test");
        } else {
            check_mpi(PMPI_Testall(static_cast<int>(sends.size()), sends.data(), &all_matched,
                                   MPI_STATUSES_IGNORE),
                      "MPI_Testall");
            if (all_matched) check_mpi(PMPI_Ibarrier(comm, &barrier), "MPI_Ibarrier");
        }
    }
    return offered;
}

void agree_on(MPI_Comm comm, std::string complaint) {
    int rank = 0, size = 0;
    check_mpi(PMPI_Comm_rank(comm, &rank), "MPI_Comm_rank");
    check_mpi(PMPI_Comm_size(comm, &size), "MPI_Comm_size");
    int first = complaint.empty() ? size : rank;
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm), "MPI_Allreduce");
    if (first == size) return;
    constexpr int longest = 1000;
    complaint.resize(longest);
    check_mpi(PMPI_Bcast(complaint.data(), longest, MPI_CHAR, first, comm), "MPI_Bcast");
    throw std::invalid_argument(complaint.c_str());
}

}  // namespace sumac::detail
