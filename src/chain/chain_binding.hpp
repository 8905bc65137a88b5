#pragma once

#include "chain/exchange_schedule.hpp"

namespace sumac::detail {

/// What a `bound_chain` is, whatever its precision.
class chain_binding {
public:
    chain_binding(std::shared_ptr<const chain_plan> plan, const std::vector<set_size>& sizes,
                  const std::vector<chain_operand>& arrays, const std::vector<map_indices>& maps,
                  const Transport* ranks);
    /// Shares the maps and the workspace.
    chain_binding(const chain_binding& other, const std::vector<chain_operand>& replaced);

    void launch(const void* scalars, std::size_t count, const launch_options& options) const;
    /// For a launch that is checked. Steps on the set `ranged` run from `first` up to `last`.
    /// Once a CPU's kernel has found a `fault`, only the messages go on, since other ranks wait.
    void queue_stages(const void* scalars, int ranged, std::size_t first, std::size_t last,
                      std::exception_ptr& fault,
                      const exchange_schedule::tile_orders& orders = {}) const;
    /// For `queue_stages`, if a whole launch of `next` follows at once.
    exchange_schedule::tile_orders orders_before(const chain_binding& next) const {
        if (!exchanges_ || !next.exchanges_) return {};
        return exchanges_->orders_before(*next.exchanges_, slots_, next.slots_);
    }
    /// After a failure of launches that belong together, whose messages may be half started.
    void leave_out_of_step() const {
        if (exchanges_) exchanges_->leave_out_of_step();
    }
    std::size_t allocated_bytes() const {
        return maps_->bytes() + workspace_->bytes() + (exchanges_ ? exchanges_->bytes() : 0);
    }
    const chain_plan& plan() const { return *plan_; }
    std::size_t size_of(int set) const {
        return slots_[ir::slot_list(plan_->program()).count(set)];
    }

private:
    void bind_sizes(const std::vector<set_size>& sizes);
    void bind_arrays(const std::vector<chain_operand>& given,
                     const std::vector<chain_operand>& otherwise);

    std::shared_ptr<const chain_plan> plan_;
    std::vector<ir::word> slots_, border_slots_;
    /// Their names are the plan's own.
    std::vector<chain_operand> arrays_;
    std::shared_ptr<const map_tables> maps_;
    std::shared_ptr<const chain_workspace> workspace_;
    /// Null on one rank.
    std::shared_ptr<const exchange_schedule> exchanges_;
};

}  // namespace sumac::detail
