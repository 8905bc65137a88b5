#include "interruptible.hpp"

#include "core/stop_request.hpp"

#include <nanobind/nanobind.h>
#include <omp.h>
#include <unistd.h>

#include <future>
#include <thread>

namespace sumac::python {
namespace {

using namespace std::chrono_literals;

/// A thread that is still in a vendor's compiler must leave it before that library's destructors
/// run. Those were registered earlier, so they come later than this.
void join_at_exit(std::thread worker) {
    static auto& abandoned = *new std::vector<std::pair<pid_t, std::thread>>;
    abandoned.emplace_back(getpid(), std::move(worker));
    std::atexit([] {
        for (auto& [process, thread] : abandoned) {
            if (process == getpid() && thread.joinable()) thread.join();
        }
    });
}

void raise_for_signals() {
    const nanobind::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace

void run_interruptibly(std::function<void()> work) {
    if (gettid() != getpid()) return work();  // Python handles signals in its first thread only

    const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
    auto done = task->get_future();
    std::stop_source stop;
    std::thread worker;
    try {
        worker = std::thread([task, token = stop.get_token(), threads = omp_get_max_threads(),
                              levels = omp_get_max_active_levels()] {
            detail::planning_stop = token;
            omp_set_num_threads(threads);
            omp_set_max_active_levels(levels);
            (*task)();
        });
    } catch (const std::system_error&) {  // the process may have no more threads
        (*task)();
        return done.get();
    }
    try {
        // Also once it is done: a terminal's Ctrl-C reaches the C compiler, and fails the plan.
        for (bool is_done = false; !is_done; raise_for_signals())
            is_done = done.wait_for(50ms) == std::future_status::ready;
    } catch (...) {
        stop.request_stop();
        if (done.wait_for(300ms) == std::future_status::ready) {
            worker.join();
        } else {
            join_at_exit(std::move(worker));
        }
        throw;
    }
    worker.join();
    done.get();
}

}  // namespace sumac::python
