#pragma once

#include "passes/analysis.hpp"

#include <functional>
#include <set>

namespace sumac::detail::passes {

/// The fields that one kernel reads from main memory and writes to it, at its own elements.
struct own_traffic {
    /// `is_wanted` tells whether what a step writes to `writes[place]` must be stored.
    own_traffic(const ir::program& p, std::span<const ir::step> steps,
                const std::function<bool(std::size_t step, std::size_t place)>& is_wanted);
    explicit own_traffic(const segment& steps);

    std::set<int> loaded, stored;
    /// For one element.
    std::size_t bytes = 0;
};

/// What the steps cannot do without, for one element.
struct segment_work {
    /// To and from main memory.
    std::size_t bytes = 0;
    double multiply_adds = 0;

    /// In cycles of one compute unit.
    double floor(const device_profile& device) const;
};
segment_work work_of(const segment& steps);

/// Whether most of those bytes lie side by side along the elements, and not along the points.
bool is_mostly_across(const segment& steps);

/// Whether a field's variables interleave too finely for neighbouring elements to share a sector.
bool has_narrow_runs(const segment& steps);

}  // namespace sumac::detail::passes
