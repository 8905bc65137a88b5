#include "chain/chain_plan.hpp"

#include "chain/declarations.hpp"
#include "chain/stages.hpp"
#include "core/arithmetic.hpp"
#include "core/float_mode.hpp"
#include "passes/passes.hpp"

#include <algorithm>
#include <atomic>
#include <memory_resource>
#include <numeric>
#include <set>

namespace sumac::detail {
namespace {

/// Enough that a batch fills any device, if the number of elements is not known.
constexpr std::size_t default_workspace_bytes = std::size_t{256} << 20;

const Backend& backend_for(const std::shared_ptr<const Executor>& exec, const ir::program& declared,
                           const chain_options& options) {
    require(exec != nullptr, "a chain was given a null executor");
    require(options.tuning_budget >= 0, "the tuning budget is {} seconds, but must be 0 or more",
            options.tuning_budget);
    require(
        std::any_of(declared.fields.begin(), declared.fields.end(),
                    [](auto& one) { return one.what == ir::field::kind::array && one.is_written; }),
        "the chain has no effect: no step writes an array that is not a temporary");
    require_not_lost(backend_of(*exec));
    return backend_of(*exec);
}

/// The temporaries that some stage has in main memory.
std::vector<int> passed_between(const ir::program& p, const std::vector<chain_stage>& stages) {
    std::set<int> passed;
    for (const auto& stage : stages) {
        std::set<int> written;
        for (auto i = stage.first_step; i < stage.last_step; ++i) {
            const auto& step = p.steps[i];
            for (const int f : step.reads) {
                if (!written.contains(f)) passed.insert(f);
            }
            const bool can_keep = stage.compiled && step.what != ir::step::kind::elementwise;
            for (const int f : step.writes)
                (can_keep && !p.is_remote(step, f) ? written : passed).insert(f);
        }
    }
    std::erase_if(passed, [&](int f) { return p.fields[f].what != ir::field::kind::temporary; });
    return {passed.begin(), passed.end()};
}

/// Clears the words too.
std::optional<std::string> first_fault(ir::word* words, std::span<const std::string> messages) {
    std::optional<std::string> message;
    for (std::size_t i = 0; i < messages.size(); ++i) {
        const std::atomic_ref word(words[i]);
        const auto found = word.load(std::memory_order_relaxed) != 0 ? word.exchange(0) : 0;
        if (found == 0 || message) continue;
        message = messages[i];
        if (const auto hole = message->rfind("{}"); hole != std::string::npos)
            message->replace(hole, 2,
                             std::to_string(static_cast<std::int64_t>(found ^ ir::fault_mark)));
    }
    return message;
}

bool needs_binding(const ir::program& p) {
    return std::any_of(p.steps.begin(), p.steps.end(),
                       [&](const ir::step& one) {
                           return one.map >= 0 || p.set_of(one) != ir::elements_set ||
                                  p.is_remote(one, one.output());
                       }) ||
           std::any_of(p.fields.begin(), p.fields.end(),
                       [](auto& one) { return one.set > ir::global_set; });
}

}  // namespace

chain_workspace::chain_workspace(const chain_plan& plan, std::span<ir::word> slots) {
    const auto& p = plan.program();
    for (const int index : plan.passed()) {
        const auto& one = p.fields[index];
        const auto elements = slots[ir::slot_list(p).count(one.set)];
        const auto at = addressing_of(p, one, plan.device().preferred_run);
        byte_count(elements + at.run, 2 * one.bytes());  // refuses what would overflow below
        const auto ld = round_up(at.extent_of(elements), 32);
        const auto bytes = byte_count(
            ld, std::size_t(ir::bytes_of(one.element)) * (at.counts_rows ? one.rows() : 1));
        memory_.push_back(allocate_owned(plan.backend(), bytes));
        bytes_ += bytes;
        slots[ir::slot_list::data(index)] = reinterpret_cast<ir::word>(memory_.back().get());
        slots[ir::slot_list::ld(index)] = ld;
        // A launch over a range may read what no launch has written.
        if (bytes > 0 && needs_binding(p)) plan.backend().set_bytes(memory_.back().get(), 0, bytes);
    }
    std::size_t spill = 0;
    for (const auto& stage : plan.stages())
        spill = std::max(spill, stage.compiled ? stage.compiled->spill_bytes() : 0);
    if (spill > 0) spill_ = allocate_owned(plan.backend(), spill);
    bytes_ += spill;
}

chain_plan::chain_plan(std::shared_ptr<const Executor> exec, const ir::program& declared,
                       const chain_options& options, const schedule_override& change)
    : exec_(std::move(exec)), backend_(backend_for(exec_, declared, options)) {
    const standard_floats standard;
    const logged_scope scope(backend_.loggers, {activity::kind::plan, "plan"});
    const auto* compiler = backend_.chain_compiler();
    device_ = compiler != nullptr ? compiler->profile(declared.real)
                                  : device_profile{.preferred_run = host_run(declared.real)};
    program_ = passes::translate_sources(declared);
    if (compiler != nullptr)
        program_ = passes::optimized(std::move(program_), device_,
                                     {options.fuse, options.exact, options.repeatable});
    auto built = compiler != nullptr ? compiled_stages(exec_, program_, device_, options, change)
                                     : interpreted_stages(program_, device_);
    stages_ = std::move(built.stages);
    fault_messages_ = std::move(built.fault_messages);
    for (const auto& stage : stages_) description_ += stage.description;
    passed_ = passed_between(program_, stages_);
    if (!needs_binding(program_)) prepare_apply(options.elements);
    if (!fault_messages_.empty() && !backend_.space().is_host()) watch_faults();
}

chain_plan::~chain_plan() {
    stages_.clear();  // waits for their launches
    if (registration_) backend_.faults.remove(*registration_);
}

void chain_plan::start_slots(std::span<ir::word> slots) const {
    const ir::slot_list places(program_);
    slots[places.count(ir::global_set)] = 1;
    if (program_.partials_set >= 0)
        slots[places.count(program_.partials_set)] = device_.reduction_groups;
}

void chain_plan::prepare_apply(std::size_t elements) {
    std::size_t bytes = 0;
    for (const int index : passed_) bytes += program_.fields[index].bytes();
    std::size_t run = 1;
    for (const auto& one : program_.fields)
        run = std::lcm(run, addressing_of(program_, one, device_.preferred_run).run);
    if (bytes > 0) {
        const auto wanted =
            elements > 0 ? elements : round_up(default_workspace_bytes / bytes + 1, 64);
        byte_count(wanted, 2 * bytes);  // refuses what would overflow below
        batch_ = round_up(wanted, run);
    }
    own_slots_.resize(ir::slot_list(program_).size());
    own_slots_[ir::slot_list(program_).count(ir::elements_set)] = batch_;
    workspace_.emplace(*this, own_slots_);
}

void chain_plan::watch_faults() {
    const auto bytes = fault_messages_.size() * sizeof(ir::word);
    fault_words_ = backend_.allocate_pinned(bytes);
    host_sees_faults_ = fault_words_ != nullptr;
    if (host_sees_faults_) {
        std::fill_n(static_cast<ir::word*>(fault_words_.get()), fault_messages_.size(), 0);
    } else {
        fault_words_ = allocate_owned(backend_, bytes);
        backend_.set_bytes(fault_words_.get(), 0, bytes);
        backend_.synchronize();
    }
    registration_ = backend_.faults.add([this] {
        const auto message = take_fault();
        return message ? std::make_exception_ptr(std::invalid_argument(*message)) : nullptr;
    });
}

std::optional<std::string> chain_plan::take_fault() const {
    auto* words = static_cast<ir::word*>(fault_words_.get());
    if (host_sees_faults_) return first_fault(words, fault_messages_);
    std::vector<ir::word> copy(fault_messages_.size());
    backend_.copy({copy.data(), words, copy.size() * sizeof(ir::word)});
    backend_.synchronize();
    auto message = first_fault(copy.data(), fault_messages_);
    if (message) backend_.set_bytes(words, 0, copy.size() * sizeof(ir::word));
    return message;
}

void chain_plan::raise_known_fault() const {
    if (!host_sees_faults_) return;
    if (const auto message = take_fault()) throw std::invalid_argument(*message);
}

void chain_plan::launch(const chain_stage& stage, ir::launch_request request) const {
    if (stage.faults == 0) return stage.launch(request);
    if (fault_words_) {
        request.faults = static_cast<ir::word*>(fault_words_.get()) + stage.first_fault;
        return stage.launch(request);
    }
    // On the host each call has words of its own, so the thread at fault is the one that throws.
    std::array<std::byte, 4096> room;
    std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
    std::pmr::vector<ir::word> words(stage.faults, &memory);
    request.faults = words.data();
    stage.launch(request);
    const auto message = first_fault(
        words.data(), std::span(fault_messages_).subspan(stage.first_fault, stage.faults));
    if (message) throw std::invalid_argument(*message);
}

void chain_plan::require_applicable() const {
    require(workspace_.has_value(),
            "a chain with maps, further sets or a reduction over its elements needs bind, and not "
            "apply");
}

void chain_plan::apply(std::span<ir::word> slots, const void* scalars, std::size_t elements) const {
    raise_known_fault();
    // Another thread's kernels must not come between two that share the workspace.
    std::unique_lock lock(workspace_mutex_, std::defer_lock);
    if (workspace_->bytes() > 0) lock.lock();
    for (const int index : passed_) {
        for (const auto slot : {ir::slot_list::data(index), ir::slot_list::ld(index)})
            slots[slot] = own_slots_[slot];
    }
    for (auto left = elements; left > 0;) {
        const auto count = batch_ > 0 ? std::min(left, batch_) : left;
        for (const auto& stage : stages_)
            launch(stage, {slots.data(), scalars, 0, count, nullptr, workspace_->spill()});
        left -= count;
        for (int index = 0; left > 0 && std::cmp_less(index, program_.fields.size()); ++index) {
            const auto& one = program_.fields[index];
            if (one.what == ir::field::kind::gathered)
                slots[ir::slot_list::indices(index)] += batch_ * sizeof(std::size_t);
            if (one.what != ir::field::kind::array || one.set == ir::global_set) continue;
            slots[ir::slot_list::data(index)] +=
                addressing_of(program_, one, device_.preferred_run).start_of(batch_) *
                ir::bytes_of(one.element);
        }
    }
}

}  // namespace sumac::detail
