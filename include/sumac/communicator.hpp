#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <utility>

namespace sumac {

class Executor;

namespace detail {
class Transport;

struct halo_operand {
    /// Null if the memory is known to suit, and to be in the order of the queue.
    const Executor* exec;
    const void* data;
    std::size_t size;
};
}  // namespace detail

/// Among the ranks of a map: the caller's own, but through a message. It lets one rank stand for
/// many in a measurement.
inline constexpr std::int32_t loopback_rank = std::numeric_limits<std::int32_t>::max();

/// The ranks that a chain spans: from `mpi_communicator` in <sumac/halo.hpp>, or else one rank.
class communicator {
public:
    communicator() = default;
    explicit communicator(std::shared_ptr<const detail::Transport> transport)
        : transport_(std::move(transport)) {}

    const std::shared_ptr<const detail::Transport>& get_transport() const noexcept {
        return transport_;
    }

private:
    std::shared_ptr<const detail::Transport> transport_;
};

}  // namespace sumac
