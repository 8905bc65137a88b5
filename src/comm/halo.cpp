#include "comm/halo.hpp"

#include "backends/gpu/gpu_backend.hpp"
#include "comm/kernel_sources.hpp"
#include "comm/kernels/arguments.hpp"
#include "comm/mpi_error.hpp"
#include "comm/progress.hpp"

#include <cstring>

namespace sumac::detail {

/// The requests and the checks. Subclasses move the values.
class Halo : public Exchange {
public:
    Halo(const Halo&) = delete;
    Halo& operator=(const Halo&) = delete;
    /// `close` has done this, unless a subclass's constructor threw.
    ~Halo() override {
        guarded("a halo", [this] { abandon_requests(); });
    }

    void start(const halo_operand& source) final {
        require_finished();
        check(source, plan_.least_source_size, "source");
        throw_if_failed();
        if (!requests_.empty()) send(static_cast<char*>(const_cast<void*>(source.data)));
        if (source.exec) hand_over(*exec_, *source.exec);
        is_started_ = true;
    }

    void start_by(const std::function<void()>& launch) final {
        require_finished();
        throw_if_failed();
        expect_starts(launch);
        is_started_ = true;
    }

    bool is_started() const final { return is_started_; }
    std::span<const kernel_message> kernel_messages() const final { return kernel_messages_; }
    const void* target_in_place(bool is_read_once) const final {
        return is_read_once || !is_across_link_ ? in_place_ : nullptr;
    }

    void finish(const halo_operand& target) final {
        if (!is_started_) throw std::invalid_argument("a halo was finished with no start");
        check(target, plan_.least_target_size, "target");
        is_started_ = false;
        if (!requests_.empty()) receive(static_cast<char*>(const_cast<void*>(target.data)));
        if (target.exec) hand_over(*exec_, *target.exec);
        throw_if_failed();
    }

    std::exception_ptr failure() const final {
        // A peer that is gone holds up the sends to it too, but the receives come first.
        for (const auto& request : requests_) {
            if (const int error = request->first_error()) {
                return std::make_exception_ptr(
                    std::runtime_error(request->task().title + " has failed" +
                                       (mpi_is_running() ? ": " + error_text(error) : "")));
            }
        }
        return nullptr;
    }

    /// Returns whether MPI has let go of all buffers.
    bool close() {
        backend_of(*exec_).synchronize();
        return abandon_requests();
    }

protected:
    Halo(std::shared_ptr<const Executor> exec, halo_plan plan, std::size_t alignment)
        : exec_(std::move(exec)),
          plan_(std::move(plan)),
          word_bytes_(alignment >= 8   ? 8
                      : alignment == 4 ? 4
                                       : 1) {}

    virtual void send(char* source) = 0;
    virtual void receive(char* target) = 0;

    void add_requests(char* packed, Gpu* gpu) {
        for (const auto& transfer : plan_.transfers) {
            requests_.push_back(
                std::make_shared<Request>(plan_.operation_of(transfer, packed, gpu)));
            progress_.add(requests_.back());
        }
    }

    /// `packed` is the address for the device.
    void offer_in_place(const char* packed) {
        const auto received = std::span(plan_.indices).first(plan_.received_values);
        for (std::size_t i = 0; i < received.size(); ++i) {
            if (received[i] != i) return;
        }
        if (!received.empty()) in_place_ = packed;
    }

    void expect_starts(const std::function<void()>& launch) {
        backend_of(*exec_).is_captured() ? launch() : progress_.expect(requests_, launch);
    }

    void throw_if_failed() const {
        if (const auto failed = failure()) std::rethrow_exception(failed);
    }

    const SimtBackend& simt() const { return static_cast<const SimtBackend&>(backend_of(*exec_)); }
    std::size_t packed_bytes() const { return plan_.indices.size() * plan_.value_bytes; }

    Progress& progress_ = Progress::instance();
    const std::shared_ptr<const Executor> exec_;
    const halo_plan plan_;
    std::vector<std::shared_ptr<Request>> requests_;
    std::vector<kernel_message> kernel_messages_;
    const void* in_place_ = nullptr;
    bool is_across_link_ = false;

    /// Kernels copy a value in `words_` words.
    const std::size_t word_bytes_;
    const unsigned words_ = plan_.value_bytes / word_bytes_;

private:
    void require_finished() const {
        if (is_started_) throw std::invalid_argument("a halo was started twice with no finish");
    }

