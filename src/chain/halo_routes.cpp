#include "chain/halo_routes.hpp"

#include "chain/declarations.hpp"

#include <algorithm>

namespace sumac::detail {
namespace {

std::vector<long long> distinct_points(std::vector<long long> points) {
    std::sort(points.begin(), points.end());
    points.erase(std::unique(points.begin(), points.end()), points.end());
    return points;
}

}  // namespace

void check_together(const Transport* ranks, const std::function<void()>& check) {
    if (ranks == nullptr || ranks->size() == 1) return check();
    std::string complaint;
    try {
        check();
    } catch (const std::exception& error) {
        complaint = fmt::format("on rank {}, {}", ranks->rank(), error.what());
    }
    ranks->agree(complaint);
}

halo_route::halo_route(const ir::program& p, const ir::index_map& map, index_list& indices,
                       std::span<const std::int32_t> owners, const Transport* ranks) {
    const int own = ranks != nullptr ? ranks->rank() : 0;
    for (std::size_t i = 0; i < owners.size(); ++i) {
        if (indices[i] == ir::no_index || owners[i] == own) continue;
        const int owner = owners[i] == loopback_rank ? own : owners[i];
        if (ranks == nullptr || owner < 0 || owner >= ranks->size()) {
            refuse("the map '{}' has the rank {} for point {} of element {}, but {}", map.name,
                   owners[i], i % map.from.points + p.index_base,
                   i / map.from.points + p.index_base,
                   ranks != nullptr ? fmt::format("the last is {}", ranks->size() - 1)
                                    : "bind was given no communicator");
        }
        places_[owner].push_back(static_cast<long long>(i));
        named_[owner].push_back(indices[i]);
    }
    auto ghost = ir::first_ghost;
    for (const auto& [owner, places] : places_) {
        const auto points = distinct_points(named_[owner]);
        for (const auto i : places) {
            indices[i] = ghost + (std::lower_bound(points.begin(), points.end(), indices[i]) -
                                  points.begin());
        }
        ghost += points.size();
    }
}

void halo_route::connect(const ir::program& p, const ir::index_map& map,
                         std::span<const ir::word> slots, const Transport& ranks) {
    named_here_ = ranks.deliver(named_);
    check_together(&ranks, [&] {
        const auto limit = slots[ir::slot_list(p).count(map.to.set)] * map.to.points;
        std::size_t count = slots[ir::slot_list(p).count(map.from.set)] * map.from.points;
        for (const auto& [rank, points] : named_here_) {
            const auto last = *std::max_element(points.begin(), points.end());
            require(std::cmp_less(last, limit),
                    "'{}' has only {} {}, but the map '{}' of rank {} has the index {} for it",
                    p.sets[map.to.set], limit, map.options.whole_elements ? "elements" : "points",
                    map.name, rank, last + p.index_base);
            count += points.size();
        }
        require(count < ir::first_ghost, "the halo '{}' has 2^31 points or more", map.name);
    });
}

rank_lists halo_route::sent_by(const ir::step& step) const {
    if (step.what != ir::step::kind::gather) return places_;
    auto sent = named_here_;
    for (auto& [rank, points] : sent) points = distinct_points(std::move(points));
    return sent;
}

std::map<int, std::size_t> halo_route::received_by(const ir::step& step) const {
    const bool gathers = step.what == ir::step::kind::gather;
    std::map<int, std::size_t> counts;
    for (const auto& [rank, points] : gathers ? named_ : named_here_)
        counts[rank] = gathers ? distinct_points(points).size() : points.size();
    return counts;
}

index_list halo_route::arrivals() const {
    index_list targets;
    for (const auto& [rank, points] : named_here_)
        targets.insert(targets.end(), points.begin(), points.end());
    return targets;
}

}  // namespace sumac::detail
