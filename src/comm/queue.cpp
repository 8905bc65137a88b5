// Stream-triggered operations. Each is a device request that a small kernel starts once, with a
// generalized request through which the host can wait for it. One that is captured in a graph
// starts with each replay, and lives as long as its queue.

#include "backends/gpu/driver.hpp"
#include "comm/kernel_sources.hpp"
#include "comm/kernels/arguments.hpp"
#include "comm/layout.hpp"
#include "comm/mpi_error.hpp"
#include "comm/progress.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

namespace sumac::detail {

/// Time steps repeat their messages, and to build a short one again takes half as long as a launch.
/// So a queue keeps some that are done, each with its stage and its hold on the communicator.
constexpr std::size_t most_spares = 64, most_spare_bytes = 64 << 10;
using operation_key = std::tuple<message_mode, const void*, MPI_Count, MPI_Datatype, int, int,
                                 MPI_Comm, memory_kind, Gpu*>;

/// Nothing for a message that is not kept. A derived type's handle may come to name another.
static std::optional<operation_key> key_of(const message& m) {
    if (m.count == 0 || !is_named(m.type) ||
        std::size_t(m.count * extent_of(m.type)) > most_spare_bytes)
        return std::nullopt;
    const memory_place place = Gpu::locate(m.buffer);
    if (!place.gpu) return std::nullopt;
    return operation_key{m.mode, m.buffer, m.count,    m.type,   m.peer,
                         m.tag,  m.comm,   place.kind, place.gpu};
}

/// A staged message is delivered by the stream if that was told to wait before the message came,
/// and otherwise by the host. Either way it is in place when the host's request completes.
class QueuedRequest final : public Request {
public:
    using Request::Request;

    static MPI_Request make_host_request(const std::shared_ptr<QueuedRequest>& self) {
        using holder = std::shared_ptr<QueuedRequest>;
        const auto query = [](void* state, MPI_Status* status) {
            QueuedRequest& request = **static_cast<holder*>(state);
            const int error = guarded("MPI_Wait", [&] { request.deliver_from_host(); });
            *status = request.status_;  // after `flags_`, whose order ThreadSanitizer can see
            return error ? error : status->MPI_ERROR;
        };
        const auto release = [](void* state) -> int {
            delete static_cast<holder*>(state);
            return MPI_SUCCESS;
        };
        const auto cancel = [](void* /*state*/, int /*is_complete*/) -> int { return MPI_SUCCESS; };
        check_mpi(PMPI_Grequest_start(query, release, cancel, new holder(self), &self->for_host_),
                  "MPI_Grequest_start");
        return self->for_host_;
    }

    /// False if it is too late for that.
    bool leave_to_stream() {
        int none = 0;
        return flags_.compare_exchange_strong(none, awaited);
    }

    void deliver_from_host() {
        if ((flags_ & awaited) || !handle().incoming) return;
        // Once, since by a later call its slot may belong to another request.
        std::call_once(delivery_, [this] { test(true, nullptr); });
    }

    bool has_host_request() const { return for_host_ != MPI_REQUEST_NULL; }
    bool is_done() const { return flags_ == answered || flags_ & retired; }

    void answer(const MPI_Status& status) override {
        if (is_captured) return Request::answer(status);
        // The destructor may run inside MPI_Wait, where MPICH takes no calls.
        if (!key) forget_arguments();
        status_ = status;
        Request::answer(status);
        if (!(flags_.fetch_or(answered) & awaited)) tell_host();
    }

    void retire() override {
        flags_ |= retired;
        tell_host();
    }

    /// For one that has retired.
    void renew() {
        flags_ = 0;
        forget_handle();
    }

    bool is_captured = false;
    /// If it may serve again.
    std::optional<operation_key> key;

private:
    enum flag { awaited = 1, answered = 2, retired = 4 };

    void tell_host() const {
        if (for_host_ != MPI_REQUEST_NULL && mpi_is_running()) {
            check_mpi(PMPI_Grequest_complete(for_host_), "MPI_Grequest_complete");
        }
    }

    std::atomic<int> flags_ = 0;
    std::once_flag delivery_;
    MPI_Status status_{};
    MPI_Request for_host_ = MPI_REQUEST_NULL;
};

using queued_requests = std::vector<std::shared_ptr<QueuedRequest>>;

struct queue_kernels {
    handle start = nullptr, wait = nullptr;

