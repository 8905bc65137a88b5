#pragma once

#include <mpi_kt.h>

#include "comm/operation.hpp"

#include <atomic>
#include <memory>
#include <mutex>

namespace sumac::detail {

/// The host's side of a device request: it answers starts, and does for CPU threads what
/// drequest.hpp does for kernels.
class Request {
public:
    explicit Request(operation task);
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    virtual ~Request() = default;

    const operation& task() const { return task_; }
    const kt::drequest& handle() const { return handle_; }
    /// The first error class that it has failed with.
    int first_error() const { return first_error_; }

    // For CPU threads.

    /// Counts one of `parts` callers. The last stages the data, calls `begin`, and leaves the
    /// request active. Throws mpi_error if it is active already.
    void start(int parts, const std::function<void()>& begin);
    kt::verdict test(bool finishes, MPI_Status* status);

    // For `Progress`, which calls one at a time. None of these calls the GPU's driver.

    void assign(unsigned index, unsigned generation);
    bool is_active_for_host() const;
    /// Takes a start by a kernel, or by the host if the stamp is 0.
    void accept(kt::u32 stamp, kt::u64 small_message);
    /// Completes the last start that was accepted.
    virtual void answer(const MPI_Status& status);
    /// Fails a kernel's start without disturbing the one before.
    void refuse(kt::u32 stamp, int error);
    /// No kernel will use it again.
    virtual void retire() {}

    bool is_in_mpi = false;
    /// Starts that are queued on a stream.
    int expected_starts = 0;
    /// Whether something other than a test may be waiting for a start by the host.
    bool is_watched = false;

protected:
    /// Lets go of the datatype and communicator of a request that will not start again.
    void forget_arguments() { task_.begin = nullptr; }
    /// Lets one that `Progress` has dropped be added again.
    void forget_handle() { handle_.generation = 0, kernel_stamp_ = 0; }

private:
    kt::outcome poll();
    void finish(const kt::outcome& seen);
    void copy_run(char* to, const char* from, std::size_t bytes) const;
    char* small_stage() const;

    operation task_;
    kt::drequest handle_{};
    std::shared_ptr<const pinned_block> run_table_;
    kt::slot own_slot_{};  // with no GPU
    kt::slot* slot_ = &own_slot_;

    /// Of the last start, if a kernel made it and may not have finished it.
    std::atomic<kt::u32> kernel_stamp_ = 0;
    std::atomic<int> first_error_ = MPI_SUCCESS;
    std::mutex callers_mutex_;
    int arrivals_ = 0;
};

/// Fails a kernel's start.
void publish_error(kt::slot& slot, kt::u32 stamp, int error);

}  // namespace sumac::detail
