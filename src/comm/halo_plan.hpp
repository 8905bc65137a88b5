#pragma once

#include "comm/operation.hpp"
#include "core/transport.hpp"

#include <optional>

namespace sumac::detail {

/// The messages of a halo, checked against those of the other ranks; or one reduction.
struct halo_plan {
    /// A part of `indices`.
    struct values {
        std::size_t first = 0, count = 0;
    };
    /// One operation in MPI. Short messages between the same two ranks share one.
    struct transfer {
        operation_kind kind;
        values sent, received;
        int rank = 0;
        int sequence = 0;  // the tag in MPI: its place among those between the same two ranks
        int first_tag = 0, last_tag = 0;  // the user's
    };

    /// Collective. Throws std::invalid_argument on all ranks if any has a mistake.
    halo_plan(MPI_Comm user_comm, std::string name, std::size_t bytes,
              const std::vector<listed_message>& sends,
              const std::vector<listed_message>& receives);
    /// Collective.
    halo_plan(MPI_Comm user_comm, std::string name, precision type, std::size_t count,
              reduction how);

    /// What moves a transfer's part of `packed`, which has a value for each index.
    operation operation_of(const transfer& part, char* packed, Gpu* gpu) const;

    std::shared_ptr<MPI_Comm> comm;
    std::string title;
    std::size_t value_bytes;
    std::optional<reduction> reduces;
    /// What is received comes first, in both.
    std::vector<transfer> transfers;
    std::vector<std::size_t> indices;
    std::size_t received_values = 0;
    std::size_t least_source_size = 0, least_target_size = 0;

private:
    /// Gives for each peer the tag and the length of each message in turn.
    rank_lists add(const std::vector<listed_message>& messages, operation_kind kind,
                   std::string& complaint);
};

}  // namespace sumac::detail
