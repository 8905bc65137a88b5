#include "chain/map_tables.hpp"

#include "chain/declarations.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

namespace sumac::detail {
namespace {

std::size_t points_on(const ir::program& p, const ir::index_map& map,
                      const ir::index_map::side& side, std::span<const ir::word> slots) {
    const auto elements = slots[ir::slot_list(p).count(side.set)];
    require(elements < (map.options.halo ? ir::first_ghost : ir::no_index) / side.points,
            "'{}' has {} elements of {} points on one side, but a {} points", map.name, elements,
            side.points, map.options.halo ? "halo has fewer than 2^31" : "map has fewer than 2^32");
    return elements * side.points;
}

template <typename Index>
index_list checked_indices(const ir::program& p, const ir::index_map& map,
                           std::span<const Index> given, std::span<const ir::word> slots,
                           std::span<const std::int32_t> owners, int own_rank) {
    const auto wanted = points_on(p, map, map.from, slots);
    const auto limit = points_on(p, map, map.to, slots);
    require(given.size() == wanted, "the map '{}' has {} indices, but {} elements of '{}' need {}",
            map.name, given.size(), wanted / map.from.points, p.sets[map.from.set], wanted);
    require(owners.empty() || map.options.halo, "the map '{}' has ranks, but is not a halo",
            map.name);
    require(owners.empty() || owners.size() == wanted, "the map '{}' has {} indices, but {} ranks",
            map.name, wanted, owners.size());
    index_list indices(wanted);
    const int base = p.index_base;
    for (std::size_t i = 0; i < wanted; ++i) {
        const auto index = static_cast<std::size_t>(given[i]) - base;
        const bool is_own = owners.empty() || owners[i] == own_rank;
        if (index >= (is_own ? limit : ir::first_ghost) &&
            !(map.options.partial && given[i] == base - 1)) {
            refuse(
                "the map '{}' has the index {} for point {} of element {}, but '{}' has only {} "
                "{}{}",
                map.name, given[i], i % map.from.points + base, i / map.from.points + base,
                p.sets[map.to.set], limit, map.options.whole_elements ? "elements" : "points",
                base == 0 ? "" : ", which count from 1");
        }
        indices[i] = static_cast<std::uint32_t>(index);
    }
    return indices;
}

/// From `[element][point]` to the preferred layout.
index_list in_blocks(const index_list& plain, std::size_t points, std::size_t run) {
    if (run == 1) return plain;
    const auto at = ir::blocked(points, 1, 1, run);
    const auto elements = plain.size() / points;
    index_list table(at.extent_of(elements));
    for (std::size_t e = 0; e < elements; ++e) {
        const auto start = at.start_of(e);
        for (std::size_t point = 0; point < points; ++point)
            table[start + point * at.point] = plain[e * points + point];
    }
    return table;
}

/// For each target where its sources start, and those in their order. The ghosts come last.
std::pair<index_list, index_list> transposed_map(const index_list& targets,
                                                 const index_list& arrivals, std::size_t count) {
    const auto each_source = [&](const auto& visit) {
        for (std::uint32_t i = 0; i < targets.size(); ++i) {
            if (targets[i] < count) visit(targets[i], i);
        }
        for (std::uint32_t i = 0; i < arrivals.size(); ++i) visit(arrivals[i], ir::first_ghost + i);
    };
    index_list starts(count + 1);
    each_source([&](auto target, auto /*source*/) { ++starts[target + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    index_list sources(starts.back() + ir::sources_ahead);
    auto next = starts;
    each_source([&](auto target, auto source) { sources[next[target]++] = source; });
    return {std::move(starts), std::move(sources)};
}

/// Refuses scatters that would race, and tells which clears they make needless.
std::vector<bool> check_scatters(const ir::program& p, const std::vector<index_list>& maps,
                                 std::span<const ir::word> slots) {
    struct coverage {
        std::vector<bool> is_named;
        std::size_t named = 0;
        std::optional<std::size_t> clear;
    };
    std::map<int, coverage> open;
    std::vector<bool> is_needless(p.steps.size());
    for (std::size_t i = 0; i < p.steps.size(); ++i) {
        const auto& step = p.steps[i];
        if (step.what != ir::step::kind::scatter || step.beta != 0) {
            for (const int f : step.reads) open.erase(f);
            for (const int f : step.writes) open.erase(f);
            if (step.what == ir::step::kind::clear) open[step.output()].clear = i;
            continue;
        }
        open.erase(step.reads.front());
        const auto& output = p.fields[step.output()];
        const auto& map = p.maps[step.map];
        auto& so_far = open[step.output()];
        so_far.is_named.resize(slots[ir::slot_list(p).count(output.set)] * output.points);
        const std::size_t width = output.points / map.to.points;
        for (const std::size_t target : maps[step.map]) {
            for (auto point = target * width;
                 target != ir::no_index && point < (target + 1) * width; ++point, ++so_far.named) {
                if (so_far.is_named[point]) {
                    refuse(
                        "the index {} of the map '{}' is scattered to twice in '{}'; to add up, "
                        "use scatter_add",
                        target + p.index_base, map.name, output.name);
                }
                so_far.is_named[point] = true;
            }
        }
        if (so_far.clear && so_far.named == so_far.is_named.size())
            is_needless[*so_far.clear] = true;
    }
    return is_needless;
}

/// The stages of a time step are often several chains with the same maps, and then share them.
std::shared_ptr<void> shared_upload(const Backend& backend, const index_list& table) {
    using likeness = std::tuple<const Backend*, std::size_t, std::size_t>;
    static auto* const mutex = new std::mutex;
    static auto* const living = new std::map<likeness, std::weak_ptr<void>>;
    const std::string_view bytes(reinterpret_cast<const char*>(table.data()),
                                 std::span(table).size_bytes());
    const likeness key{&backend, bytes.size(), std::hash<std::string_view>()(bytes)};
    std::unique_lock lock(*mutex);
    std::erase_if(*living, [](const auto& one) { return one.second.expired(); });
    auto memory = (*living)[key].lock();
    lock.unlock();
    if (memory) {
        index_list there(table.size());
        backend.copy({there.data(), memory.get(), bytes.size()});
        backend.synchronize();
        if (there == table) return memory;
    }
    memory = upload_indices(backend, table);
    lock.lock();
    if (!table.empty()) (*living)[key] = memory;
    return memory;
}

}  // namespace

checked_maps::checked_maps(const ir::program& p, const std::vector<map_indices>& given,
                           std::span<const ir::word> slots, const Transport* ranks)
    : indices(p.maps.size()), routes(p.maps.size()) {
    std::vector<bool> is_given(p.maps.size());
    const int own = ranks != nullptr ? ranks->rank() : 0;
    for (const auto& one : given) {
        const int index = find_map(p, one.map);
        require(index >= 0, "the chain has no map '{}'", one.map);
        require(!is_given[index], "'{}' is given twice", one.map);
        is_given[index] = true;
        const auto& map = p.maps[index];
        if (map.from.set < 0) continue;
        indices[index] = one.wide.empty()
                             ? checked_indices(p, map, one.narrow, slots, one.ranks, own)
                             : checked_indices(p, map, one.wide, slots, one.ranks, own);
        routes[index] = halo_route(p, map, indices[index], one.ranks, ranks);
    }
    for (std::size_t i = 0; i < indices.size(); ++i)
        require(is_given[i] || p.maps[i].from.set < 0, "the map '{}' is missing", p.maps[i].name);
}

owned_memory upload_bytes(const Backend& backend, std::span<const std::byte> table) {
    const auto bytes = table.size();
    auto memory = allocate_owned(backend, bytes);
    if (bytes > 0) backend.copy({memory.get(), table.data(), bytes});
    backend.synchronize();
    return memory;
}

ir::word map_tables::upload(const Backend& backend, const index_list& table) {
    memory_.push_back(shared_upload(backend, table));
    bytes_ += table.size() * sizeof(std::uint32_t);
    return reinterpret_cast<ir::word>(memory_.back().get());
}

map_tables::map_tables(const chain_plan& plan, const checked_maps& checked,
                       std::span<ir::word> slots) {
    const auto& p = plan.program();
    const auto& maps = checked.indices;
    is_needless_ = check_scatters(p, maps, slots);

    const ir::slot_list places(p);
    const auto run = plan.device().preferred_run;
    for (const auto& step : p.steps) {
        if (step.map < 0) continue;
        const auto& map = p.maps[step.map];
        if (step.what != ir::step::kind::scatter_add ||
            plan.backend().chain_compiler() == nullptr) {
            auto& slot = slots[places.targets(step.map)];
            if (slot == 0)
                slot = upload(plan.backend(), in_blocks(maps[step.map], map.from.points, run));
            if (step.what == ir::step::kind::scatter_add && step.halo >= 0) {
                auto arrivals = checked.routes[step.map].arrivals();
                arrivals.push_back(ir::no_index);
                slots[places.sources(step.map)] = upload(plan.backend(), arrivals);
            }
        } else if (slots[places.starts(step.map)] == 0) {
            const auto [starts, sources] =
                transposed_map(maps[step.map], checked.routes[step.map].arrivals(),
                               points_on(p, map, map.to, slots));
            slots[places.starts(step.map)] = upload(plan.backend(), starts);
            slots[places.sources(step.map)] = upload(plan.backend(), sources);
        }
    }
}

}  // namespace sumac::detail
