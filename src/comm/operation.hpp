#pragma once

#include <mpi.h>

#include "comm/gpu.hpp"
#include "comm/layout.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace sumac::detail {

enum class operation_kind { send, receive, collective };

/// What each start of a request does.
struct operation {
    operation_kind kind;
    /// For reports: "the receive from rank 1 with tag 7".
    std::string title;
    MPI_Comm comm;
    /// Hands it to MPI.
    std::function<int(MPI_Request*)> begin;
    /// Whose kernels may start it.
    Gpu* gpu = nullptr;
    bool peer_is_null = false;
    /// Whether kernels' starts after a failure fail at once, and not each at the time limit.
    bool stays_failed = false;

    /// What MPI uses in place of buffers that it cannot reach; null if there are none.
    std::shared_ptr<const pinned_block> stage;
    /// What goes to the stage before a start, and comes from it afterwards.
    std::vector<kt::run> outgoing, incoming;
    bool runs_are_on_host = false;
    /// For a small send that may be buffered: begins it from a copy of the stage.
    std::function<int(const void*, MPI_Request*)> begin_from;
};

enum class message_mode { receive, send, synchronous_send, buffered_send, ready_send };

/// The arguments of a send or a receive.
struct message {
    message_mode mode;
    const void* buffer;
    MPI_Count count;
    MPI_Datatype type;
    int peer;
    int tag;
    MPI_Comm comm;
    std::shared_ptr<MPI_Datatype> owned_type;
    std::shared_ptr<MPI_Request> comm_holder;

    bool is_send() const { return mode != message_mode::receive; }
    /// Hands it to MPI, with `data` in place of the buffer.
    int begin(const void* data, MPI_Request* request) const;

    /// Takes a copy of a derived type, which the caller is free to release.
    message with_own_type() const;
    /// The caller is free to release the communicator too. MPI keeps one that a request refers to,
    /// so this makes a request, as the user has done for a persistent operation.
    message with_held_comm() const;
};

/// "rank 1 with tag 7", as far as those are fixed.
std::string describe_peer(int peer, int tag);

/// An operation that gives the buffer to MPI as it is.
operation direct_operation(const message& content, Gpu* gpu);

/// An operation for the GPU that holds the buffer, with a stage if it needs one. Host memory goes
/// with `fallback`.
operation message_operation(const message& content, const std::function<Gpu*()>& fallback);

/// The offset at or after `from` at which staged bytes are aligned like those at `data`.
std::size_t aligned_like(const void* data, std::size_t from);

}  // namespace sumac::detail
