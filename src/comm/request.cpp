#include "comm/request.hpp"

#include "comm/mpi_error.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sumac::detail {
namespace {

/// Writes a status and then the reply that announces it.
void publish(kt::slot& slot, kt::packet& place, const MPI_Status& status, const kt::packet& reply) {
    static_assert(sizeof status <= sizeof slot.status);
    std::memcpy(slot.status, &status, sizeof status);
    kt::fence_system();
    kt::write(&place, reply);
}

}  // namespace

void publish_error(kt::slot& slot, kt::u32 stamp, int error) {
    publish(slot, slot.reply, kt::empty_status(error), kt::make_packet(stamp, error, 0, 0));
}

Request::Request(operation task) : task_(std::move(task)) {
    if (task_.gpu) handle_ = task_.gpu->blank_handle();
    handle_.needs_fence = true;
    if (!task_.stage) return;

    auto runs = task_.outgoing;
    runs.insert(runs.end(), task_.incoming.begin(), task_.incoming.end());
    handle_.outgoing = task_.outgoing.size();
    handle_.incoming = task_.incoming.size();
    handle_.stage = task_.stage->device;
    if (runs.size() == 1 && task_.kind != operation_kind::collective) {
        handle_.stage += runs[0].staged_at;
        handle_.data = runs[0].data;
        handle_.bytes = runs[0].bytes;
        handle_.is_small = runs[0].bytes <= kt::payload_bytes;
        handle_.can_buffer = task_.begin_from != nullptr;
    } else {
        run_table_ = task_.gpu->allocate(runs.size() * sizeof(kt::run));
        std::memcpy(run_table_->host, runs.data(), runs.size() * sizeof(kt::run));
        handle_.runs = reinterpret_cast<const kt::run*>(run_table_->device);
    }
    handle_.needs_fence = !handle_.is_small && task_.kind != operation_kind::receive;
}

void Request::assign(unsigned index, unsigned generation) {
    handle_.index = index;
    handle_.generation = generation;
    if (task_.gpu) slot_ = &task_.gpu->tables().slots[index];
    *slot_ = {};
}

char* Request::small_stage() const {
    return task_.stage->host + (handle_.stage - task_.stage->device);
}

bool Request::is_active_for_host() const {
    return !kt::has_stamp(kt::read(&slot_->host_reply), kt::inactive);
}

void Request::accept(kt::u32 stamp, kt::u64 small_message) {
    kernel_stamp_ = stamp;
    if (stamp == 0) {
        kt::write(&slot_->host_reply, kt::make_packet(kt::pending, 0, 0, 0));
    } else if (handle_.is_small && handle_.outgoing) {
        std::memcpy(small_stage(), &small_message, handle_.bytes);
    }
}

void Request::answer(const MPI_Status& status) {
    const int error = status.MPI_ERROR;
    if (first_error_ == MPI_SUCCESS) first_error_ = error;
    kt::u64 payload = 0;  // how far the stage holds data
    kt::u32 small_bytes = 0;
    if (handle_.incoming && (error == MPI_SUCCESS || error == MPI_ERR_TRUNCATE)) {
        MPI_Count bytes = 0;
        if (task_.kind == operation_kind::collective) {
            payload = ~kt::u64{0};
        } else if (PMPI_Get_elements_x(&status, MPI_BYTE, &bytes) == MPI_SUCCESS) {
            payload = bytes + (handle_.runs ? task_.incoming[0].staged_at : 0);
        }
        if (handle_.is_small) {
            small_bytes = std::min(std::exchange(payload, 0), handle_.bytes);
            std::memcpy(&payload, small_stage(), small_bytes);
        }
    }
    const kt::u32 stamp = kernel_stamp_;
    publish(*slot_, stamp ? slot_->reply : slot_->host_reply, status,
            kt::make_packet(stamp ? stamp : kt::u32{kt::complete}, error, small_bytes, payload));
}

void Request::refuse(kt::u32 stamp, int error) {
    if (first_error_ == MPI_SUCCESS) first_error_ = error;
    if (!is_active_for_host()) kernel_stamp_ = stamp;  // the reply that `poll` looks for
    publish_error(*slot_, stamp, error);
}

kt::outcome Request::poll() {
    if (kt::u32 stamp = kernel_stamp_) {
        const kt::packet reply = kt::read(&slot_->reply);
        if (!kt::has_stamp(reply, stamp)) return {kt::pending};
        kt::u32 active = 0;
        task_.gpu->copy(&active, &handle_.device->states[handle_.index].active, sizeof active);
        task_.gpu->finish_copies();
        if (active == handle_.generation) return {kt::complete, stamp, reply};
        kernel_stamp_.compare_exchange_strong(stamp, 0);
    }
    const kt::packet reply = kt::read(&slot_->host_reply);
    if (kt::has_stamp(reply, kt::inactive)) return {kt::inactive};
    return {kt::has_stamp(reply, kt::complete) ? kt::complete : kt::pending, 0, reply};
}

void Request::copy_run(char* to, const char* from, std::size_t bytes) const {
    if (!task_.runs_are_on_host) return task_.gpu->copy(to, from, bytes);
    std::memcpy(to, from, bytes);
}

void Request::finish(const kt::outcome& seen) {
    kt::u64 limit = handle_.is_small ? kt::field(seen.reply, 1) : kt::payload(seen.reply);
    if (handle_.incoming && !handle_.runs) limit += task_.incoming[0].staged_at;
    for (const auto& run : task_.incoming) {
        if (run.staged_at >= limit) break;
        copy_run(run.data, task_.stage->host + run.staged_at,
                 std::min(run.bytes, limit - run.staged_at));
    }
    const kt::request_state idle{.active = 0, .finished = seen.stamp};
    if (seen.stamp) task_.gpu->copy(&handle_.device->states[handle_.index], &idle, sizeof idle);
    if (seen.stamp || (handle_.incoming && !task_.runs_are_on_host)) task_.gpu->finish_copies();
    if (!seen.stamp) kt::write(&slot_->host_reply, {});
}

void Request::start(int parts, const std::function<void()>& begin) {
    const std::lock_guard lock(callers_mutex_);
    if (poll().state != kt::inactive) {
        throw mpi_error(MPI_ERR_REQUEST, task_.title + " is still active: wait for it first");
    }
    if (++arrivals_ < parts) return;
    arrivals_ = 0;
    for (const auto& run : task_.outgoing) {
        copy_run(task_.stage->host + run.staged_at, run.data, run.bytes);
    }
    if (handle_.outgoing && !task_.runs_are_on_host) task_.gpu->finish_copies();
    begin();
}

kt::verdict Request::test(bool finishes, MPI_Status* status) {
    const std::lock_guard lock(callers_mutex_);
    const kt::outcome seen = arrivals_ > 0 ? kt::outcome{kt::pending} : poll();
    if (seen.state == kt::pending) return {kt::pending, MPI_SUCCESS};
    if (kt::is_wanted(status)) {
        *status = kt::empty_status(MPI_SUCCESS);
        if (seen.state == kt::complete) std::memcpy(status, slot_->status, sizeof *status);
    }
    if (seen.state == kt::complete && finishes) finish(seen);
    return {seen.state, static_cast<int>(kt::field(seen.reply, 0))};
}

}  // namespace sumac::detail
