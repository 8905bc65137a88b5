#pragma once

#include "comm/flights.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace sumac::detail {

/// Knows all device requests, and takes their starts to `Flights`: on a thread of its own
/// (progress_thread.cpp), and on any CPU thread that starts or tests. Nothing here calls a GPU's
/// driver, which might wait for the very kernel that is waiting for a reply.
class Progress {
public:
    /// Starts the thread on first use. Throws mpi_error if MPI cannot serve it.
    static Progress& instance();

    /// Reports and fails what is in flight, and makes no MPI call after that.
    static Flights::leftovers finalize();

    /// Hands MPI the starts that kernels have made so far, so that the host's next cannot overtake.
    static void flush_kernels() noexcept;

    /// Gives the request its handle, unless it has one.
    void add(const std::shared_ptr<Request>& request);
    /// Takes the kernels' starts so far. Returns null if the request was removed.
    std::shared_ptr<Request> find(const kt::drequest& handle);
    /// As `find`, and takes MPI's completions too.
    std::shared_ptr<Request> advance(const kt::drequest& handle = {});
    /// Both throw mpi_error if the request is in flight.
    void require_idle(const kt::drequest& handle);
    void remove(const kt::drequest& handle);
    /// Removes it, and fails it if it is in flight. Returns whether MPI has let go of its buffer.
    bool abandon(const Request& request);

    /// For a CPU thread.
    void start(const std::shared_ptr<Request>& request, int parts = 1);
    kt::verdict test(const kt::drequest& handle, bool finishes, MPI_Status* status);
    void wait(const kt::drequest& handle);
    /// Keeps the thread awake until the kernel that `launch` queues has started each of these,
    /// which it adds first. If that throws, so does this, with the name of the first.
    void expect(const std::vector<std::shared_ptr<Request>>& requests,
                const std::function<void()>& launch);
    void set_time_limit(double seconds) { time_limit_ = seconds; }

private:
    /// A list that only grows, and can be read without the lock.
    struct ring {
        Gpu* gpu;
        const ring* next;
    };

    /// Holds `mutex_`. MPI calls the user's error handlers under it, so it throws mpi_error if the
    /// thread has it already.
    class Lock : public std::unique_lock<std::mutex> {
    public:
        explicit Lock(Progress& progress);
        ~Lock();
    };

    Progress();

    // The thread.
    void run();
    void watch();
    void leave_a_single_core();

    // These need the lock.
    bool read_rings();
    void take(Gpu& gpu, const kt::packet& packet);
    void enter(const std::shared_ptr<Request>& request);
    void add_ring(Gpu& gpu);
    void erase(unsigned index);
    std::shared_ptr<Request> lookup(const kt::drequest& handle) const;
    bool is_in_flight(const Request& request);

    std::mutex mutex_;
    /// Callers that wait for the lock. The thread would otherwise retake it before they have woken.
    std::atomic<int> visitors_ = 0;
    std::condition_variable wake_;
    std::thread thread_;
    std::atomic<double> time_limit_ = 0;
    std::atomic<unsigned> polls_ = 0;
    bool has_watchdog_ = false;

    std::atomic<const ring*> rings_ = nullptr;
    std::vector<std::shared_ptr<Request>> requests_;  // by index
    std::deque<unsigned> free_indices_;
    unsigned generation_ = 0;
    int expected_starts_ = 0;
    Flights::clock::time_point last_expected_;
    Flights flights_;
};

}  // namespace sumac::detail
