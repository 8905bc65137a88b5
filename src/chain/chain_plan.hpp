#pragma once

#include "core/backend.hpp"
#include "ir/device.hpp"

#include <sumac/chain_operator.hpp>

#include <functional>
#include <mutex>

namespace sumac::detail {

/// A queued piece of work: a kernel, an operator, or a step for the interpreter.
struct chain_stage {
    /// The steps of the plan's program.
    std::size_t first_step, last_step;
    std::string name;
    std::size_t bytes;
    std::function<void(const ir::launch_request&)> launch;
    /// Its messages among the plan's.
    std::size_t first_fault = 0, faults = 0;
    /// Null unless it is generated.
    std::shared_ptr<const CompiledKernel> compiled;
    std::string description;
    /// What `compiled` was made from.
    std::shared_ptr<const ir::kernel> kernel;
};

/// Device memory for the temporaries that pass between kernels.
class chain_workspace {
public:
    /// Allocates for the counts in `slots`, and enters its addresses there.
    chain_workspace(const chain_plan& plan, std::span<ir::word> slots);

    void* spill() const { return spill_.get(); }
    std::size_t bytes() const { return bytes_; }

private:
    std::vector<owned_memory> memory_;
    owned_memory spill_;
    std::size_t bytes_ = 0;
};

/// For tests and benchmarks: changes the settings of a kernel, given its number and the planner's.
using schedule_override = std::function<ir::schedule_settings(std::size_t, ir::schedule_settings)>;

/// What a `ChainOperator` is, whatever its precision.
class chain_plan {
public:
    /// With `change`, throws std::logic_error for settings that do not suit.
    chain_plan(std::shared_ptr<const Executor> exec, const ir::program& declared,
               const chain_options& options, const schedule_override& change = {});
    chain_plan(const chain_plan&) = delete;
    chain_plan& operator=(const chain_plan&) = delete;
    ~chain_plan();

    /// Queues a stage. `request.faults` need not be set.
    void launch(const chain_stage& stage, ir::launch_request request) const;
    /// Throws std::invalid_argument for a fault that the host can see already.
    void raise_known_fault() const;
    /// For checked slots that lack the temporaries. More elements than its own workspace has room
    /// for go through in batches.
    void apply(std::span<ir::word> slots, const void* scalars, std::size_t elements) const;
    /// Throws std::invalid_argument if the chain needs `bind`.
    void require_applicable() const;

    const std::shared_ptr<const Executor>& executor() const { return exec_; }
    const Backend& backend() const { return backend_; }
    /// As the kernels have it. What the user declared keeps its place.
    const ir::program& program() const { return program_; }
    const device_profile& device() const { return device_; }
    const std::vector<chain_stage>& stages() const { return stages_; }
    /// The temporaries that need a workspace.
    const std::vector<int>& passed() const { return passed_; }
    const std::string& description() const { return description_; }
    /// A launch's slots, with the counts of the sets that the user does not give.
    void start_slots(std::span<ir::word> slots) const;

private:
    void watch_faults();
    void prepare_apply(std::size_t elements);
    std::optional<std::string> take_fault() const;

    std::shared_ptr<const Executor> exec_;  // outlives the kernels
    const Backend& backend_;
    device_profile device_;
    ir::program program_;
    std::vector<chain_stage> stages_;
    std::vector<int> passed_;
    std::string description_;

    std::vector<std::string> fault_messages_;
    owned_memory fault_words_;
    bool host_sees_faults_ = false;
    std::optional<fault_log::registration> registration_;

    std::size_t batch_ = 0;
    std::vector<ir::word> own_slots_;
    std::optional<chain_workspace> workspace_;
    mutable std::mutex workspace_mutex_;
};

}  // namespace sumac::detail
