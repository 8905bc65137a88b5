#include "comm/halo_plan.hpp"

#include "comm/agreement.hpp"
#include "comm/mpi_error.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace sumac::detail {
namespace {

/// Up to this length, a message's own cost counts for more than an early start of its first part.
constexpr std::size_t most_joined_bytes = 64 << 10;

/// Empty if they are the same. Each has the tag and the length of its messages in turn, by tag.
std::string first_difference(int peer, const std::vector<long long>& expected,
                             const std::vector<long long>& sent) {
    const auto ends = std::mismatch(expected.begin(), expected.end(), sent.begin(), sent.end());
    if (ends.first == expected.end() && ends.second == sent.end()) return {};
    const std::size_t at = (ends.first - expected.begin()) / 2 * 2;
    const auto tag_in = [&](const std::vector<long long>& list) {
        return at < list.size() ? list[at] : std::numeric_limits<long long>::max();
    };
    const auto tag = std::min(tag_in(expected), tag_in(sent));
    const auto length_in = [&](const std::vector<long long>& list) {
        return tag_in(list) == tag ? std::to_string(list[at + 1]) + " bytes" : "nothing";
    };
    return "expects " + length_in(expected) + " from " +
           describe_peer(peer, static_cast<int>(tag)) + ", which sends " + length_in(sent);
}

/// MPI's own may drop a NaN, and on some ranks only.
template <typename T, reduction How>
MPI_Op extreme_operation() {
    static MPI_Op made = [] {
        // NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
        const auto combine = [](void* from, void* into, int* count, MPI_Datatype* /*type*/) {
            for (int i = 0; i < *count; ++i) {
                const T x = static_cast<T*>(from)[i];
                T& kept = static_cast<T*>(into)[i];
                if (std::isnan(x) || (How == reduction::min ? x < kept : x > kept)) kept = x;
            }
        };
        MPI_Op operation = MPI_OP_NULL;
        check_mpi(PMPI_Op_create(combine, /*commutes*/ 1, &operation), "MPI_Op_create");
        return operation;
    }();
    return made;
}

template <typename T>
operation reduction_operation(MPI_Comm comm, const char* from, char* into, int count,
                              reduction how) {
    MPI_Op combined = how == reduction::sum   ? MPI_SUM
                      : how == reduction::min ? extreme_operation<T, reduction::min>()
                                              : extreme_operation<T, reduction::max>();
    const auto begin = [=](MPI_Request* request) {
        return PMPI_Iallreduce(from, into, count, sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE, combined,
                               comm, request);
    };
    return {operation_kind::collective, {}, comm, begin};
}

}  // namespace

halo_plan::halo_plan(MPI_Comm user_comm, std::string name, std::size_t bytes,
                     const std::vector<listed_message>& sends,
                     const std::vector<listed_message>& receives)
    : comm(duplicate(user_comm, "a halo")), title(std::move(name)), value_bytes(bytes) {
    std::string complaint;
    auto expected = add(receives, operation_kind::receive, complaint);
    received_values = indices.size();
    auto offered = deliver_lists(*comm, add(sends, operation_kind::send, complaint));

    for (const auto& entry : expected) offered.try_emplace(entry.first);
    for (const auto& [peer, signature] : offered) {
        if (complaint.empty()) complaint = first_difference(peer, expected[peer], signature);
    }
    int rank = 0;
    check_mpi(PMPI_Comm_rank(*comm, &rank), "MPI_Comm_rank");
    agree_on(*comm,
             complaint.empty() ? "" : title + " of rank " + std::to_string(rank) + " " + complaint);
}

halo_plan::halo_plan(MPI_Comm user_comm, std::string name, precision type, std::size_t count,
                     reduction how)
    : comm(duplicate(user_comm, "a reduction")),
      title(std::move(name)),
      value_bytes(size_of(type)),
      reduces(how),
      transfers{{operation_kind::collective, {count, count}, {0, count}}},
      indices(2 * count),
      received_values(count),
      least_source_size(count),
      least_target_size(count) {
    for (std::size_t i = 0; i < count; ++i) indices[i] = indices[count + i] = i;
}

rank_lists halo_plan::add(const std::vector<listed_message>& messages, operation_kind kind,
                          std::string& complaint) {
    int size = 0;
    check_mpi(PMPI_Comm_size(*comm, &size), "MPI_Comm_size");
    std::vector<std::size_t> order(messages.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) {
        return std::pair(messages[a].rank, messages[a].tag) <
               std::pair(messages[b].rank, messages[b].tag);
    });
    const bool is_send = kind == operation_kind::send;
    const auto moved = is_send ? &transfer::sent : &transfer::received;
    std::size_t& least_size = is_send ? least_source_size : least_target_size;
    rank_lists signature;
    for (const auto i : order) {
        const auto& [rank, tag, list] = messages[i];
        if (rank == MPI_PROC_NULL) continue;
        if (rank < 0 || rank >= size) {
            complaint = "names " + describe_peer(rank, tag) + ", but the last rank is " +
                        std::to_string(size - 1);
            continue;
        }
        if (list.size() > std::numeric_limits<int>::max() / value_bytes)
            complaint = "has 2 GiB or more for " + describe_peer(rank, tag);
        auto& entries = signature[rank];
        if (entries.empty() ||
            ((transfers.back().*moved).count + list.size()) * value_bytes > most_joined_bytes) {
            const int sequence = entries.empty() ? 0 : transfers.back().sequence + 1;
            transfers.push_back({kind, {}, {}, rank, sequence, tag});
            (transfers.back().*moved).first = indices.size();
        }
        (transfers.back().*moved).count += list.size();
        transfers.back().last_tag = tag;
        entries.insert(entries.end(), {tag, static_cast<long long>(list.size() * value_bytes)});
        indices.insert(indices.end(), list.begin(), list.end());
        for (const auto index : list) least_size = std::max({least_size, index, index + 1});
    }
    return signature;
}

operation halo_plan::operation_of(const transfer& part, char* packed, Gpu* gpu) const {
    const bool is_send = part.kind == operation_kind::send;
    const auto [first, count] = is_send ? part.sent : part.received;
    operation task;
    if (reduces) {
        task = (value_bytes == 4
                    ? reduction_operation<float>
                    : reduction_operation<double>)(*comm, packed + part.sent.first * value_bytes,
                                                   packed + first * value_bytes,
                                                   static_cast<int>(count), *reduces);
        task.title = title;
        task.gpu = gpu;
    } else {
        task = direct_operation(
            {is_send ? message_mode::send : message_mode::receive, packed + first * value_bytes,
             static_cast<int>(count * value_bytes), MPI_BYTE, part.rank, part.sequence, *comm},
            gpu);
        task.title = title + (is_send ? "'s send to " : "'s receive from ") +
                     describe_peer(part.rank, part.first_tag);
        if (part.last_tag != part.first_tag) task.title += " to " + std::to_string(part.last_tag);
    }
    task.stays_failed = true;
    return task;
}

}  // namespace sumac::detail
