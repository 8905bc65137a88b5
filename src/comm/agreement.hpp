#pragma once

#include <mpi.h>

#include "core/transport.hpp"

// The collective calls with which ranks set up their exchanges.
namespace sumac::detail {

/// Throws std::invalid_argument, with `user` in it, for a null one and for an intercommunicator.
std::shared_ptr<MPI_Comm> duplicate(MPI_Comm comm, const std::string& user);

/// As `Transport::deliver`, but before the next the ranks must meet in another collective call.
rank_lists deliver_lists(MPI_Comm comm, const rank_lists& sent);

/// As `Transport::agree`.
void agree_on(MPI_Comm comm, std::string complaint);

}  // namespace sumac::detail
