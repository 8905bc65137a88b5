#include "comm/progress.hpp"

#include "comm/mpi_error.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

namespace sumac::detail {
namespace {

/// A CPU thread yields once this many of its tests in a row have failed.
constexpr int tests_before_yield = 64;
/// The lock is held for one poll, which is far shorter than a sleep and a wake.
constexpr int tries_before_sleep = 1000;

std::atomic<Progress*> running_progress{nullptr};
thread_local bool holds_progress_lock = false;

double time_limit_from_environment() {
    const char* text = std::getenv("SUMAC_MPI_TIMEOUT");
    if (!text || !*text) return 0;
    double seconds = 0;
    const auto [end, error] = std::from_chars(text, text + std::strlen(text), seconds);
    if (error == std::errc() && *end == '\0' && seconds >= 0) return seconds;
    throw mpi_error(MPI_ERR_ARG, std::string("SUMAC_MPI_TIMEOUT is '") + text +
                                     "', but must be a number of seconds");
}

std::optional<kt::packet> next_packet(kt::host_tables& tables) {
    const kt::u32 ticket = std::atomic_ref(tables.taken).load(std::memory_order_acquire);
    const kt::packet packet = kt::read(&tables.ring[ticket % kt::capacity]);
    return kt::has_stamp(packet, kt::ring_stamp(ticket)) ? std::optional(packet) : std::nullopt;
}

}  // namespace

Progress::Lock::Lock(Progress& progress) : unique_lock(progress.mutex_, std::defer_lock) {
    if (holds_progress_lock) {
        throw mpi_error(MPI_ERR_OTHER,
                        "the error handler of a device request cannot make this call: return, or "
                        "call MPI_Abort");
    }
    if (!try_lock()) {
        ++progress.visitors_;
        for (int tries = 0; tries < tries_before_sleep && !try_lock(); ++tries) {
        }
        if (!owns_lock()) lock();
        --progress.visitors_;
    }
    holds_progress_lock = true;
}

Progress::Lock::~Lock() { holds_progress_lock = false; }

Progress& Progress::instance() {
    static auto* const progress = running_progress = new Progress;
    return *progress;
}

Progress::Progress() : time_limit_(time_limit_from_environment()) {
    if (!mpi_is_running()) throw mpi_error(MPI_ERR_OTHER, "MPI is not initialized, or finalized");
    int level = 0;
    check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
    if (level != MPI_THREAD_MULTIPLE) {
        throw mpi_error(MPI_ERR_OTHER,
                        "MPI runs without MPI_THREAD_MULTIPLE. Ask MPI_Init_thread for that, or "
                        "in C and C++ link Sumac::mpi ahead of the MPI library");
    }
    // Python and Fortran call MPI's own MPI_Finalize, which starts by deleting this attribute.
    const auto at_finalize = [](MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
        return guarded("MPI_Finalize", [] { finalize(); });
    };
    int key = MPI_KEYVAL_INVALID;
    check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr),
              "MPI_Comm_create_keyval");
    check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
    check_mpi(PMPI_Comm_free_keyval(&key), "MPI_Comm_free_keyval");
    thread_ = std::thread([this] {
        if (guarded("the progress thread", [this] { run(); }) != MPI_SUCCESS) std::abort();
    });
}

Flights::leftovers Progress::finalize() {
    Progress* const self = running_progress;
    if (!self) return {};
    const Lock lock(*self);
    if (self->flights_.is_closed()) return {};
    self->read_rings();
    auto left = self->flights_.close(self->time_limit_);
    for (const auto& request : self->requests_) {
        if (!request || request->expected_starts == 0) continue;
        report("MPI_Finalize: " + request->task().title + " is still queued on a stream");
        left.any = true;
    }
    return left;
}

// Starts by kernels.

bool Progress::read_rings() {
    bool any = false;
    for (const ring* known = rings_; known; known = known->next) {
        kt::host_tables& tables = known->gpu->tables();
        while (const auto packet = next_packet(tables)) {
            take(*known->gpu, *packet);
            std::atomic_ref(tables.taken).store(tables.taken + 1, std::memory_order_release);
            any = true;
        }
    }
    return any;
}

void Progress::flush_kernels() noexcept {
    Progress* const self = running_progress;
    if (!self) return;
    for (const ring* known = self->rings_; known; known = known->next) {
        if (!next_packet(known->gpu->tables()) || holds_progress_lock) continue;
        guarded("a kernel's start", [&] { self->find({}); });
    }
}

void Progress::take(Gpu& gpu, const kt::packet& packet) {
    const kt::u32 index = kt::field(packet, 0), stamp = kt::field(packet, 1);
    if (index >= requests_.size() || !requests_[index] || requests_[index]->task().gpu != &gpu) {
        report("a kernel started a device request that was freed");
        return publish_error(gpu.tables().slots[index], stamp, MPI_ERR_REQUEST);
    }
    const auto& request = requests_[index];
    if (stamp == kt::retired) {
        request->retire();
        return erase(index);
    }
    if (request->expected_starts > 0) --request->expected_starts, --expected_starts_;
    if (request->task().stays_failed && request->first_error() != MPI_SUCCESS)
        return request->refuse(stamp, request->first_error());
    if (request->is_in_mpi || request->is_active_for_host()) {
        report("a kernel started " + request->task().title + ", which is still active");
        return request->refuse(stamp, MPI_ERR_REQUEST);
    }
    flights_.begin(request, stamp, kt::payload(packet));
}

