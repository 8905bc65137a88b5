#include "comm/operation.hpp"

#include "comm/mpi_calls.hpp"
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

int message::begin(const void* data, MPI_Request* request) const {
    const auto with = [&](auto* call) {
        return call(const_cast<void*>(data), count, type, peer, tag, comm, request);
    };
    switch (mode) {
        case message_mode::receive:
            return with(SUMAC_MPI_WIDEST(PMPI_Irecv));
        case message_mode::send:
            return with(SUMAC_MPI_WIDEST(PMPI_Isend));
        case message_mode::synchronous_send:
            return with(SUMAC_MPI_WIDEST(PMPI_Issend));
        case message_mode::buffered_send:
            return with(SUMAC_MPI_WIDEST(PMPI_Ibsend));
        case message_mode::ready_send:
            return with(SUMAC_MPI_WIDEST(PMPI_Irsend));
    }
    return MPI_ERR_INTERN;
}

message message::with_own_type() const {
    message copy = *this;
    if (count == 0) copy.type = MPI_BYTE;  // MPICH takes even a null type for no elements
    if (is_named(copy.type)) return copy;
    // MPI_Type_dup would run the callbacks of the type's attributes.
    check_mpi(PMPI_Type_contiguous(1, type, &copy.type), "MPI_Type_contiguous");
    copy.owned_type = owned(copy.type, PMPI_Type_free);
    check_mpi(PMPI_Type_commit(copy.owned_type.get()), "MPI_Type_commit");
    copy.type = *copy.owned_type;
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
    const auto begin = [m = content](MPI_Request* request) { return m.begin(m.buffer, request); };
    return {content.is_send() ? operation_kind::send : operation_kind::receive,
            (content.is_send() ? "the send to " : "the receive from ") +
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
    if (is_small && !is_packed && content.mode == message_mode::send && !result.peer_is_null) {
        result.begin_from = [m = content, offset = ranges[0].offset](const void* copy,
                                                                     MPI_Request* request) {
            return m.begin(static_cast<const char*>(copy) - offset, request);
        };
    }
    (content.is_send() ? result.outgoing : result.incoming) = std::move(runs);
    return result;
}

}  // namespace sumac::detail
