#pragma once

#include "chain/chain_plan.hpp"

namespace sumac::detail {

struct built_stages {
    std::vector<chain_stage> stages;
    std::vector<std::string> fault_messages;
};

/// These refer to the program.
built_stages interpreted_stages(const ir::program& p, const device_profile& device);
built_stages compiled_stages(const std::shared_ptr<const Executor>& exec, const ir::program& p,
                             const device_profile& device, const chain_options& options,
                             const schedule_override& change);

/// Compiles the stage's `kernel`, and sets `compiled` and `launch`.
void compile_stage(const Backend& backend, chain_stage& stage);

}  // namespace sumac::detail
