#include "comm/operation.hpp"

#include "comm/mpi_error.hpp"
#include "comm/mpi_handle.hpp"

#include <cstdint>
#include <cstdlib>
#include <limits>

namespace sumac::detail {
namespace {

bool fits_packet(const message& content) {
    const auto span = static_cast<MPI_Aint>(span_of(content.type).bytes);
    const MPI_Aint gaps = std::abs((content.count - 1) * extent_of(content.type));
    return content.count > 0 && span + gaps <= kt::payload_bytes;
}

}  // namespace

message message::with_own_type() const {
    int integers = 0, addresses = 0, types = 0, combiner = 0;
    check_mpi(PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner),
              "MPI_Type_get_envelope");
    message copy = *this;
    if (combiner == MPI_COMBINER_NAMED) return copy;
    check_mpi(PMPI_Type_dup(type, &copy.type), "MPI_Type_dup");
    copy.owned_type = owned(copy.type, PMPI_Type_free);
    return copy;
}

message message::with_held_comm() const {
    message copy = *this;
    copy.comm_holder = unused_request(comm);
    return copy;
}

std::string describe_peer(int peer, int tag) {
    return (peer == MPI_ANY_SOURCE ? "any rank" : "rank " + std::to_string(peer)) + " with " +
           (tag == MPI_ANY_TAG ? "any tag" : "tag " + std::to_string(tag));
}

std::size_t aligned_like(const void* data, std::size_t from) {
    return from + (reinterpret_cast<std::uintptr_t>(data) - from) % 16;
}

// Each start is a non-blocking call, which leaves the user's persistent request alone. Open MPI
// frees a request that fails, and that must not be the user's.
operation direct_operation(const message& content, Gpu* gpu) {
    const auto begin = [m = content](MPI_Request* request) {
        if (m.send) return m.send(m.buffer, m.count, m.type, m.peer, m.tag, m.comm, request);
        return PMPI_Irecv(const_cast<void*>(m.buffer), m.count, m.type, m.peer, m.tag, m.comm,
                          request);
    };
    return {content.send ? operation_kind::send : operation_kind::receive,
            (content.send ? "the send to " : "the receive from ") +
                describe_peer(content.peer, content.tag),
            content.comm,
            begin,
            gpu,
            content.peer == MPI_PROC_NULL};
}

operation message_operation(const message& content, const std::function<Gpu*()>& fallback) {
    auto* buffer = static_cast<char*>(const_cast<void*>(content.buffer));
    char* const lowest = buffer + span_of(content.type).offset;
    const memory_place place = Gpu::locate(lowest);
    Gpu* const gpu = place.gpu ? place.gpu : fallback();
    // A packet beats the fence that direct access needs, and the copies of an MPI that is aware.
    const bool is_small = gpu && fits_packet(content) && (place.gpu || gpu->reaches(lowest));
    if (!is_small && !place.needs_stage()) return direct_operation(content, gpu);

    const auto ranges = layout_of({{0, content.count, content.type}});
    if (ranges.empty()) return direct_operation(content, gpu);
    const std::size_t first = aligned_like(buffer + ranges[0].offset, 0);
    std::size_t end = first;
    std::vector<kt::run> runs;
    for (const auto& range : ranges) {
        runs.push_back({buffer + range.offset, end, range.bytes});
        end += range.bytes;
    }
    const bool is_packed = runs.size() > 1;
    if (is_packed && end - first > std::numeric_limits<int>::max()) {
        throw mpi_error(MPI_ERR_COUNT, "a message with gaps in device memory must be under 2 GiB");
    }

    const auto stage = gpu->allocate(end);
    message staged = content;
    staged.buffer = stage->host + first - (is_packed ? 0 : ranges[0].offset);
    if (is_packed) staged.type = MPI_PACKED, staged.count = static_cast<int>(end - first);
    operation result = direct_operation(staged, gpu);
    result.stage = stage;
    result.runs_are_on_host = !place.gpu;
    if (is_small && !is_packed && content.send == PMPI_Isend && !result.peer_is_null) {
        result.begin_from = [m = content, offset = ranges[0].offset](const void* copy,
                                                                     MPI_Request* request) {
            return m.send(static_cast<const char*>(copy) - offset, m.count, m.type, m.peer, m.tag,
                          m.comm, request);
        };
    }
    (content.send ? result.outgoing : result.incoming) = std::move(runs);
    return result;
}

}  // namespace sumac::detail
