#pragma once

#include "chain/tile_order.hpp"

namespace sumac::detail {

/// Whether any step needs the other ranks.
bool spans_ranks(const ir::program& p);

/// When a bound chain's messages start and finish, and what runs meanwhile. Each starts as soon as
/// its values are written, on a GPU by the kernel that writes them, and finishes only when a stage
/// needs it. A kernel that reads ghosts is launched twice: for its tiles that read none, and after
/// the finish for the others.
class exchange_schedule {
public:
    /// For each stage; null for one that is launched as it is.
    using tile_orders = std::vector<std::shared_ptr<const tile_order>>;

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

    /// The orders for a launch that `next` follows at once, whose kernels start those of the next's
    /// halos that they write the values of. Blocks.
    tile_orders orders_before(const exchange_schedule& next, std::span<const ir::word> slots,
                              std::span<const ir::word> next_slots) const;

    /// Throws if an earlier launch has left the ranks out of step.
    void begin_launch() const;
    /// Queues stage `index` by `launch`, between the starts and finishes that go with it. With no
    /// `orders`, it takes those of a launch on its own.
    void run(std::size_t index, ir::launch_request request, const ir::word* border_slots,
             const tile_orders& orders, const stage_launcher& launch) const;
    /// Finishes what no stage has needed.
    void end_launch(const ir::word* slots) const;

    /// Fails all later launches.
    void leave_out_of_step() const { is_launching_ = true; }

    std::size_t bytes() const { return bytes_; }

private:
    struct timed_exchange {
        const ir::step* step;
        /// The stages that it starts before, and that need it.
        std::size_t start, finish;
        std::shared_ptr<Exchange> exchange;
        /// Of a halo: the points of its input that it sends, through the messages in turn.
        index_list points;
    };

    void make_halo(timed_exchange& halo, const checked_maps& maps, const Transport& ranks,
                   std::span<ir::word> slots);
    std::shared_ptr<const tile_order> order_tiles(std::size_t index, const checked_maps& maps,
                                                  std::span<const ir::word> slots) const;
    std::size_t elements_of(const chain_stage& stage, const ir::word* slots) const;
    /// The stage that last writes the input of one of `next`'s halos, and its own field for that.
    std::optional<std::pair<std::size_t, int>> last_writer(
        const exchange_schedule& next, const timed_exchange& halo, std::span<const ir::word> slots,
        std::span<const ir::word> next_slots) const;
    bool has_partial_results(const chain_stage& stage) const;
    void start(std::size_t stage, const ir::word* slots) const;
    void finish(std::size_t stage, bool halos, const ir::word* slots) const;
    std::exception_ptr failure() const;

    const chain_plan& plan_;
    const ir::program& p_;
    std::vector<owned_memory> ghosts_;
    std::vector<timed_exchange> exchanges_;
    tile_orders orders_;
    bool has_border_sums_ = false;
    std::size_t bytes_ = 0;
    mutable bool is_launching_ = false;
    bool is_reported_ = false;
    std::optional<fault_log::registration> registration_;
};

}  // namespace sumac::detail