    bool abandon_requests() {
        bool released = true;
        for (const auto& request : requests_) released &= progress_.abandon(*request);
        return released;
    }

    void check(const halo_operand& values, std::size_t least_size, const std::string& role) const {
        if (values.size < least_size) {
            throw std::invalid_argument("the halo's " + role + " has " +
                                        std::to_string(values.size) + " values, but an index is " +
                                        std::to_string(least_size - 1));
        }
        if (!values.exec) return;
        if (!can_use_memory(*exec_, *values.exec)) {
            throw std::invalid_argument("the halo's " + role + " is on " +
                                        values.exec->get_description() + ", which " +
                                        exec_->get_description() + " cannot reach");
        }
        hand_over(*values.exec, *exec_);
    }

    bool is_started_ = false;
};

namespace {

/// The calling thread starts and waits: for CPUs, and for OpenCL, whose kernels cannot.
class HostDrivenHalo final : public Halo {
public:
    HostDrivenHalo(std::shared_ptr<const Executor> exec, halo_plan plan, std::size_t alignment)
        : Halo(std::move(exec), std::move(plan), alignment),
          packed_(exec_->get_master(), packed_bytes()) {
        if (backend_of(*exec_).space().is_host()) {
            offer_in_place(packed_.get_data());
        } else {
            program_ = simt().compile(gather_source(word_bytes_));
            indices_ = array<std::size_t>(exec_, plan_.indices);
            packed_on_device_ = array<char>(exec_, packed_bytes());
        }
        add_requests(packed_.get_data(), nullptr);
    }

private:
    void send(char* source) override {
        const std::size_t first = plan_.received_values;
        copy_listed(true, source, first, plan_.indices.size() - first);
        for (const auto& request : requests_) progress_.start(request);
    }

    void receive(char* target) override {
        for (const auto& request : requests_) progress_.wait(request->handle());
        throw_if_failed();
        if (target != in_place_) copy_listed(false, target, 0, plan_.received_values);
    }

    void copy_listed(bool gathers, char* values, std::size_t first, std::size_t count) {
        const std::size_t size = plan_.value_bytes;
        char* packed = packed_.get_data() + first * size;
        if (!program_) {
            const std::size_t* indices = plan_.indices.data() + first;
            const auto copy_each = [&](auto bytes) {
                for (std::size_t i = 0; i < count; ++i) {
                    char *listed = values + indices[i] * bytes, *in_turn = packed + i * bytes;
                    std::memcpy(gathers ? in_turn : listed, gathers ? listed : in_turn, bytes);
                }
            };
            // A constant size turns the call into a move.
            if (size == 8) return copy_each(std::integral_constant<std::size_t, 8>{});
            if (size == 4) return copy_each(std::integral_constant<std::size_t, 4>{});
            return copy_each(size);
        }
        if (count == 0) return;
        char* on_device = packed_on_device_.get_data() + first * size;
        const auto host = exec_->get_master();
        if (!gathers) exec_->copy_from(host, count * size, packed, on_device);
        program_->launch(
            {blocks_for(count * size), comm_threads},
            {int{gathers}, values, on_device, indices_.get_data() + first, count, words_});
        if (gathers) host->copy_from(exec_, count * size, on_device, packed);
    }

