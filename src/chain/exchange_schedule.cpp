#include "chain/exchange_schedule.hpp"

#include "chain/declarations.hpp"
#include "core/arithmetic.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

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

/// The offsets of all values at some points of a step's input, in the order of `ghost_addressing`.
std::vector<std::size_t> offsets_at(const chain_plan& plan, const ir::step& step,
                                    const std::vector<long long>& places, std::size_t ld) {
    const auto& p = plan.program();
    const auto& input = p.fields[step.reads.front()];
    const auto at = addressing_of(p, input, plan.device().preferred_run);
    const std::size_t points = p.maps[step.map].options.whole_elements ? input.points : 1;
    std::vector<std::size_t> offsets;
    offsets.reserve(places.size() * points * input.planes());
    for (const std::size_t place : places) {
        for (auto point = place * points; point < (place + 1) * points; ++point) {
            for (int i = 0; i < input.planes(); ++i) {
                offsets.push_back(at.start_of(point / input.points) +
                                  at.offset_of(i / input.variables, point % input.points,
                                               i % input.variables, ld));
            }
        }
    }
    return offsets;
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
        exchanges_.push_back(
            {&step, stages_where([&](auto& one) { return one.first_step < span.start; }),
             stages_where([&](auto& one) { return one.last_step <= span.finish; }),
             step.spans_ranks ? ranks.new_reduction(plan.executor(), step.name, p_.real,
                                                    p_.fields[step.output()].values(), step.how)
                              : new_halo(step, maps.routes[step.map], ranks, slots)});
    }
    for (const auto& stage : stages) {
        orders_.push_back(order_tiles(stage, maps, slots));
        has_border_sums_ |= orders_.back().tiles && has_partial_results(stage);
    }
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

std::shared_ptr<Exchange> exchange_schedule::new_halo(const ir::step& step, const halo_route& route,
                                                      const Transport& ranks,
                                                      std::span<ir::word> slots) {
    const int input = step.reads.front();
    std::vector<listed_message> sends, receives;
    for (const auto& [rank, places] : route.sent_by(step))
        sends.push_back(
            {rank, 0, offsets_at(plan_, step, places, slots[ir::slot_list::ld(input)])});
    std::size_t values = 0;
    for (const auto& [rank, count] : route.received_by(step)) {
        auto& indices = receives.emplace_back(listed_message{rank, 0}).indices;
        indices.resize(count * ghost_addressing(p_, step).block);
        std::iota(indices.begin(), indices.end(), values);
        values += indices.size();
    }
    const std::size_t size = ir::bytes_of(p_.fields[input].element);
    ghosts_.push_back(allocate_owned(plan_.backend(), values * size));
    bytes_ += values * size;
    slots[ir::slot_list(p_).ghosts(step.halo)] = reinterpret_cast<ir::word>(ghosts_.back().get());
    return ranks.new_halo(plan_.executor(), "the halo " + p_.maps[step.map].name, size, sends,
                          receives);
}

exchange_schedule::tile_order exchange_schedule::order_tiles(const chain_stage& stage,
                                                             const checked_maps& maps,
                                                             std::span<const ir::word> slots) {
    if (!stage.compiled) return {};
    const auto tile = stage.compiled->elements();
    const auto elements = slots[ir::slot_list(p_).count(p_.set_of(p_.steps[stage.first_step]))];
    std::vector<bool> has_ghost(ceil_div(elements, tile));
    for (auto i = stage.first_step; i < stage.last_step; ++i) {
        const auto& step = p_.steps[i];
        if (step.halo < 0) continue;
        const auto& map = p_.maps[step.map];
        if (step.what == ir::step::kind::gather) {
            const auto& indices = maps.indices[step.map];
            for (std::size_t point = 0; point < indices.size(); ++point) {
                if (indices[point] >= ir::first_ghost && indices[point] != ir::no_index)
                    has_ghost[point / map.from.points / tile] = true;
            }
        } else {
            for (const auto point : maps.routes[step.map].arrivals())
                has_ghost[point / map.to.points / tile] = true;
        }
    }
    const std::size_t interior = std::count(has_ghost.begin(), has_ghost.end(), false);
    if (interior == 0 || interior == has_ghost.size()) return {};
    index_list tiles(has_ghost.size());
    std::iota(tiles.begin(), tiles.end(), 0);
    std::stable_partition(tiles.begin(), tiles.end(), [&](auto one) { return !has_ghost[one]; });
    bytes_ += tiles.size() * sizeof tiles[0];
    return {upload_indices(plan_.backend(), tiles), interior, tiles.size()};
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
        if (one.start == stage) one.exchange->start(operand_at(slots[ir::slot_list::data(source)]));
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
                            const ir::word* border_slots,
                            const std::function<void(const ir::launch_request&)>& launch) const {
    const auto* slots = request.slots;
    const auto& stage = plan_.stages()[index];
    const auto& [tiles, interior, all] = orders_[index];
    start(index, slots);
    finish(index, false, slots);
    const auto elements = slots[ir::slot_list(p_).count(p_.set_of(p_.steps[stage.first_step]))];
    if (tiles && request.last - request.first == elements) {
        request.listed = static_cast<const std::uint32_t*>(tiles.get());
        request.listed_tiles = interior;
        launch(request);
        finish(index, true, slots);
        request.listed += interior;
        request.listed_tiles = all - interior;
    } else {
        finish(index, true, slots);
        launch(request);
        if (!tiles || !has_partial_results(stage)) return;
        request.last = request.first;  // clears what a whole launch has left
    }
    request.slots = border_slots;
    launch(request);
}

void exchange_schedule::end_launch(const ir::word* slots) const {
    start(plan_.stages().size(), slots);
    finish(plan_.stages().size(), false, slots);
    is_launching_ = false;
}

}  // namespace sumac::detail
