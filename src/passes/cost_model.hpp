#pragma once

#include "passes/dataflow.hpp"

namespace sumac::detail::passes {

/// Weighs the settings that do not change a kernel's graph. Its constants are fitted to times on
/// Hopper GPUs and x86 CPUs, and a kernel at its floor comes out at about twice that.
class cost_model {
public:
    cost_model(const segment& steps, const dataflow& flow, product_policy policy);

    /// A guess at what a thread needs so as not to spill.
    int registers() const { return registers_; }
    /// Of one compute unit for one element.
    double cycles(const ir::schedule_settings& settings, std::size_t scratch) const;

private:
    /// A task or a tile product, for one element.
    struct load {
        int phase;
        /// Of a task.
        int points = 0, items = 0;
        /// Of a tile product.
        int rows = 0, variables = 0;
        double cycles = 0;
        /// How often a thread waits for main memory in each turn.
        int waits = 0;
        bool only_stages = true;
    };

    /// Its time on a whole tile with idle lanes, and the parts that a warp may take.
    std::pair<double, int> work_in(const load& one, int elements) const;
    double by_phases(const ir::schedule_settings& settings, std::size_t scratch) const;
    double thread_slowdown(const ir::schedule_settings& settings, std::size_t scratch) const;
    double vector_slowdown(const ir::schedule_settings& settings, std::size_t scratch) const;

    const device_profile& device_;
    double real_bytes_;
    int phases_;
    double memory_;
    int registers_ = 0;
    /// Of the task that needs the most.
    int hungriest_points_ = 0;
    bool is_narrow_;
    /// In the order of their phases.
    std::vector<load> loads_;
    /// Such lines have all of their loads under way at once, but read each value several times.
    bool has_inlined_ = false;
};

}  // namespace sumac::detail::passes
