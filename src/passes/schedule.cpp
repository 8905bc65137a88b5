#include "passes/schedule.hpp"

#include "core/arithmetic.hpp"

#include <algorithm>
#include <set>

namespace sumac::detail::passes {
namespace {

constexpr int max_tile_elements = 4096;
/// Shared memory that a block takes besides what it asks for.
constexpr std::size_t reserved_scratch = 1024;

/// The fields that the steps read from main memory, and those that they write to it.
std::pair<std::set<int>, std::set<int>> traffic_of(const segment& steps) {
    std::set<int> loaded, stored, written;
    for (auto i = steps.first; i < steps.last; ++i) {
        const auto& step = steps.program().steps[i];
        const auto is_own = [&](int f) {
            return !steps.program().is_remote(step, f) && !steps.program().fields[f].constants;
        };
        for (const int f : step.reads) {
            if (is_own(f) && !written.contains(f)) loaded.insert(f);
        }
        for (std::size_t place = 0; place < step.writes.size(); ++place) {
            written.insert(step.writes[place]);
            if (is_own(step.writes[place]) && steps.facts.is_wanted(i, place, steps.last))
                stored.insert(step.writes[place]);
        }
    }
    return {loaded, stored};
}

/// Whether most of the bytes lie side by side along the elements, and not along the points.
bool is_mostly_across(const segment& steps) {
    const auto [loaded, stored] = traffic_of(steps);
    double share = 0;
    for (const auto* list : {&loaded, &stored}) {
        for (const int f : *list) {
            const auto& one = steps.program().fields[f];
            share += (one.layout == array_layout::strided ? 1.0 : -1.0) *
                     static_cast<double>(one.bytes());
        }
    }
    return share > 0;
}

/// Whether a field's variables interleave too finely for neighbouring elements to share a sector.
bool has_narrow_runs(const segment& steps) {
    const auto& p = steps.program();
    const auto [loaded, stored] = traffic_of(steps);
    const auto interleaves = [&](int f) {
        return p.fields[f].layout == array_layout::strided && p.fields[f].variables > 1;
    };
    return p.stride * size_of(p.real) < 32 &&
           (std::any_of(loaded.begin(), loaded.end(), interleaves) ||
            std::any_of(stored.begin(), stored.end(), interleaves));
}

/// For each node, its items and the cycles of a compute unit that one element takes in it.
struct node_load {
    int items;
    double cycles;
};

node_load load_of(const segment& steps, const dataflow& flow, const flow_node& node,
                  product_policy policy) {
    const auto& device = steps.facts.device;
    const auto& step = steps.program().steps[node.step];
    const auto& fields = steps.program().fields;
    node_load load{node.points, 0};
    for (const auto& use : node.uses) {
        if (!use.crosses && !flow.values[use.value].in_memory() &&
            flow.values[use.value].first_phase == node.phase)
            continue;
        const auto planes = fields[flow.values[use.value].field].planes();
        if (node.what != flow_node::kind::lines && !use.matrix)
            load.cycles += std::max(node.points, 1) * planes / device.scratch_rate;
    }
    if (node.what == flow_node::kind::step)
        load.cycles += node.points * steps.facts.cost(node.step) / device.fma_rate;
    if (node.what == flow_node::kind::lines) {
        for (const auto& one : *node.lines)
            load.items += one.lines() * (node.inlined ? 1 : fields[step.output()].variables);
    }
    for (std::size_t term = 0; step.what == ir::step::kind::product && term < step.matrices.size();
         ++term) {
        const auto& forms = steps.facts.forms(node.step, term);
        const auto form = steps.facts.form(node.step, term, policy);
        if (form == product_form::folded) continue;
        const double cycles = forms.cycles.at(static_cast<std::size_t>(form));
        if (form == product_form::rows && node.what == flow_node::kind::sum) load.cycles += cycles;
        if (form == product_form::tile && node.what == flow_node::kind::tile) load.cycles += cycles;
        for (const auto& classes : forms.lines)
            load.cycles += &classes == node.lines ? cycles / double(forms.lines.size()) : 0;
    }
    return load;
}

/// How many blocks run at once on a compute unit.
int resident_blocks(const device_profile& device, const ir::schedule_settings& settings,
                    std::size_t scratch) {
    const auto by_scratch = static_cast<int>(device.unit_scratch / (scratch + reserved_scratch));
    const int by_registers =
        device.unit_registers / (settings.threads * std::max(settings.registers, 32));
    return std::clamp(std::min(by_scratch, by_registers), 1, 16);
}

/// Weighs the settings that do not change the graph.
class cost_model {
public:
    cost_model(const segment& steps, const dataflow& flow, product_policy policy)
        : steps_(steps),
          device_(steps.facts.device),
          phases_(flow.phases),
          memory_(static_cast<double>(work_of(steps).bytes) / device_.memory_rate) {
        for (const auto& node : flow.nodes) {
            loads_.push_back(load_of(steps, flow, node, policy));
            has_inlined_ |= node.inlined.has_value();
            most_points_ = std::max(most_points_, node.points);
            if (node.what == flow_node::kind::tile)
                tile_variables_ =
                    steps.program().fields[flow.values[node.results[0]].field].variables;
        }
    }

