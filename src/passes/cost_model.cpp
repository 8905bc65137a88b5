#include "passes/cost_model.hpp"

#include "core/arithmetic.hpp"
#include "passes/segment_work.hpp"

#include <algorithm>
#include <cmath>

namespace sumac::detail::passes {
namespace {

/// Shared memory that a block takes besides what it asks for.
constexpr std::size_t reserved_scratch = 1024;

/// Of a compute unit for one element.
double node_cycles(const segment& steps, const dataflow& flow, const flow_node& node,
                   product_policy policy) {
    const auto& device = steps.facts.device;
    const auto& step = steps.program().steps[node.step];
    const auto& fields = steps.program().fields;
    double total = 0;
    for (const auto& use : node.uses) {
        if (!use.crosses && !flow.values[use.value].in_memory() &&
            flow.values[use.value].first_phase == node.phase)
            continue;
        const auto planes = fields[flow.values[use.value].field].planes();
        if (node.what != flow_node::kind::lines && !use.matrix)
            total += std::max(node.points, 1) * planes / device.scratch_rate;
    }
    if (node.what == flow_node::kind::step)
        total += node.points * steps.facts.cost(node.step) / device.fma_rate;
    for (std::size_t term = 0; step.what == ir::step::kind::product && term < step.matrices.size();
         ++term) {
        const auto& forms = steps.facts.forms(node.step, term);
        const auto form = steps.facts.form(node.step, term, policy);
        if (form == product_form::folded) continue;
        const double cycles = forms.cycles.at(static_cast<std::size_t>(form));
        if (form == product_form::rows && node.what == flow_node::kind::sum) total += cycles;
        if (form == product_form::tile && node.what == flow_node::kind::tile) total += cycles;
        for (const auto& classes : forms.lines)
            total += &classes == node.lines ? cycles / double(forms.lines.size()) : 0;
    }
    return total;
}

/// With the points of the task that needs them.
std::pair<int, int> needed_registers(const segment& steps, const dataflow& flow) {
    const auto shape_of = [&](int value) -> auto& {
        return steps.program().fields[flow.values[value].field];
    };
    int most = 0, points = 0;
    for (const auto& node : flow.nodes) {
        if (node.inlined)
            most =
                std::max(most, 20 + node.lines->front().rows * shape_of(node.results[0]).variables);
        if (node.points == 0) continue;
        int held = 0;
        for (const int result : node.results) held += shape_of(result).planes();
        if (steps.facts.cost(node.step) > 60) held *= 2;
        if (held > most) most = held, points = node.points;
    }
    const int needed = 40 + most * static_cast<int>(size_of(steps.program().real)) / 2;
    return {needed <= 64 ? 64 : needed <= 84 ? 80 : needed <= 110 ? 96 : 128, points};
}

/// How many blocks run at once on a compute unit.
int resident_blocks(const device_profile& device, const ir::schedule_settings& settings,
                    std::size_t scratch) {
    const auto by_scratch = static_cast<int>(device.unit_scratch / (scratch + reserved_scratch));
    return std::clamp(std::min(by_scratch, settings.blocks_in(device.unit_registers, device.lanes)),
                      1, 16);
}

}  // namespace

cost_model::cost_model(const segment& steps, const dataflow& flow, product_policy policy)
    : device_(steps.facts.device),
      real_bytes_(static_cast<double>(size_of(steps.program().real))),
      phases_(flow.phases),
      memory_(static_cast<double>(work_of(steps).bytes) / device_.memory_rate),
      is_narrow_(has_narrow_runs(steps)) {
    std::tie(registers_, hungriest_points_) = needed_registers(steps, flow);
    const auto& p = steps.program();
    for (const auto& node : flow.nodes) {
        has_inlined_ |= node.inlined.has_value();
        const auto& step = p.steps[node.step];
        const auto& output = p.fields[step.output()];
        const bool stages = node.what == flow_node::kind::stage;
        auto own = std::ranges::find_if(loads_, [&](const load& one) {
            return node.points > 0 && one.points == node.points && one.phase == node.phase;
        });
        if (own == loads_.end())
            own = loads_.insert(own,
                                {.phase = node.phase, .points = node.points, .items = node.points});
        own->cycles += node_cycles(steps, flow, node, policy);
        own->only_stages &= stages;
        const bool loads = std::ranges::any_of(node.uses, [&](const flow_use& use) {
            const auto& value = flow.values[use.value];
            return value.in_memory() && !p.fields[value.field].constants;
        });
        const bool has_index = node.what == flow_node::kind::step && step.map >= 0;
        if (!stages) own->waits = std::max(own->waits, int{loads} + int{has_index});
        if (node.what == flow_node::kind::tile)
            own->rows = output.rows(), own->variables = output.variables;
        if (node.what != flow_node::kind::lines) continue;
        for (const auto& one : *node.lines)
            own->items += one.lines() * (node.inlined ? 1 : output.variables);
    }
    std::ranges::stable_sort(loads_, {}, &load::phase);
}

std::pair<double, int> cost_model::work_in(const load& one, int elements) const {
    const int each = one.items > 0 ? one.items : one.variables;
    if (each == 0 || !device_.has_threads) return {one.cycles * elements, 1};
    const int width = one.items > 0 ? device_.lanes : 16, parts = ceil_div(each * elements, width);
    return {one.cycles * parts * width / each,
            one.items > 0 ? parts : parts * ceil_div(one.rows, 8)};
}

double cost_model::cycles(const ir::schedule_settings& settings, std::size_t scratch) const {
    if (device_.has_threads && settings.across == 0 && phases_ > 1)
        return by_phases(settings, scratch);
    double computing = 0;
    for (const auto& one : loads_)
        computing += work_in(one, settings.elements).first / settings.elements;
    return (std::max(memory_, computing) + 0.3 * std::min(memory_, computing)) *
           (device_.has_threads ? thread_slowdown(settings, scratch)
                                : vector_slowdown(settings, scratch));
}

// A block's phases follow each other, so a unit finishes no more tiles in a tile's time than it
// holds. That bound adds to those of memory and arithmetic, since the three overlap only in part.
double cost_model::by_phases(const ir::schedule_settings& settings, std::size_t scratch) const {
    const int warps = settings.threads / device_.lanes;
    double computing = 0, latency = 1100 + 30 * phases_;
    for (auto one = loads_.begin(); one != loads_.end();) {
        double all = 0, longest = 0;
        for (const int phase = one->phase; one != loads_.end() && one->phase == phase; ++one) {
            if (one->only_stages) continue;
            const auto [cycles, parts] = work_in(*one, settings.elements);
            // The sums of a line do not wait for each other.
            const double pace = one->points > 0 ? 1.1 : one->items > 0 ? 0.2 : 0.6;
            const double each = pace * cycles / parts + 35 * (1 + one->waits);
            computing += cycles / settings.elements;
            all += parts * each;
            longest = std::max(longest, ceil_div(parts, warps) * each);
        }
        latency += std::max(all / warps, longest);
    }
    const int blocks = resident_blocks(device_, settings, scratch);
    const double bound =
        std::hypot(0.28 * memory_, 0.1 * computing, latency / blocks / settings.elements);
    // Each further block gains less, since the first cache has only what scratch leaves over.
    const double filled =
        double(blocks * (scratch + reserved_scratch)) / double(device_.unit_scratch);
    const double lacking = std::max(0.0, 1 - double(settings.registers) / registers_);
    // Warps that have nothing to do where the registers are needed still hold theirs.
    const double idle = registers_ < 128 || settings.elements > 1
                            ? 0
                            : std::max(0.0, 1 - double(round_up(hungriest_points_, device_.lanes)) /
                                                    settings.threads);
    return 2 * bound * (1 + 0.25 * idle) * (1 + 2.8 * std::sqrt(std::min(filled, 1.0))) *
           (1 + 0.4 / blocks) * (1 + 0.2 * lacking * lacking);
}

double cost_model::thread_slowdown(const ir::schedule_settings& settings,
                                   std::size_t scratch) const {
    const int blocks = resident_blocks(device_, settings, scratch);
    double busy = 0, total = 0;
    int most_points = 0;
    for (const auto& one : loads_) {
        if (one.items == 0) continue;
        const int work = one.items * settings.elements;
        busy += (one.cycles + 1e-9) * work / round_up(work, settings.threads);
        total += one.cycles + 1e-9;
        most_points = std::max(most_points, one.points);
    }
    const double working = blocks * settings.threads * (total > 0 ? busy / total : 1);
    // A thread waits for memory once in each of its turns.
    const int turns = ceil_div(most_points * settings.elements, settings.threads);
    double slowdown = (1 + 100 / working) * (1 + 0.05 * std::clamp(turns - 1, 0, 6));
    if (settings.across == 0) {
        const double size = settings.threads;
        return slowdown * 1.02 * (1 + size / 1500) * (1 + 32 / size);
    }
    // Only another block loads while one is between its barriers.
    if (phases_ > 1) slowdown *= 1 + 0.15 / (blocks * blocks);
    const double run_bytes = settings.elements * real_bytes_;
    // Short runs fill the first cache quickly.
    const bool starves_cache = blocks * scratch > device_.unit_scratch / 8 * 7;
    return slowdown * (1 + 0.08 * std::min(phases_, 3)) *
           (1 + (has_inlined_ ? 20 : 8) / std::min(run_bytes, 256.0) + (run_bytes < 32 ? 0.3 : 0)) *
           (has_inlined_ ? 0.75 : 1) * (starves_cache ? 1.25 : 1) * (is_narrow_ ? 3 : 1);
}

double cost_model::vector_slowdown(const ir::schedule_settings& settings,
                                   std::size_t scratch) const {
    const double run_bytes = settings.elements * real_bytes_;
    int most_items = 1;
    for (const auto& one : loads_) most_items = std::max(most_items, one.items);
    // The operands pass through the same cache.
    const double filled = static_cast<double>(scratch) / static_cast<double>(device_.unit_scratch);
    return (1 + 0.3 * filled) * (1 + 16 / (run_bytes * (settings.across != 0 ? 1 : most_items))) *
           (1 + run_bytes / 1e5);
}

}  // namespace sumac::detail::passes
