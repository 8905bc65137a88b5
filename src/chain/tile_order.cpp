#include "chain/tile_order.hpp"

#include "chain/stages.hpp"
#include "core/arithmetic.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace sumac::detail {
namespace {

/// Values that a kernel leaves as they are go to its tiles in runs of this length.
constexpr std::size_t unwritten_run = 256;

/// Enters the tile that a scatter writes each point from. False if another tile has one already.
bool enter_scatter(const ir::program& p, const ir::step& step, const index_list& targets,
                   std::size_t tile_elements, index_list& writers) {
    const auto& map = p.maps[step.map];
    const std::size_t width = p.fields[step.output()].points / map.to.points;
    for (std::size_t i = 0; i < targets.size(); ++i) {
        const std::uint32_t tile = i / map.from.points / tile_elements;
        for (std::size_t j = 0; targets[i] != ir::no_index && j < width; ++j) {
            const auto point = targets[i] * width + j;
            if (point >= writers.size()) break;
            const auto earlier = std::exchange(writers[point], tile);
            if (earlier != ir::no_index && earlier != tile) return false;
        }
    }
    return true;
}

/// Each run of values from one tile is a write across the link, of a sector at least. A packing
/// kernel fills all sectors, but its launch costs as much as some thousand writes.
bool is_too_scattered(const index_list& tiles, std::size_t value_bytes) {
    constexpr std::size_t sector_bytes = 32, writes_of_a_launch = 2048;
    std::size_t runs = 1;
    for (std::size_t i = 1; i < tiles.size(); ++i) runs += tiles[i] != tiles[i - 1];
    return runs > tiles.size() * value_bytes / sector_bytes + writes_of_a_launch;
}

void start_within(std::span<const sent_halo* const> halos, const std::function<void()>& launch) {
    if (halos.empty()) return launch();
    const auto others = [&] { start_within(halos.subspan(1), launch); };
    halos.front()->exchange->start_by(std::cref(others));
}

}  // namespace

std::optional<sent_halo> sent_by_tiles(const chain_plan& plan, const chain_stage& stage,
                                       std::size_t elements, const checked_maps* maps, int field,
                                       const std::shared_ptr<Exchange>& exchange,
                                       const index_list& points) {
    if (!stage.kernel || elements == 0 || points.empty() || exchange->kernel_messages().empty())
        return std::nullopt;
    const auto& p = plan.program();
    const auto& arguments = stage.kernel->arguments;
    const auto argument = std::ranges::find_if(arguments, [&](const ir::argument& one) {
        return one.what == ir::argument::kind::pointer && one.index == ir::slot_list::data(field);
    });
    if (argument == arguments.end()) return std::nullopt;

    const auto tile_elements = stage.compiled->elements();
    index_list writers;
    bool writes_its_own = false;
    for (auto i = stage.first_step; i < stage.last_step; ++i) {
        const auto& step = p.steps[i];
        if (std::ranges::count(step.writes, field) == 0) continue;
        if (step.what == ir::step::kind::scatter && maps != nullptr) {
            writers.resize(std::ranges::max(points) + 1, ir::no_index);
            if (!enter_scatter(p, step, maps->indices[step.map], tile_elements, writers))
                return std::nullopt;
        } else if (p.is_remote(step, field) || step.what == ir::step::kind::clear ||
                   step.spans_ranks) {
            return std::nullopt;
        } else {
            writes_its_own = true;
        }
    }
    if (writes_its_own && !writers.empty()) return std::nullopt;

    sent_halo sent{exchange, std::size_t(argument - arguments.begin())};
    const auto& shape = p.fields[field];
    for (const auto point : points) {
        auto tile = writers.empty() ? point / shape.points / tile_elements : writers[point];
        if (tile == ir::no_index)
            tile = sent.tiles.size() / unwritten_run % ceil_div(elements, tile_elements);
        sent.tiles.insert(sent.tiles.end(), shape.planes(), tile);
    }
    if (is_too_scattered(sent.tiles, ir::bytes_of(shape.element))) return std::nullopt;
    return sent;
}

tile_order::tile_order(const chain_plan& plan, const chain_stage& stage,
                       std::vector<bool> has_ghost, std::vector<sent_halo> sent)
    : stage_(stage), has_ghost_(std::move(has_ghost)), sent_(std::move(sent)) {
    std::vector<bool> sends(has_ghost_.size());
    std::vector<kt::drequest> requests;
    for (const auto& halo : sent_) {
        for (const auto tile : halo.tiles) {
            sends[tile] = true;
            if (halo.is_read_here) has_ghost_[tile] = true;  // so it runs after the finish
        }
        for (const auto& message : halo.exchange->kernel_messages())
            requests.push_back(message.request);
    }
    // Its receives start only when every tile is done with the ghosts.
    if (std::ranges::any_of(sent_, &sent_halo::is_read_here))
        std::transform(sends.begin(), sends.end(), has_ghost_.begin(), sends.begin(),
                       std::logical_or());
    if (!sent_.empty()) {
        requests_ = upload(plan.backend(), requests);
        compile_sender(plan.backend());
    }
    for (const bool is_border : {false, true}) add_part(plan.backend(), is_border, sends);
}