    /// A guess at what a thread needs so as not to spill.
    int registers(const dataflow& flow) const {
        int most = 0;
        for (const auto& node : flow.nodes) {
            if (node.inlined)
                most = std::max(
                    most,
                    20 + node.lines->front().rows *
                             steps_.program().fields[flow.values[node.results[0]].field].variables);
            if (node.points == 0) continue;
            int held = 0;
            for (const int result : node.results)
                held += steps_.program().fields[flow.values[result].field].planes();
            most = std::max(most, held + (steps_.facts.cost(node.step) > 60 ? held : 0));
        }
        const int needed = 40 + most * static_cast<int>(size_of(steps_.program().real)) / 2;
        return needed <= 64 ? 64 : needed <= 84 ? 80 : needed <= 110 ? 96 : 128;
    }

    double cycles(const ir::schedule_settings& settings, std::size_t scratch) const {
        const double slowdown = device_.has_threads ? thread_slowdown(settings, scratch)
                                                    : vector_slowdown(settings, scratch);
        double computing = 0;
        for (const auto& [items, cycles] : loads_) {
            const int work =
                items > 0 ? items * settings.elements : tile_variables_ * settings.elements;
            const int unit = !device_.has_threads ? 1 : items > 0 ? device_.lanes : 16;
            computing += work > 0 ? cycles * round_up(work, unit) / work : cycles;
        }
        return (std::max(memory_, computing) + 0.3 * std::min(memory_, computing)) * slowdown;
    }

private:
    double thread_slowdown(const ir::schedule_settings& settings, std::size_t scratch) const {
        const int blocks = resident_blocks(device_, settings, scratch);
        double busy = 0, total = 0;
        for (const auto& [items, cycles] : loads_) {
            if (items == 0) continue;
            const int work = items * settings.elements;
            busy += (cycles + 1e-9) * work / round_up(work, settings.threads);
            total += cycles + 1e-9;
        }
        const double working = blocks * settings.threads * (total > 0 ? busy / total : 1);
        // A thread waits for memory once in each of its turns.
        const int turns = ceil_div(most_points_ * settings.elements, settings.threads);
        double slowdown = (1 + 100 / working) * (1 + 0.05 * std::clamp(turns - 1, 0, 6));
        // Only another block loads while one is between its barriers.
        if (phases_ > 1) slowdown *= 1 + 0.15 / (blocks * blocks);
        if (settings.across == 0) {
            const double size = settings.threads;
            return slowdown * (1 + 0.02 * phases_) * (1 + size / 1500) *
                   (phases_ > 1 ? 1 : 1 + 32 / size);
        }
        const double run_bytes = double(settings.elements) * double(size_of(steps_.program().real));
        // Short runs fill the first cache quickly, and that has only what scratch leaves over.
        const bool starves_cache = blocks * scratch > device_.unit_scratch / 8 * 7;
        return slowdown * (1 + 0.08 * std::min(phases_, 3)) *
               (1 + (has_inlined_ ? 20 : 8) / std::min(run_bytes, 256.0) +
                (run_bytes < 32 ? 0.3 : 0)) *
               (has_inlined_ ? 0.75 : 1) * (starves_cache ? 1.25 : 1) * (is_narrow_ ? 3 : 1);
    }

    double vector_slowdown(const ir::schedule_settings& settings, std::size_t scratch) const {
        const double run_bytes = double(settings.elements) * double(size_of(steps_.program().real));
        int most_items = 1;
        for (const auto& one : loads_) most_items = std::max(most_items, one.items);
        // The operands pass through the same cache.
        const double filled =
            static_cast<double>(scratch) / static_cast<double>(device_.unit_scratch);
        return (1 + 0.3 * filled) *
               (1 + 16 / (run_bytes * (settings.across != 0 ? 1 : most_items))) *
               (1 + run_bytes / 1e5);
    }