    /// Loaded once and now, since loading waits for the kernels that are running.
    static queue_kernels of(const Gpu& gpu) {
        static std::mutex mutex;
        static std::map<const Gpu*, queue_kernels> loaded;
        const std::lock_guard lock(mutex);
        queue_kernels& kernels = loaded[&gpu];
        if (!kernels.wait) {
            handle module = load_for_good(gpu.driver(), gpu.device(), queue_source());
            const device_scope scope(gpu.driver(), gpu.device());
            gpu.driver().get_function(&kernels.start, module, "sumac_queue_start");
            gpu.driver().get_function(&kernels.wait, module, "sumac_queue_wait");
        }
        return kernels;
    }
};

class Queue {
public:
    Queue(MPI_Comm comm, handle stream) : comm_(comm), stream_(stream) {
        if (!gpu_) {
            if (stream) throw mpi_error(MPI_ERR_ARG, "there is no GPU, so the stream must be null");
            return;
        }
        const device_scope scope(gpu_->driver(), gpu_->device());
        if (stream && !gpu_->driver().owns_stream(stream)) {
            throw mpi_error(MPI_ERR_ARG, "the stream is not of the current device");
        }
        kernels_ = queue_kernels::of(*gpu_);
    }

    MPI_Comm comm() const { return comm_; }

    void add(const message& content, MPI_Request* for_host) {
        if (content.comm == MPI_COMM_NULL) {
            throw mpi_error(MPI_ERR_COMM, "neither the call nor the queue has a communicator");
        }
        if (content.count < 0) throw mpi_error(MPI_ERR_COUNT, "the count is negative");
        const auto key = gpu_ && !for_host ? key_of(content) : std::nullopt;
        if (auto spare = key ? take_spare(*key) : nullptr)
            return added_.push_back(std::move(spare));
        operation task =
            message_operation(content.with_own_type().with_held_comm(), [&] { return gpu_; });
        task.begin_from = nullptr;  // the host's request reports how it went
        if (task.gpu != gpu_) throw mpi_error(MPI_ERR_BUFFER, "the buffer is on another device");
        const auto request = std::make_shared<QueuedRequest>(std::move(task));
        request->is_watched = true;
        request->key = key;
        added_.push_back(request);
        if (for_host) *for_host = QueuedRequest::make_host_request(request);
    }

    void start() {
        release_done();
        const bool captures = !added_.empty() && is_capturing();
        for (const auto& request : added_) {
            if (captures && request->has_host_request()) {
                throw mpi_error(MPI_ERR_REQUEST, request->task().title +
                                                     " is captured, so its request must be null");
            }
            request->is_captured = captures;
        }
        // What a failed launch has not started stays added.
        while (!added_.empty()) {
            const auto end =
                added_.begin() + std::min<std::ptrdiff_t>(std::ssize(added_), kt::batch::most);
            const queued_requests batch(added_.begin(), end);
            const auto on_stream = [&] { launch(kernels_.start, batch, &operation::outgoing); };
            if (!gpu_ || captures) {  // `expect` does this itself, and so takes the lock only once
                for (const auto& request : batch) progress_.add(request);
            }
            if (!gpu_) {
                for (const auto& request : batch) progress_.start(request);
            } else if (captures) {
                on_stream();
            } else {
                progress_.expect({batch.begin(), batch.end()}, std::cref(on_stream));
            }
            auto& list = captures ? captured_ : started_;
            list.insert(list.end(), batch.begin(), batch.end());
            added_.erase(added_.begin(), end);
        }
    }

    void wait() {
        if (gpu_) {
            if (!started_.empty() && is_capturing()) {
                throw mpi_error(MPI_ERR_REQUEST, started_.front()->task().title +
                                                     " was started before the capture, so its wait "
                                                     "must come before it too");
            }
            queued_requests batch;
            for (auto& request : std::exchange(started_, {})) {
                (request->leave_to_stream() ? batch : started_).push_back(std::move(request));
            }
            awaited_.insert(awaited_.end(), batch.begin(), batch.end());
            launch(kernels_.wait, batch, &operation::incoming);
            launch(kernels_.wait, std::span(captured_).subspan(captured_waits_),
                   &operation::incoming);
            captured_waits_ = captured_.size();
        } else {
            for (const auto& request : started_) progress_.wait(request->handle());
        }
        release_done();
    }

    /// Throws mpi_error unless all operations are done.
    void close() {
        progress_.advance();
        release_done();
        const auto refuse = [](const auto& requests, const char* state) {
            if (requests.empty()) return;
            throw mpi_error(MPI_ERR_PENDING, requests.front()->task().title + state);
        };
        refuse(added_, " was never started");
        refuse(started_, " is still in flight: wait for it first");
        refuse(awaited_, " is still in flight: synchronize the stream first");
        for (const auto& request : captured_) progress_.require_idle(request->handle());
        for (const auto& request : captured_) progress_.remove(request->handle());
    }

private:
    /// Null unless an earlier operation was the same, and is done.
    std::shared_ptr<QueuedRequest> take_spare(const operation_key& key) {
        const auto found = std::ranges::find_if(spare_, [&](auto& one) { return one->key == key; });
        if (found == spare_.end()) return nullptr;
        auto request = std::move(*found);
        spare_.erase(found);
        request->renew();
        return request;
    }

