#include "chain/exchange_schedule.hpp"

#include "chain/declarations.hpp"
#include "core/arithmetic.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

namespace sumac::detail {
namespace {

/// Counted in steps: those before `start` write its values, and step `finish` needs the result.
struct exchange_span {
    const ir::step* step;
    std::size_t start, finish;
};

std::vector<exchange_span> exchange_spans(const ir::program& p) {
    const auto has = [](const std::vector<int>& fields, int f) {
        return std::find(fields.begin(), fields.end(), f) != fields.end();
    };
    std::vector<exchange_span> spans;
    for (std::size_t i = 0; i < p.steps.size(); ++i) {
        const auto& step = p.steps[i];
        if (step.halo >= 0) {
            auto start = i;
            while (start > 0 && !has(p.steps[start - 1].writes, step.reads.front())) --start;
            spans.push_back({&step, start, i});
        } else if (step.spans_ranks) {
            auto finish = i + 1;
            while (finish < p.steps.size() && !has(p.steps[finish].reads, step.output()) &&
                   !has(p.steps[finish].writes, step.output()))
                ++finish;
            spans.push_back({&step, i + 1, finish});
        }
    }
    return spans;
}

/// The offsets of all values at some points of a field, in the order of `ghost_addressing`.
std::vector<std::size_t> offsets_at(const chain_plan& plan, const ir::field& input,
                                    std::span<const std::uint32_t> points, std::size_t ld) {
    const auto at = addressing_of(plan.program(), input, plan.device().preferred_run);
    std::vector<std::size_t> offsets;
    offsets.reserve(points.size() * input.planes());
    for (const std::size_t point : points) {
        for (int i = 0; i < input.planes(); ++i) {
            offsets.push_back(
                at.start_of(point / input.points) +
                at.offset_of(i / input.variables, point % input.points, i % input.variables, ld));
        }
    }
    return offsets;
}

struct ghost_read {
    std::size_t element, ghost;
};

std::vector<ghost_read> ghost_reads(const ir::program& p, const ir::step& step,
                                    const checked_maps& maps) {
    const auto& map = p.maps[step.map];
    std::vector<ghost_read> reads;
    if (step.what == ir::step::kind::gather) {
        const auto& indices = maps.indices[step.map];
        for (std::size_t point = 0; point < indices.size(); ++point) {
            if (indices[point] >= ir::first_ghost && indices[point] != ir::no_index)
                reads.push_back({point / map.from.points, indices[point] - ir::first_ghost});
        }
    } else {
        for (const std::size_t point : maps.routes[step.map].arrivals())
            reads.push_back({point / map.to.points, reads.size()});
    }
    return reads;
}

/// Whether the tiles fetch few of the ghosts' cache lines more than once. Across a link each fetch
/// costs, and a random gather took 5 times as long as from a copy on the device.
bool reads_once(const std::vector<ghost_read>& reads, std::size_t tile, std::size_t ghost_bytes) {
    constexpr std::size_t line_bytes = 128;
    std::set<std::pair<std::size_t, std::size_t>> fetches;
    std::size_t lines = 0;
    for (const auto& [element, ghost] : reads) {
        const auto end = ceil_div((ghost + 1) * ghost_bytes, line_bytes);
        for (auto line = ghost * ghost_bytes / line_bytes; line < end; ++line)
            fetches.emplace(element / tile, line);
        lines = std::max(lines, end);
    }
    return 2 * fetches.size() <= 3 * lines;
}

halo_operand operand_at(ir::word address) {
    return {nullptr, reinterpret_cast<const void*>(address),
            std::numeric_limits<std::size_t>::max()};
}

}  // namespace

bool spans_ranks(const ir::program& p) {
    return std::any_of(p.steps.begin(), p.steps.end(),
                       [](const ir::step& one) { return one.halo >= 0 || one.spans_ranks; });
}

// Ranks may cut the steps into other kernels. None waits for a message that another starts only
// after a wait of its own, as long as the starts and the finishes have one order among the steps.
void exchange_schedule::require_alike(const ir::program& p, const Transport& ranks) {
    const auto spans = exchange_spans(p);
    std::vector<long long> outline{std::ssize(spans)};
    for (const auto& [step, start, finish] : spans) {
        const auto& input = p.fields[step->reads.front()];
        const auto values =
            step->halo >= 0 ? ghost_addressing(p, *step).block : std::size_t(input.planes());
        outline.insert(outline.end(),
                       {int(step->what), int(step->how), step->map,
                        int(p.fields[step->output()].element), std::int64_t(values)});
        for (const auto& other : spans) outline.push_back(other.finish < start);
    }
    const auto others = ranks.deliver({{(ranks.rank() + 1) % ranks.size(), outline}});
    check_together(&ranks, [&] {
        require(others.begin()->second == outline,
                "the chain has other halos or reductions than on rank {}, or another order of them",
                others.begin()->first);
    });
}

exchange_schedule::exchange_schedule(const chain_plan& plan, const checked_maps& maps,
                                     const Transport& ranks, std::span<ir::word> slots)
    : plan_(plan), p_(plan.program()) {
    const auto& stages = plan.stages();
    const auto stages_where = [&](const auto& holds) -> std::size_t {
        return std::count_if(stages.begin(), stages.end(), holds);
    };
    for (const auto& span : exchange_spans(p_)) {
        const auto& step = *span.step;
        if (step.spans_ranks && ranks.size() == 1) continue;
        auto& made = exchanges_.emplace_back(timed_exchange{
            &step, stages_where([&](auto& one) { return one.first_step < span.start; }),
            stages_where([&](auto& one) { return one.last_step <= span.finish; })});
        if (step.spans_ranks) {
            made.exchange = ranks.new_reduction(plan.executor(), step.name, p_.real,
                                                p_.fields[step.output()].values(), step.how);
        } else {
            make_halo(made, maps, ranks, slots);
        }
    }
    check_together(&ranks, [&] {
        for (std::size_t i = 0; i < stages.size(); ++i) {
            const auto& order = orders_.emplace_back(order_tiles(i, maps, slots));
            if (!order) continue;
            has_border_sums_ |= order->is_split() && has_partial_results(stages[i]);
            bytes_ += order->bytes();
        }
    });
    if (has_border_sums_) slots[ir::slot_list(p_).count(p_.partials_set)] *= 2;
    registration_ = plan.backend().faults.add([this] {
        auto failed = is_reported_ ? nullptr : failure();
        is_reported_ |= failed != nullptr;
        return failed;
    });
}

exchange_schedule::~exchange_schedule() {
    try {
        plan_.backend().synchronize();  // or a message might fail unseen
    } catch (const std::exception&) {
        // The device has failed, which its next call reports.
    }
    plan_.backend().faults.remove(*registration_);
}

void exchange_schedule::make_halo(timed_exchange& halo, const checked_maps& maps,
                                  const Transport& ranks, std::span<ir::word> slots) {
    const auto& step = *halo.step;
    const auto& route = maps.routes[step.map];
    const int input = step.reads.front();
    const std::size_t width =
        p_.maps[step.map].options.whole_elements ? p_.fields[input].points : 1;
    std::vector<listed_message> sends, receives;
    for (const auto& [rank, places] : route.sent_by(step)) {
        const auto first = halo.points.size();
        for (const std::size_t place : places) {
            for (std::size_t i = 0; i < width; ++i) halo.points.push_back(place * width + i);
        }
        sends.push_back({rank, 0,
                         offsets_at(plan_, p_.fields[input], std::span(halo.points).subspan(first),
                                    slots[ir::slot_list::ld(input)])});
    }
    std::size_t values = 0;
    for (const auto& [rank, count] : route.received_by(step)) {
        auto& indices = receives.emplace_back(listed_message{rank, 0}).indices;
        indices.resize(count * ghost_addressing(p_, step).block);
        std::iota(indices.begin(), indices.end(), values);
        values += indices.size();
    }
    const std::size_t size = ir::bytes_of(p_.fields[input].element);
    halo.exchange = ranks.new_halo(plan_.executor(), "the halo " + p_.maps[step.map].name, size,
                                   sends, receives);
    const auto& reader = plan_.stages()[halo.finish].compiled;
    const void* ghosts = halo.exchange->target_in_place(
        reader && reads_once(ghost_reads(p_, step, maps), reader->elements(),
                             ghost_addressing(p_, step).block * size));
    if (ghosts == nullptr)
        ghosts = ghosts_.emplace_back(allocate_owned(plan_.backend(), values * size)).get();
    bytes_ += values * size;
    slots[ir::slot_list(p_).ghosts(step.halo)] = reinterpret_cast<ir::word>(ghosts);
}

std::size_t exchange_schedule::elements_of(const chain_stage& stage, const ir::word* slots) const {
    return slots[ir::slot_list(p_).count(p_.set_of(p_.steps[stage.first_step]))];
}

std::shared_ptr<const tile_order> exchange_schedule::order_tiles(
    std::size_t index, const checked_maps& maps, std::span<const ir::word> slots) const {
    const auto& stage = plan_.stages()[index];
    if (!stage.compiled) return nullptr;
    const auto tile = stage.compiled->elements(), elements = elements_of(stage, slots.data());
    std::vector<bool> has_ghost(ceil_div(elements, tile));
    for (auto i = stage.first_step; i < stage.last_step; ++i) {
        if (p_.steps[i].halo < 0) continue;
        for (const auto& read : ghost_reads(p_, p_.steps[i], maps))
            has_ghost[read.element / tile] = true;
    }
    std::vector<sent_halo> sent;
    for (const auto& one : exchanges_) {
        if (one.start != index + 1 || one.step->halo < 0) continue;
        if (auto found = sent_by_tiles(plan_, stage, elements, &maps, one.step->reads.front(),
                                       one.exchange, one.points))
            sent.push_back(std::move(*found));
    }
    if (sent.empty() && std::ranges::count(has_ghost, true) == 0) return nullptr;
    return std::make_shared<tile_order>(plan_, stage, std::move(has_ghost), std::move(sent));
}

std::optional<std::pair<std::size_t, int>> exchange_schedule::last_writer(
    const exchange_schedule& next, const timed_exchange& halo, std::span<const ir::word> slots,
    std::span<const ir::word> next_slots) const {
    const auto outline = [](const exchange_schedule& own, int f, std::span<const ir::word> words) {
        const auto& one = own.p_.fields[f];
        const auto at = addressing_of(own.p_, one, own.plan_.device().preferred_run);
        return std::tuple(words[ir::slot_list::data(f)],
                          at.counts_rows ? words[ir::slot_list::ld(f)] : 0,
                          words[ir::slot_list(own.p_).count(one.set)], one.what, one.element,
                          one.layout, one.points, one.variables, one.components, at.run);
    };
    // What a chain writes overlaps none of its other arrays, so no other field need be looked at.
    const auto wanted = outline(next, halo.step->reads.front(), next_slots);
    for (auto index = plan_.stages().size(); index-- > 0;) {
        const auto& stage = plan_.stages()[index];
        for (auto i = stage.first_step; i < stage.last_step; ++i) {
            for (const int f : p_.steps[i].writes) {
                if (outline(*this, f, slots) == wanted) return std::pair(index, f);
            }
        }
    }
    return std::nullopt;
}

exchange_schedule::tile_orders exchange_schedule::orders_before(
    const exchange_schedule& next, std::span<const ir::word> slots,
    std::span<const ir::word> next_slots) const {
    std::map<std::size_t, std::vector<sent_halo>> sent;
    for (const auto& one : next.exchanges_) {
        if (one.start != 0 || one.step->halo < 0) continue;
        const auto writer = last_writer(next, one, slots, next_slots);
        if (!writer) continue;
        const auto [index, field] = *writer;
        const auto& stage = plan_.stages()[index];
        // A halo has one round in flight. In another order of tiles, a sum would round otherwise.
        if ((&next == this && index < one.finish) || has_partial_results(stage)) continue;
        auto found = sent_by_tiles(plan_, stage, elements_of(stage, slots.data()), nullptr, field,
                                   one.exchange, one.points);
        if (!found) continue;
        found->is_read_here = &next == this && index == one.finish;
        sent[index].push_back(std::move(*found));
    }
    auto orders = orders_;
    for (auto& [index, halos] : sent) {
        const auto& stage = plan_.stages()[index];
        std::vector<bool> has_ghost(
            ceil_div(elements_of(stage, slots.data()), stage.compiled->elements()));
        if (const auto& own = orders_[index]) {
            has_ghost = own->has_ghost();
            halos.insert(halos.end(), own->sent().begin(), own->sent().end());
        }
        orders[index] =
            std::make_shared<tile_order>(plan_, stage, std::move(has_ghost), std::move(halos));
    }
    return orders;
}

bool exchange_schedule::has_partial_results(const chain_stage& stage) const {
    const auto steps =
        std::span(p_.steps).subspan(stage.first_step, stage.last_step - stage.first_step);
    return std::any_of(steps.begin(), steps.end(), [&](const ir::step& one) {
        return p_.fields[one.output()].set == p_.partials_set;
    });
}

std::vector<ir::word> exchange_schedule::border_slots(std::span<const ir::word> slots) const {
    std::vector<ir::word> moved(slots.begin(), slots.end());
    for (int f = 0; has_border_sums_ && std::cmp_less(f, p_.fields.size()); ++f) {
        if (p_.fields[f].set == p_.partials_set)
            moved[ir::slot_list::data(f)] += plan_.device().reduction_groups * p_.fields[f].bytes();
    }
    return moved;
}

// A launch for no element leaves the neutral value in each partial result.
void exchange_schedule::clear_border_sums(const ir::launch_request& request) const {
    for (const auto& stage : plan_.stages()) {
        if (has_border_sums_ && has_partial_results(stage)) plan_.launch(stage, request);
    }
}

void exchange_schedule::require_same_rows(std::span<const ir::word> before,
                                          std::span<const ir::word> now) const {
    for (const auto& one : exchanges_) {
        const int input = one.step->reads.front();
        const auto ld = ir::slot_list::ld(input);
        const auto& shape = p_.fields[input];
        require(one.step->halo < 0 || shape.layout != array_layout::strided || shape.rows() == 1 ||
                    before[ld] == now[ld],
                "'{}' goes through a halo, so its rows must stay {} apart, and not {}; bind again",
                shape.name, before[ld], now[ld]);
    }
}

std::exception_ptr exchange_schedule::failure() const {
    for (const auto& one : exchanges_) {
        if (auto failed = one.exchange->failure()) return failed;
    }
    return nullptr;
}

void exchange_schedule::start(std::size_t stage, const ir::word* slots) const {
    for (const auto& one : exchanges_) {
        const int source = one.step->spans_ranks ? one.step->output() : one.step->reads.front();
        if (one.start == stage && !one.exchange->is_started())
            one.exchange->start(operand_at(slots[ir::slot_list::data(source)]));
    }
}

void exchange_schedule::finish(std::size_t stage, bool halos, const ir::word* slots) const {
    for (const auto& one : exchanges_) {
        if (one.finish != stage || one.step->spans_ranks == halos) continue;
        one.exchange->finish(operand_at(slots[halos ? ir::slot_list(p_).ghosts(one.step->halo)
                                                    : ir::slot_list::data(one.step->output())]));
    }
}

void exchange_schedule::begin_launch() const {
    if (const auto failed = failure()) std::rethrow_exception(failed);
    if (std::exchange(is_launching_, true))
        throw std::runtime_error("an earlier launch failed halfway, so the ranks are out of step");
}

void exchange_schedule::run(std::size_t index, ir::launch_request request,
                            const ir::word* border_slots, const tile_orders& orders,
                            const stage_launcher& launch) const {
    const auto* slots = request.slots;
    const auto& stage = plan_.stages()[index];
    const auto& order = (orders.empty() ? orders_ : orders)[index];
    const bool is_whole = order && request.last - request.first == elements_of(stage, slots);
    const bool is_split = order && order->is_split();
    start(index, slots);
    finish(index, false, slots);
    if (is_whole && is_split) order->launch(0, request, launch);
    finish(index, true, slots);
    if (is_whole) {
        if (is_split) request.slots = border_slots;
        return order->launch(is_split ? 1 : 0, request, launch);
    }
    launch(stage, request);
    if (!is_split || !has_partial_results(stage)) return;
    request.last = request.first;  // clears what a whole launch has left
    request.slots = border_slots;
    launch(stage, request);
}

void exchange_schedule::end_launch(const ir::word* slots) const {
    start(plan_.stages().size(), slots);
    finish(plan_.stages().size(), false, slots);
    is_launching_ = false;
}

}  // namespace sumac::detail