    const segment& steps_;
    const device_profile& device_;
    int phases_;
    double memory_;
    std::vector<node_load> loads_;
    int tile_variables_ = 0;
    int most_points_ = 0;
    /// Such lines have all of their loads under way at once, but read each value several times.
    bool has_inlined_ = false;
    bool is_narrow_ = has_narrow_runs(steps_);
};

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
    settings.registers = device.has_threads ? model.registers(flow) : 0;
    const bool waits = settings.across != 0 ? waits_for_lines(steps, flow) : flow.phases > 1;
    settings.ahead = device.has_prefetch && (!device.has_threads || waits) ? 1 : 0;
    std::optional<std::pair<double, ir::schedule_settings>> best;
    // One block takes all partial results, and waits for memory once in each turn.
    if (device.has_threads && steps.set() == steps.program().partials_set) {
        settings.elements = settings.threads = std::min(512, device.max_threads);
        if (auto wide = schedule_with(steps, settings)) return wide;
    }
    const auto threads = block_sizes(device);
    for (const int elements : tile_sizes(device, settings.across != 0)) {
        settings.elements = elements;
        allocate_scratch(flow, steps, settings);
        if (flow.scratch_bytes > device.tile_scratch) break;
        for (const int size : threads) {
            settings.threads = size;
            if (!are_valid(settings, device)) continue;
            const double cycles = model.cycles(settings, flow.scratch_bytes);
            if (!best || cycles < best->first) best = {cycles, settings};
        }
    }
    if (!best) return std::nullopt;
    allocate_scratch(flow, steps, best->second);
    return schedule{best->second, std::move(flow), best->first};
}

}  // namespace

double segment_work::floor(const device_profile& device) const {
    return std::max(static_cast<double>(bytes) / device.memory_rate,
                    multiply_adds / std::max(device.fma_rate, device.tile_rate));
}

segment_work work_of(const segment& steps) {
    using kind = ir::step::kind;
    const auto& p = steps.program();
    const auto [loaded, stored] = traffic_of(steps);
    segment_work work;
    for (const int f : loaded) {
        const auto& one = p.fields[f];
        work.bytes +=
            one.bytes() +
            (one.what == ir::field::kind::gathered ? one.rows() * sizeof(std::size_t) : 0);
    }
    for (const int f : stored) work.bytes += p.fields[f].bytes();
    for (auto i = steps.first; i < steps.last; ++i) {
        const auto& step = p.steps[i];
        const auto& output = p.fields[step.output()];
        if (step.map >= 0) {
            const auto& near = step.what == kind::scatter ? p.fields[step.reads[0]] : output;
            const auto& map = p.maps[step.map];
            work.bytes += near.bytes() + (step.what == kind::scatter_add ? 4 * (map.to.points + 1)
                                                                         : 4 * map.from.points);
        }
        work.multiply_adds += steps.facts.cost(i) * output.points;
        if (step.what == kind::element_product)
            work.multiply_adds += double(output.values()) * p.fields[step.reads[0]].rows();
        if (step.what == kind::table_product)
            work.multiply_adds += double(step.matrices[0]->nnz()) * output.variables;
        for (std::size_t term = 0; step.what == kind::product && term < step.matrices.size();
             ++term)
            work.multiply_adds += steps.facts.forms(i, term).multiplications;
    }
    return work;
}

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
    // Within an element, each barrier costs a block more than the accesses that it saves.
    const auto weighed = [&](const schedule& one) {
        const bool is_within = steps.facts.device.has_threads && one.settings.across == 0;
        return one.cycles * (is_within ? 1 + 0.06 * one.flow.phases : 1);
    };
    auto best = best_under(steps, product_policy::cheapest);
    if (has_products(steps)) {
        for (const auto policy : {product_policy::rows_unless_dense,
                                  product_policy::without_scratch, product_policy::lines_in_turn}) {
            const bool reads_well = steps.facts.device.has_threads && is_mostly_across(steps);
            if (policy != product_policy::rows_unless_dense && !reads_well) continue;
            auto other = best_under(steps, policy);
            if (other && (!best || weighed(*other) < weighed(*best))) best = std::move(other);
        }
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
