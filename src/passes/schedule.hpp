#pragma once

#include "passes/dataflow.hpp"
#include "passes/segment_work.hpp"

namespace sumac::detail::passes {

struct schedule {
    ir::schedule_settings settings;
    dataflow flow;
    /// The cost model's guess, in cycles of one compute unit for one element.
    double cycles;
};

/// Nothing if the settings do not suit the steps or the device.
std::optional<schedule> schedule_with(const segment& steps, const ir::schedule_settings& settings);

/// The cost model's pick. Nothing if the steps do not fit; one step always does.
std::optional<schedule> choose_schedule(const segment& steps);

/// What the tuner tries first.
std::vector<ir::schedule_settings> picks_of_each_policy(const segment& steps);

/// What the tuner tries if these settings lead.
std::vector<ir::schedule_settings> neighbours_of(const segment& steps,
                                                 const ir::schedule_settings& best);

}  // namespace sumac::detail::passes
