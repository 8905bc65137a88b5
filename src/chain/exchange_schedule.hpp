#pragma once

#include "chain/map_tables.hpp"

namespace sumac::detail {

/// Whether any step needs the other ranks.
bool spans_ranks(const ir::program& p);

/// When a bound chain's messages start and finish, and what runs meanwhile. Each starts as soon as
/// its values are written, and finishes only when a stage needs it. A kernel that reads ghosts is
/// launched twice: for its tiles that read none, and after the finish for the others.
class exchange_schedule {
public:
    /// Collective. Throws std::invalid_argument on all ranks unless they have the same exchanges.
    static void require_alike(const ir::program& p, const Transport& ranks);

    /// Collective. Enters the ghosts' addresses in `slots`, and may double the number of partial
    /// results there, for which the workspace must have room.
    exchange_schedule(const chain_plan& plan, const checked_maps& maps, const Transport& ranks,
                      std::span<ir::word> slots);
    exchange_schedule(const exchange_schedule&) = delete;
    exchange_schedule& operator=(const exchange_schedule&) = delete;
    ~exchange_schedule();

    /// Once, with the border's slots and no element.
    void clear_border_sums(const ir::launch_request& request) const;
    /// The slots for the second launch of a kernel, whose partial results go after the first's.
    std::vector<ir::word> border_slots(std::span<const ir::word> slots) const;
    /// Refuses arrays that the halos' lists of values do not fit.
    void require_same_rows(std::span<const ir::word> before, std::span<const ir::word> now) const;

    /// Throws if an earlier launch has left the ranks out of step.
    void begin_launch() const;
    /// Queues stage `index` by `launch`, between the starts and finishes that go with it.
    void run(std::size_t index, ir::launch_request request, const ir::word* border_slots,
             const std::function<void(const ir::launch_request&)>& launch) const;
    /// Finishes what no stage has needed.
    void end_launch(const ir::word* slots) const;

    std::size_t bytes() const { return bytes_; }

private:
    struct timed_exchange {
        const ir::step* step;
        /// The stages that it starts before, and that need it.
        std::size_t start, finish;
        std::shared_ptr<Exchange> exchange;
    };
    /// The tiles with no ghost come first.
    struct tile_order {
        owned_memory tiles;
        std::size_t interior = 0, all = 0;
    };

    std::shared_ptr<Exchange> new_halo(const ir::step& step, const halo_route& route,
                                       const Transport& ranks, std::span<ir::word> slots);
    tile_order order_tiles(const chain_stage& stage, const checked_maps& maps,
                           std::span<const ir::word> slots);
    bool has_partial_results(const chain_stage& stage) const;
    void start(std::size_t stage, const ir::word* slots) const;
    void finish(std::size_t stage, bool halos, const ir::word* slots) const;
    std::exception_ptr failure() const;

    const chain_plan& plan_;
    const ir::program& p_;
    std::vector<owned_memory> ghosts_;
    std::vector<timed_exchange> exchanges_;
    /// For each stage; empty for one that is launched whole.
    std::vector<tile_order> orders_;
    bool has_border_sums_ = false;
    std::size_t bytes_ = 0;
    mutable bool is_launching_ = false;
    bool is_reported_ = false;
    std::optional<fault_log::registration> registration_;
};

}  // namespace sumac::detail
