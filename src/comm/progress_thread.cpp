// When the progress thread polls and when it sleeps, where it runs, and what watches it.

#include "comm/mpi_error.hpp"
#include "comm/progress.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace sumac::detail {
namespace {

using namespace std::chrono_literals;

/// After this long with no event, the thread offers its core to others between polls.
constexpr auto yield_after = 30us;
/// After this long with no work, it sleeps between polls, for a share of the time it has been idle.
constexpr auto sleep_after = 1ms;
constexpr int sleep_share = 16;
constexpr auto longest_sleep = 16ms;
/// A queued start keeps it awake only so long, since a fault on the device may have ended the
/// queue.
constexpr auto expect_for = 250ms;

}  // namespace

// It outlives MPI_Finalize, so that a kernel that starts later gets an error instead of a hang.
void Progress::run() {
    using clock = Flights::clock;
    auto last_event = clock::now(), last_work = last_event, last_check = last_event;
    for (bool yields = false;;) {
        if (yields) std::this_thread::yield();
        Lock lock(*this);
        const bool started = read_rings();
        const bool is_waited_for = started || flights_.need_polling();
        const bool finished = flights_.test();
        polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        const auto now = clock::now();
        if (started || finished) last_event = now;
        const bool expects =
            expected_starts_ > 0 && now - std::max(last_event, last_expected_) < expect_for;
        if (is_waited_for || expects) last_work = now;
        if (now - last_check > 1ms) flights_.check_time_limit(last_check = now, time_limit_);
        const auto idle = now - last_work;
        if (idle > sleep_after) {
            wake_.wait_for(lock, std::min<clock::duration>(idle / sleep_share, longest_sleep));
        }
        yields = idle <= sleep_after && (visitors_ > 0 || now - last_event > yield_after);
    }
}

/// A GPU-aware MPI does call the driver, and may wait there for a kernel that waits for it.
void Progress::watch() {
    for (int stuck_seconds = 0;;) {
        const unsigned before = polls_;
        std::this_thread::sleep_for(1s);
        stuck_seconds = polls_ == before ? stuck_seconds + 1 : 0;
        const double limit = time_limit_;
        if (limit > 0 ? stuck_seconds < limit : stuck_seconds != Flights::warning_seconds) continue;
        report("MPI has not returned for " + std::to_string(stuck_seconds) +
               " s. Its copy of device memory may be waiting for a kernel that waits for MPI: set "
               "SUMAC_MPI_GPU_AWARE=0");
        if (limit > 0) std::_Exit(EXIT_FAILURE);
    }
}

/// Open MPI binds small jobs to one core a rank, where a host thread that spins on an event would
/// hold up every message for a time slice. The launcher's other cores serve better.
void Progress::leave_a_single_core() {
    cpu_set_t own, others;
    if (pthread_getaffinity_np(thread_.native_handle(), sizeof own, &own) != 0) return;
    if (CPU_COUNT(&own) > 1 || sched_getaffinity(getppid(), sizeof others, &others) != 0) return;
    CPU_OR(&others, &others, &own);
    CPU_XOR(&others, &others, &own);
    if (pthread_setaffinity_np(thread_.native_handle(), sizeof others, &others) != 0) {
        report(
            "this rank is bound to one core, which its progress thread has to share, so "
            "messages from kernels will be slow. Give it two, or use mpiexec --bind-to none");
    }
}

}  // namespace sumac::detail
