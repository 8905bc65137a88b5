#pragma once

#include "chain/chain_plan.hpp"
#include "chain/halo_routes.hpp"

namespace sumac::detail {

/// A chain's maps on the host, each in its place.
struct checked_maps {
    /// Checks the indices against the counts in `slots`, but for those of other ranks.
    checked_maps(const ir::program& p, const std::vector<map_indices>& given,
                 std::span<const ir::word> slots, const Transport* ranks);

    std::vector<index_list> indices;
    std::vector<halo_route> routes;
};

/// Blocks.
owned_memory upload_bytes(const Backend& backend, std::span<const std::byte> table);
inline owned_memory upload_indices(const Backend& backend, const index_list& table) {
    return upload_bytes(backend, std::as_bytes(std::span(table)));
}

/// A chain's maps on its device, in the forms that `ir::slot_list` describes.
class map_tables {
public:
    /// Enters its addresses in `slots`. Blocks.
    map_tables(const chain_plan& plan, const checked_maps& checked, std::span<ir::word> slots);

    /// Whether this step clears what the scatters after it all overwrite.
    bool is_needless(std::size_t step) const { return is_needless_[step]; }
    std::size_t bytes() const { return bytes_; }

private:
    ir::word upload(const Backend& backend, const index_list& table);

    std::vector<std::shared_ptr<void>> memory_;
    std::vector<bool> is_needless_;
    std::size_t bytes_ = 0;
};

}  // namespace sumac::detail