    array<char> packed_, packed_on_device_;
    array<std::size_t> indices_;
    std::unique_ptr<Program> program_;
};

/// One kernel packs and starts, unless a chain's own does, and another waits and unpacks. They pack
/// straight into memory that MPI can use.
class KernelDrivenHalo final : public Halo {
public:
    KernelDrivenHalo(std::shared_ptr<const Executor> exec, halo_plan plan, std::size_t alignment)
        : Halo(std::move(exec), std::move(plan), alignment),
          start_(simt().compile(halo_source("sumac_halo_start", word_bytes_))),
          finish_(simt().compile(halo_source("sumac_halo_finish", word_bytes_))),
          indices_(exec_, plan_.indices) {
        const auto& backend = static_cast<const GpuBackend&>(simt());
        Gpu& gpu = Gpu::of(backend.driver(), backend.device());
        pinned_block packed;
        if (gpu.mpi_is_aware() && !plan_.reduces) {
            on_device_ = array<char>(exec_, packed_bytes());
            packed.host = packed.device = on_device_.get_data();
        } else {
            pinned_ = gpu.allocate(packed_bytes());
            packed = *pinned_;
        }
        add_requests(packed.host, &gpu);

        starts_ = shares_of(&halo_plan::transfer::sent, packed.device);
        finishes_ = shares_of(&halo_plan::transfer::received, packed.device);
        waits_ = shares_of(nullptr, packed.device);
        for (std::size_t i = 0; i < requests_.size(); ++i) {
            const auto [first, count] = plan_.transfers[i].sent;
            kernel_messages_.push_back({requests_[i]->handle(),
                                        packed.device + first * plan_.value_bytes,
                                        std::span(plan_.indices).subspan(first, count)});
        }
        is_across_link_ = pinned_ != nullptr;
        // AMD's GPUs do not cache coherent pinned memory, so each read would cross the link.
        if (!pinned_ || backend.driver().name() == "cuda") offer_in_place(packed.device);
    }

private:
    array<kt::halo_share> shares_of(halo_plan::values halo_plan::transfer::*copied,
                                    char* packed) const {
        std::vector<kt::halo_share> shares;
        for (std::size_t i = 0; i < requests_.size(); ++i) {
            const auto [first, count] = copied ? plan_.transfers[i].*copied : halo_plan::values{};
            // A thread has one load in flight here, where a plain copy has four.
            const unsigned parts = blocks_for(4 * count * plan_.value_bytes);
            for (unsigned part = 0; part < parts; ++part) {
                shares.push_back({requests_[i]->handle(), packed + first * plan_.value_bytes, first,
                                  count, part, parts});
            }
        }
        return {exec_, shares};
    }

    void send(char* source) override {
        const auto start = [&] { launch(*start_, starts_, source); };
        expect_starts(std::cref(start));
    }

    void receive(char* target) override {
        launch(*finish_, target == in_place_ ? waits_ : finishes_, target);
    }

    void launch(const Program& program, const array<kt::halo_share>& list, char* values) const {
        const void* shares = list.get_const_data();
        program.launch({static_cast<unsigned>(list.get_size()), comm_threads},
                       {shares, values, indices_.get_const_data(), words_});
    }

    std::unique_ptr<Program> start_, finish_;
    array<std::size_t> indices_;
    array<kt::halo_share> starts_, finishes_, waits_;
    std::shared_ptr<const pinned_block> pinned_;
    array<char> on_device_;
};

Halo& existing(Halo* halo) {
    if (!halo) throw std::invalid_argument("a halo was used after it was moved");
    return *halo;
}

std::unique_ptr<Halo, halo_deleter> halo_for(std::shared_ptr<const Executor> exec, halo_plan plan,
                                             std::size_t alignment) {
    using pointer = std::unique_ptr<Halo, halo_deleter>;
    const auto runtime = backend_of(*exec).space().runtime;
    if (runtime == "cuda" || runtime == "hip") {
        return pointer(new KernelDrivenHalo(std::move(exec), std::move(plan), alignment));
    }
    return pointer(new HostDrivenHalo(std::move(exec), std::move(plan), alignment));
}

std::vector<listed_message> listed(const std::vector<halo_message>& messages) {
    std::vector<listed_message> all;
    all.reserve(messages.size());
    for (const auto& [rank, tag, indices] : messages) all.push_back({rank, tag, indices});
    return all;
}

}  // namespace

std::shared_ptr<Exchange> new_exchange(std::shared_ptr<const Executor> exec, halo_plan plan,
                                       std::size_t alignment) {
    return halo_for(std::move(exec), std::move(plan), alignment);
}

void halo_deleter::operator()(Halo* halo) const noexcept {
    bool released = false;
    try {
        released = halo->close();
    } catch (const std::exception&) {  // the device is gone
    }
    if (released) delete halo;  // or else MPI may still read its buffers
}

std::unique_ptr<Halo, halo_deleter> make_halo(std::shared_ptr<const Executor> exec, MPI_Comm comm,
                                              std::size_t value_bytes, std::size_t alignment,
                                              const std::vector<halo_message>& sends,
                                              const std::vector<halo_message>& receives) {
    if (!exec) throw std::invalid_argument("a halo needs an executor, but it has none");
    Progress::instance();  // says so if MPI is not ready
    return halo_for(std::move(exec),
                    {comm, "the halo", value_bytes, listed(sends), listed(receives)}, alignment);
}

void start_halo(Halo* halo, const halo_operand& source) { existing(halo).start(source); }
void finish_halo(Halo* halo, const halo_operand& target) { existing(halo).finish(target); }

}  // namespace sumac::detail
