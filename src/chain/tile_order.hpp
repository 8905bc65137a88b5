#pragma once

#include "chain/map_tables.hpp"

namespace sumac::detail {

/// A halo whose messages a kernel packs and starts.
struct sent_halo {
    std::shared_ptr<Exchange> exchange;
    /// The kernel's argument that has the values.
    std::size_t argument;
    /// The tile that sends each value, through the messages in turn.
    index_list tiles;
    /// Whether the kernel also reads the ghosts of the round before, which has the same buffers.
    bool is_read_here = false;
};

/// How the last stage that writes a field could send the values at `points` of it. Nothing unless
/// that is a GPU's generated kernel, with at most one tile that writes each. A kernel that scatters
/// them needs the `maps`.
std::optional<sent_halo> sent_by_tiles(const chain_plan& plan, const chain_stage& stage,
                                       std::size_t elements, const checked_maps* maps, int field,
                                       const std::shared_ptr<Exchange>& exchange,
                                       const index_list& points);

using stage_launcher = std::function<void(const chain_stage&, const ir::launch_request&)>;

/// The launches of a kernel for all of its tiles. If only some read ghosts, those are a second
/// part. The tiles that send lead their part, which then runs a kernel with an epilogue for that.
class tile_order {
public:
    /// Blocks.
    tile_order(const chain_plan& plan, const chain_stage& stage, std::vector<bool> has_ghost,
               std::vector<sent_halo> sent);
    tile_order(const tile_order&) = delete;
    tile_order& operator=(const tile_order&) = delete;

    bool is_split() const { return parts_.size() > 1; }
    /// `request` is for all elements.
    void launch(std::size_t part, ir::launch_request request, const stage_launcher& launch) const;

    const std::vector<bool>& has_ghost() const { return has_ghost_; }
    const std::vector<sent_halo>& sent() const { return sent_; }
    std::size_t bytes() const { return bytes_; }

private:
    struct tile_part {
        std::size_t count = 0, senders = 0;
        /// Tiles that follow each other and send nothing have no list, but a first.
        std::size_t first = 0;
        owned_memory list, sends;
        /// The halos that no earlier part has begun to send.
        std::vector<const sent_halo*> begun;
    };

    void add_part(const Backend& backend, bool is_border, const std::vector<bool>& sends);
    void compile_sender(const Backend& backend);
    std::vector<ir::word> table_of_sends(std::span<const std::uint32_t> senders,
                                         std::span<const sent_halo* const> begun) const;
    template <typename T>
    owned_memory upload(const Backend& backend, const std::vector<T>& table);

    const chain_stage& stage_;
    std::vector<bool> has_ghost_;
    std::vector<sent_halo> sent_;
    chain_stage sender_;
    /// Those of all messages in turn.
    owned_memory requests_;
    std::vector<tile_part> parts_;
    std::size_t bytes_ = 0;
};

}  // namespace sumac::detail
