#include "passes/schedule.hpp"

#include "core/arithmetic.hpp"
#include "passes/cost_model.hpp"

#include <algorithm>

namespace sumac::detail::passes {
namespace {

constexpr int max_tile_elements = 4096;

bool are_valid(const ir::schedule_settings& settings, const device_profile& device) {
    const int unit = device.has_threads ? 1 : static_cast<int>(device.preferred_run);
    const bool threads_fit =
        device.has_threads ? settings.threads % device.lanes == 0 && settings.registers >= 32 &&
                                 settings.threads * settings.registers <= device.unit_registers
                           : settings.registers == 0;
    return settings.elements >= 1 && settings.elements <= max_tile_elements &&
           settings.elements % unit == 0 && settings.threads >= 1 &&
           settings.threads <= device.max_threads && threads_fit && settings.ahead >= 0 &&
           (settings.ahead == 0 || device.has_prefetch) && settings.products >= 0 &&
           settings.products < product_policies;
}

std::vector<int> tile_sizes(const device_profile& device, bool across) {
    if (!device.has_threads) {
        const int run = static_cast<int>(device.preferred_run);
        return {run, 2 * run, 4 * run, 32 * run};
    }
    if (across) return {1, 2, 4, 8, 16, 32, 64, 128, 256};
    return {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64, 128, 256};
}

std::vector<int> block_sizes(const device_profile& device) {
    if (!device.has_threads) return {1};
    std::vector<int> sizes;
    for (int threads = device.lanes; threads <= std::min(device.max_threads, 640);
         threads += device.lanes)
        sizes.push_back(threads);
    return sizes;
}

/// Whether the kernel mostly reads, and by lines. A thread then has few loads under way, which is
/// the one case where strided arrays gain from prefetching.
bool waits_for_lines(const segment& steps, const dataflow& flow) {
    std::size_t by_lines = 0;
    for (std::size_t i = 0; i < flow.values.size(); ++i) {
        const bool is_read =
            std::any_of(flow.nodes.begin(), flow.nodes.end(), [i](const flow_node& node) {
                return node.what == flow_node::kind::lines && !node.inlined &&
                       std::cmp_equal(node.uses.front().value, i);
            });
        if (is_read && flow.values[i].in_memory())
            by_lines += steps.program().fields[flow.values[i].field].bytes();
    }
    return 3 * by_lines > 2 * work_of(steps).bytes;
}

bool has_products(const segment& steps) {
    return std::ranges::any_of(steps.steps(),
                               [](auto& one) { return one.what == ir::step::kind::product; });
}

bool has_mostly_tile_products(const segment& steps, product_policy policy) {
    int surplus = 0;
    for (auto i = steps.first; i < steps.last; ++i) {
        const auto& step = steps.program().steps[i];
        for (std::size_t term = 0;
             step.what == ir::step::kind::product && term < step.matrices.size(); ++term)
            surplus += steps.facts.form(i, term, policy) == product_form::tile ? 1 : -1;
    }
    return surplus > 0;
}

dataflow phased_dataflow(const segment& steps, const ir::schedule_settings& settings) {
    auto flow = build_dataflow(steps, settings);
    assign_phases(flow, steps.program());
    reuse_in_place(flow, steps.program());
    return flow;
}

std::optional<schedule> best_under(const segment& steps, product_policy policy) {
    const auto& device = steps.facts.device;
    ir::schedule_settings settings{.across = is_mostly_across(steps) ? 1 : 0,
                                   .products = static_cast<int>(policy)};
    auto flow = phased_dataflow(steps, settings);
    const cost_model model(steps, flow, policy);
    settings.registers = device.has_threads ? model.registers() : 0;
    const bool waits = settings.across != 0 ? waits_for_lines(steps, flow) : flow.phases > 1;
    settings.ahead = device.has_prefetch && (!device.has_threads || waits) ? 1 : 0;
    std::optional<std::pair<double, ir::schedule_settings>> best;
    // One block takes all partial results, and waits for memory once in each turn.
    if (device.has_threads && steps.set() == steps.program().partials_set) {
        settings.elements = settings.threads = std::min(512, device.max_threads);
        if (auto wide = schedule_with(steps, settings)) return wide;
    }
    const auto threads = block_sizes(device);
    std::vector registers{settings.registers};
    // A few spills may pay for another block, unless long rows need the registers.
    if (settings.registers == 128 && settings.across == 0 &&
        has_mostly_tile_products(steps, policy))
        registers.push_back(96);
    for (const int elements : tile_sizes(device, settings.across != 0)) {
        settings.elements = elements;
        allocate_scratch(flow, steps, settings);
        if (flow.scratch_bytes > device.tile_scratch) break;
        for (const int size : threads) {
            settings.threads = size;
            for (const int most : registers) {
                settings.registers = most;
                if (!are_valid(settings, device)) continue;
                const double cycles = model.cycles(settings, flow.scratch_bytes);
                if (!best || cycles < best->first) best = {cycles, settings};
            }
        }
    }
    if (!best) return std::nullopt;
    allocate_scratch(flow, steps, best->second);
    return schedule{best->second, std::move(flow), best->first};
}

}  // namespace

std::optional<schedule> schedule_with(const segment& steps, const ir::schedule_settings& settings) {
    if (!are_valid(settings, steps.facts.device)) return std::nullopt;
    auto flow = phased_dataflow(steps, settings);
    allocate_scratch(flow, steps, settings);
    if (flow.scratch_bytes > steps.facts.device.tile_scratch) return std::nullopt;
    const double cycles = cost_model(steps, flow, static_cast<product_policy>(settings.products))
                              .cycles(settings, flow.scratch_bytes);
    return schedule{settings, std::move(flow), cycles};
}

std::optional<schedule> choose_schedule(const segment& steps) {
    // Its elements may take very different times, and it may read little: so the least tile, and
    // no prefetching.
    if (steps.steps().front().what == ir::step::kind::elementwise) {
        const auto& device = steps.facts.device;
        if (!device.has_threads)
            return schedule_with(steps, {.elements = int(device.preferred_run), .threads = 1});
        return schedule_with(steps,
                             {.elements = device.lanes, .threads = device.lanes, .registers = 256});
    }
    std::vector policies{product_policy::cheapest};
    if (has_products(steps)) {
        policies.push_back(product_policy::rows_unless_dense);
        if (steps.facts.device.has_threads && is_mostly_across(steps))
            policies.insert(policies.end(),
                            {product_policy::without_scratch, product_policy::lines_in_turn});
    }
    std::optional<schedule> best;
    for (const auto policy : policies) {
        auto other = best_under(steps, policy);
        if (other && (!best || other->cycles < best->cycles)) best = std::move(other);
    }
    if (!best && steps.steps().size() == 1)
        best = best_under(steps, product_policy::without_scratch);
    return best;
}

std::vector<ir::schedule_settings> picks_of_each_policy(const segment& steps) {
    std::vector<ir::schedule_settings> all;
    for (int policy = 0; has_products(steps) && policy < product_policies; ++policy) {
        if (const auto found = best_under(steps, static_cast<product_policy>(policy)))
            all.push_back(found->settings);
    }
    return all;
}

std::vector<ir::schedule_settings> neighbours_of(const segment& steps,
                                                 const ir::schedule_settings& best) {
    const auto& device = steps.facts.device;
    std::vector<ir::schedule_settings> all;
    const auto vary = [&](int ir::schedule_settings::*setting, int value) {
        all.push_back(best);
        all.back().*setting = value;
    };
    const auto scale = [&](int elements, int threads) {
        vary(&ir::schedule_settings::elements, elements);
        if (device.has_threads) all.back().threads = round_up(std::max(threads, 1), device.lanes);
    };
    for (int policy = 0; has_products(steps) && policy < product_policies; ++policy)
        vary(&ir::schedule_settings::products, policy);
    for (const int elements :
         {best.elements / 2, best.elements - 1, best.elements + 1, 2 * best.elements}) {
        scale(elements, best.threads * elements / best.elements);
        scale(elements, best.threads);
    }
    for (const int threads : {best.threads / 2, best.threads - device.lanes,
                              best.threads + device.lanes, 2 * best.threads})
        scale(best.elements, threads);
    for (const int registers : {48, 64, 80, 96, 128, 168})
        vary(&ir::schedule_settings::registers, registers);
    if (device.has_prefetch) vary(&ir::schedule_settings::ahead, best.ahead == 0 ? 1 : 0);
    vary(&ir::schedule_settings::across, 1 - best.across);
    std::erase_if(all, [&](const auto& one) { return one == best || !are_valid(one, device); });
    return all;
}

}  // namespace sumac::detail::passes
