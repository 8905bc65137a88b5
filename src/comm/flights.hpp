#pragma once

#include "comm/request.hpp"

#include <chrono>
#include <memory>
#include <vector>

namespace sumac::detail {

/// The operations that MPI has, from their start until it lets go of them. For one thread at a
/// time.
class Flights {
public:
    using clock = std::chrono::steady_clock;

    /// With no time limit, what is pending for this long is only reported.
    static constexpr int warning_seconds = 60;

    struct leftovers {
        bool any = false;
        bool are_with_mpi = false;  // sends and collectives cannot be taken back
    };

    /// Hands MPI a start by a kernel, or by the host if the stamp is 0.
    void begin(const std::shared_ptr<Request>& request, kt::u32 stamp, kt::u64 small_message);
    /// Answers what MPI has completed, and returns whether there was any.
    bool test();
    /// Reports what is late, and fails it if there is a limit: 0 is none.
    void check_time_limit(clock::time_point now, double limit);
    /// Reports and fails the request, if it is pending.
    void abandon(const Request& request);
    /// Reports and fails all that is pending, and makes no MPI call after that.
    leftovers close(double time_limit);

    bool is_closed() const { return is_closed_; }
    /// Whether its last start has no answer yet.
    bool is_pending(const Request& request) const { return find(request) < flights_.size(); }
    /// A CPU thread that waits does its own polling.
    bool need_polling() const;

private:
    struct flight {
        std::shared_ptr<Request> request;
        clock::time_point start;
        bool by_kernel;
        /// The message of a send that the kernel took as complete. Its request is free again.
        std::unique_ptr<kt::u64> buffered;
        bool is_reported = false;
        bool is_given_up = false;
    };

    std::size_t find(const Request& request) const;
    void land(std::size_t which, MPI_Status status, int error);
    void give_up(std::size_t which);
    void forget_landed();

    bool is_closed_ = false;
    /// What MPI may still read after `close`.
    std::vector<flight> left_with_mpi_;

    // Four arrays with an entry for each flight, as MPI_Testsome wants them.
    std::vector<flight> flights_;
    std::vector<MPI_Request> handles_;
    std::vector<int> landed_;
    std::vector<MPI_Status> statuses_;
};

}  // namespace sumac::detail