    bool is_capturing() const {
        if (!gpu_) return false;
        const device_scope scope(gpu_->driver(), gpu_->device());
        return gpu_->driver().is_capturing(stream_);
    }

    void release_done() {
        for (; !awaited_.empty() && awaited_.front()->is_done(); awaited_.pop_front()) {
            auto& done = awaited_.front();
            if (done->key && done->first_error() == MPI_SUCCESS) spare_.push_back(std::move(done));
            if (spare_.size() > most_spares) spare_.pop_front();
        }
        std::erase_if(started_, [&](const auto& request) {
            if (!request->is_done()) return false;
            request->deliver_from_host();
            progress_.remove(request->handle());
            return true;
        });
    }

    void launch(handle kernel, std::span<const std::shared_ptr<QueuedRequest>> requests,
                std::vector<kt::run> operation::*copied) const {
        if (requests.empty()) return;
        const device_scope scope(gpu_->driver(), gpu_->device());
        for (std::size_t next = 0; next < requests.size();) {
            kt::batch batch{.retires = !requests[next]->is_captured};
            unsigned blocks = 1;
            for (; batch.count < kt::batch::most && next < requests.size(); ++next) {
                batch.requests[batch.count++] = requests[next]->handle();
                std::size_t bytes = 0;
                for (const auto& run : requests[next]->task().*copied) bytes += run.bytes;
                blocks = std::max(blocks, blocks_for(bytes));
            }
            batch.is_divided = blocks == 1 && kernel == kernels_.wait;
            if (batch.is_divided) blocks = batch.count;
            std::array<void*, 1> arguments{&batch};
            gpu_->driver().launch(kernel, blocks, 1, 1, comm_threads, 1, 1, 0, stream_,
                                  arguments.data(), nullptr);
        }
    }

    Progress& progress_ = Progress::instance();
    Gpu* gpu_ = Gpu::for_streams();
    MPI_Comm comm_;
    handle stream_;
    queue_kernels kernels_;
    std::deque<std::shared_ptr<QueuedRequest>> added_;
    queued_requests started_, captured_;
    /// How many of `captured_` have their wait.
    std::size_t captured_waits_ = 0;
    std::deque<std::shared_ptr<QueuedRequest>> awaited_, spare_;
};

}  // namespace sumac::detail

using sumac::detail::guarded;
using sumac::detail::message_mode;
using sumac::detail::required;

int MPIX_Create_queue(MPI_Comm comm, void* stream, MPIX_Queue* queue) {
    return guarded(__func__, [&] {
        required(queue, "address for the result") = nullptr;
        *queue = new sumac::detail::Queue(comm, stream);
    });
}

int MPIX_Create_queue(void* stream, MPIX_Queue* queue) {
    return MPIX_Create_queue(MPI_COMM_NULL, stream, queue);
}

int MPIX_Free_queue(MPIX_Queue queue) {
    return guarded(__func__, [&] {
        required(queue, "queue").close();
        delete queue;
    });
}

int MPIX_Enqueue_send(const void* buffer, int count, MPI_Datatype type, int destination, int tag,
                      MPI_Comm comm, MPIX_Queue queue, MPI_Request* request) {
    return guarded(__func__, [&] {
        required(queue, "queue")
            .add({message_mode::send, buffer, count, type, destination, tag, comm}, request);
    });
}

int MPIX_Enqueue_recv(void* buffer, int count, MPI_Datatype type, int source, int tag,
                      MPI_Comm comm, MPIX_Queue queue, MPI_Request* request) {
    return guarded(__func__, [&] {
        required(queue, "queue")
            .add({message_mode::receive, buffer, count, type, source, tag, comm}, request);
    });
}

int MPIX_Enqueue_send(const void* buffer, int count, MPI_Datatype type, int destination, int tag,
                      MPIX_Queue queue, MPI_Request* request) {
    return MPIX_Enqueue_send(buffer, count, type, destination, tag,
                             queue ? queue->comm() : MPI_COMM_NULL, queue, request);
}

int MPIX_Enqueue_recv(void* buffer, int count, MPI_Datatype type, int source, int tag,
                      MPIX_Queue queue, MPI_Request* request) {
    return MPIX_Enqueue_recv(buffer, count, type, source, tag,
                             queue ? queue->comm() : MPI_COMM_NULL, queue, request);
}

int MPIX_Enqueue_start(MPIX_Queue queue) {
    return guarded(__func__, [&] { required(queue, "queue").start(); });
}

int MPIX_Enqueue_wait(MPIX_Queue queue) {
    return guarded(__func__, [&] { required(queue, "queue").wait(); });
}
