#pragma once

#include "core/transport.hpp"
#include "ir/layout.hpp"

#include <functional>
#include <span>

namespace sumac::detail {

using index_list = std::vector<std::uint32_t>;

/// Calls `check`, and throws on every rank if that throws on any. With no transport there is one.
void check_together(const Transport* ranks, const std::function<void()>& check);

/// Where the indices of one halo lead. A gather gets a ghost for each point of another rank that
/// they name. A scatter-add sends a value for each index, and the receiver takes those as ghosts.
class halo_route {
public:
    halo_route() = default;
    /// Checks the ranks, and numbers the ghosts in `indices`.
    halo_route(const ir::program& p, const ir::index_map& map, index_list& indices,
               std::span<const std::int32_t> owners, const Transport* ranks);

    /// Collective. Tells the other ranks what the map names of theirs.
    void connect(const ir::program& p, const ir::index_map& map, std::span<const ir::word> slots,
                 const Transport& ranks);

    /// For each rank: the points of the step's input that go there, and how many ghosts come back.
    rank_lists sent_by(const ir::step& step) const;
    std::map<int, std::size_t> received_by(const ir::step& step) const;
    /// The target of each ghost of a scatter-add.
    index_list arrivals() const;

private:
    /// For each rank: which indices are its own, what they name, and what its indices name here.
    rank_lists places_, named_, named_here_;
};

}  // namespace sumac::detail