void Progress::expect(const std::vector<std::shared_ptr<Request>>& requests,
                      const std::function<void()>& launch) {
    const auto count = [&](int starts) {
        const Lock lock(*this);
        for (const auto& request : requests) enter(request);
        for (const auto& request : requests)
            request->expected_starts += starts, expected_starts_ += starts;
        last_expected_ = Flights::clock::now();
        wake_.notify_one();
    };
    count(1);
    try {
        launch();
    } catch (const std::exception& error) {
        count(-1);
        throw mpi_error(MPI_ERR_OTHER,
                        requests.front()->task().title + " did not start: " + error.what());
    }
}

// The table of requests.

void Progress::add(const std::shared_ptr<Request>& request) {
    const Lock lock(*this);
    enter(request);
}

void Progress::enter(const std::shared_ptr<Request>& request) {
    if (request->handle().generation != 0) return;
    if (flights_.is_closed()) throw mpi_error(MPI_ERR_OTHER, "MPI is finalized");
    // Indices are reused as late as can be, so that a start of a freed request is recognized.
    if (requests_.size() < kt::capacity) {
        free_indices_.push_front(requests_.size());
        requests_.emplace_back();
    } else if (free_indices_.empty()) {
        throw mpi_error(MPI_ERR_OTHER, "there are " + std::to_string(kt::capacity) +
                                           " device requests and queued operations already");
    }
    if (Gpu* gpu = request->task().gpu) add_ring(*gpu);
    if (++generation_ == 0) ++generation_;
    request->assign(free_indices_.front(), generation_);
    requests_[free_indices_.front()] = request;
    free_indices_.pop_front();
}

void Progress::add_ring(Gpu& gpu) {
    for (const ring* known = rings_; known; known = known->next) {
        if (known->gpu == &gpu) return;
    }
    if (!rings_) leave_a_single_core();
    if (gpu.mpi_is_aware() && !std::exchange(has_watchdog_, true)) {
        std::thread([this] { watch(); }).detach();
    }
    rings_ = new ring{&gpu, rings_};
}

std::shared_ptr<Request> Progress::lookup(const kt::drequest& handle) const {
    if (handle.index >= requests_.size()) return nullptr;
    const auto& request = requests_[handle.index];
    return request && request->handle().generation == handle.generation ? request : nullptr;
}

std::shared_ptr<Request> Progress::find(const kt::drequest& handle) {
    const Lock lock(*this);
    read_rings();
    return lookup(handle);
}

void Progress::erase(unsigned index) {
    expected_starts_ -= requests_[index]->expected_starts;
    requests_[index] = nullptr;
    free_indices_.push_back(index);
}

bool Progress::is_in_flight(const Request& request) {
    read_rings();
    if (request.is_in_mpi) flights_.test();
    // A collective that was given up is still active on the user's own request.
    return request.task().kind == operation_kind::collective ? request.is_in_mpi
                                                             : flights_.is_pending(request);
}

void Progress::require_idle(const kt::drequest& handle) {
    const Lock lock(*this);
    if (const auto request = lookup(handle); request && is_in_flight(*request)) {
        throw mpi_error(MPI_ERR_PENDING,
                        request->task().title + " is still in flight: wait for it first");
    }
}

void Progress::remove(const kt::drequest& handle) {
    require_idle(handle);
    const Lock lock(*this);
    if (lookup(handle)) erase(handle.index);
}

bool Progress::abandon(const Request& request) {
    const Lock lock(*this);
    if (is_in_flight(request)) flights_.abandon(request);
    if (lookup(request.handle())) erase(request.handle().index);
    return !request.is_in_mpi;
}

// Calls by CPU threads.

void Progress::start(const std::shared_ptr<Request>& request, int parts) {
    request->start(parts, [this, &request] {
        const Lock lock(*this);
        if (request->is_in_mpi) {
            throw mpi_error(MPI_ERR_REQUEST, request->task().title + " is still with MPI");
        }
        flights_.begin(request, 0, 0);
        if (request->is_watched) wake_.notify_one();
    });
}

std::shared_ptr<Request> Progress::advance(const kt::drequest& handle) {
    const Lock lock(*this);
    read_rings();
    flights_.test();
    return lookup(handle);
}

kt::verdict Progress::test(const kt::drequest& handle, bool finishes, MPI_Status* status) {
    const auto request = advance(handle);
    if (!request) throw mpi_error(MPI_ERR_REQUEST, "the device request was freed");
    const kt::verdict result = request->test(finishes, status);
    thread_local int failures = 0;
    if (result.state == kt::complete) failures = 0;
    if (result.state == kt::pending) {
        if (failures == tests_before_yield) std::this_thread::yield();
        failures = std::min(failures + 1, tests_before_yield);
    }
    return result;
}

void Progress::wait(const kt::drequest& handle) {
    // A test of all flights for each of many that have landed would take the square of their
    // number.
    const auto request = find(handle);
    if (request && request->test(true, nullptr).state != kt::pending) return;
    while (test(handle, true, nullptr).state == kt::pending) {
    }
}

}  // namespace sumac::detail