template <typename T>
owned_memory tile_order::upload(const Backend& backend, const std::vector<T>& table) {
    bytes_ += std::span(table).size_bytes();
    return upload_bytes(backend, std::as_bytes(std::span(table)));
}

// Only now, so that a chain pays for sending only where it does.
void tile_order::compile_sender(const Backend& backend) {
    std::set<std::size_t> arguments;
    for (const auto& halo : sent_) arguments.insert(halo.argument);
    auto kernel = std::make_shared<ir::kernel>(*stage_.kernel);
    kernel->takes_list = true;
    kernel->sent.assign(arguments.begin(), arguments.end());
    sender_ = stage_;
    sender_.kernel = std::move(kernel);
    compile_stage(backend, sender_);
}

void tile_order::add_part(const Backend& backend, bool is_border, const std::vector<bool>& sends) {
    index_list tiles;
    for (std::uint32_t tile = 0; tile < has_ghost_.size(); ++tile) {
        if (has_ghost_[tile] == is_border) tiles.push_back(tile);
    }
    if (tiles.empty()) return;
    tile_part part{.count = tiles.size(), .first = tiles.front()};
    part.senders =
        std::stable_partition(tiles.begin(), tiles.end(), [&](auto one) { return sends[one]; }) -
        tiles.begin();
    if (part.senders > 0 || tiles.back() - tiles.front() >= tiles.size())
        part.list = upload(backend, tiles);
    for (const auto& halo : sent_) {
        if (is_border ==
            std::ranges::all_of(halo.tiles, [&](auto one) -> bool { return has_ghost_[one]; }))
            part.begun.push_back(&halo);
    }
    if (part.senders > 0)
        part.sends =
            upload(backend, table_of_sends(std::span(tiles).first(part.senders), part.begun));
    parts_.push_back(std::move(part));
}

std::vector<ir::word> tile_order::table_of_sends(std::span<const std::uint32_t> senders,
                                                 std::span<const sent_halo* const> begun) const {
    const auto& arguments = sender_.kernel->sent;
    const auto lists_each = arguments.size() + 1;
    std::vector<std::vector<ir::word>> lists(senders.size() * lists_each);
    const auto add = [&](std::uint32_t tile, std::size_t list, ir::word first, ir::word second) {
        const auto place = std::ranges::lower_bound(senders, tile);
        if (place == senders.end() || *place != tile) return;  // it is in the other part
        auto& pairs = lists[(place - senders.begin()) * lists_each + list];
        pairs.insert(pairs.end(), {first, second});
    };
    auto request = reinterpret_cast<ir::word>(requests_.get());
    for (const auto& halo : sent_) {
        const std::size_t list = std::ranges::find(arguments, halo.argument) - arguments.begin();
        const auto size = ir::bytes_of(sender_.kernel->arguments[halo.argument].element);
        auto tile = halo.tiles.begin();
        for (const auto& message : halo.exchange->kernel_messages()) {
            std::set<std::uint32_t> parts;
            for (std::size_t i = 0; i < message.indices.size(); ++i, ++tile) {
                add(*tile, list, message.indices[i],
                    reinterpret_cast<ir::word>(message.packed + i * size));
                parts.insert(*tile);
            }
            if (parts.empty() && std::ranges::count(begun, &halo) > 0)  // a receive
                parts.insert(senders.begin(),
                             halo.is_read_here ? senders.end() : senders.begin() + 1);
            for (const auto part : parts) add(part, arguments.size(), request, parts.size());
            request += sizeof(kt::drequest);
        }
    }
    std::vector<ir::word> table{lists.size() + 1};
    for (const auto& pairs : lists) table.push_back(table.back() + pairs.size());
    for (const auto& pairs : lists) table.insert(table.end(), pairs.begin(), pairs.end());
    return table;
}

void tile_order::launch(std::size_t part, ir::launch_request request,
                        const stage_launcher& launch) const {
    const auto& own = parts_[part];
    if (own.list) {
        request.listed = static_cast<const std::uint32_t*>(own.list.get());
        request.listed_tiles = own.count;
        request.sends = static_cast<const ir::word*>(own.sends.get());
        request.sending_tiles = own.senders;
    } else {
        const auto tile = stage_.compiled->elements();
        request.first = own.first * tile;
        request.last = std::min(request.last, (own.first + own.count) * tile);
    }
    const auto queue = [&] { launch(own.senders > 0 ? sender_ : stage_, request); };
    start_within(own.begun, std::cref(queue));
}

}  // namespace sumac::detail
