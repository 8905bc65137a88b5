#include "core/arithmetic.hpp"
#include "passes/dataflow.hpp"

#include <algorithm>

namespace sumac::detail::passes {
namespace {

/// How many values of 8 bytes shared memory serves at once.
constexpr std::size_t banks = 16;
/// Of a CPU's first cache.
constexpr int cache_sets = 64;

struct value_access {
    bool by_tile = false;
    /// The length of the lines that lie side by side, if any do.
    int line = 0;
};

std::vector<value_access> accesses_in(const dataflow& flow) {
    std::vector<value_access> all(flow.values.size());
    const auto note = [&](int value, std::span<const std::vector<int>> places) {
        const int n = static_cast<int>(places.size());
        if (n > 1 && places[0].size() > 1 && places[n - 1][0] - places[0][0] == n - 1)
            all[value].line = n;
    };
    for (const auto& node : flow.nodes) {
        if (node.what == flow_node::kind::tile) {
            for (const auto& use : node.uses) all[use.value].by_tile = true;
            all[node.results.front()].by_tile = true;
        }
        if (node.what != flow_node::kind::lines) continue;
        for (const auto& one : *node.lines) {
            const auto own = std::count(one.col_inputs.begin(), one.col_inputs.end(), 0);
            note(node.uses.front().value, std::span(one.col_places).first(own));
            note(node.results.front(), one.row_places);
        }
    }
    for (int i = 0; std::cmp_less(i, flow.values.size()); ++i) {
        auto& first = all[flow.first_in_place_of(i)];
        first = {first.by_tile || all[i].by_tile, std::max(first.line, all[i].line)};
    }
    return all;
}

/// The least size from `size` on at which four rows of a matrix core's operand fall in other banks.
std::size_t staggered(std::size_t size) { return round_up<std::size_t>(size + 4, 8) - 4; }

/// Sets the value's layout, and gives how many values a tile takes.
std::size_t lay_out(flow_value& value, const ir::field& shape, const value_access& access,
                    const device_profile& device, const ir::schedule_settings& settings) {
    const std::size_t elements = settings.elements;
    const std::size_t variables = shape.variables;
    const auto padded_points = [&]() -> std::size_t {
        return shape.points + (value.padded_every > 0 ? shape.points / value.padded_every : 0);
    };
    if (!device.has_threads || settings.across != 0) {
        auto row = variables * elements;
        if (device.has_threads && access.by_tile) row = staggered(row);
        // Neighbouring points share a request where a tile has few elements.
        if (device.has_threads && !access.by_tile && elements < banks)
            row = (variables | 1) * elements;
        // On a CPU, the points of a line across planes would all fall in one set of the cache.
        if (!device.has_threads && !access.by_tile && shape.points % cache_sets == 0 &&
            shape.points >= 4 * cache_sets)
            value.padded_every = cache_sets;
        value.scratch = {1, 1, row, row * padded_points(), elements};
        return row * padded_points() * shape.components;
    }
    // Threads take neighbouring lines, which would all start in the same few banks.
    if (!access.by_tile && access.line % 4 == 0 && access.line > 0 &&
        shape.points % access.line == 0)
        value.padded_every = access.line;
    const auto points = padded_points();
    const auto column = access.by_tile ? staggered(shape.rows()) : points * shape.components;
    value.scratch = {1, column * variables, 1, points, column};
    return column * variables * elements;
}

}  // namespace

// The largest values choose first, each the lowest place that is free throughout its phases.
void allocate_scratch(dataflow& flow, const segment& steps, const ir::schedule_settings& settings) {
    const auto& device = steps.facts.device;
    const auto accesses = accesses_in(flow);
    std::vector<std::pair<std::size_t, flow_value*>> sized;
    for (std::size_t i = 0; i < flow.values.size(); ++i) {
        auto& value = flow.values[i];
        if (!value.in_scratch || value.replaces >= 0) continue;
        const auto& shape = steps.program().fields[value.field];
        const auto values = lay_out(value, shape, accesses[i], device, settings);
        sized.emplace_back(round_up(values * bytes_of(shape.element), device.has_threads ? 16 : 64),
                           &value);
    }
    std::stable_sort(sized.begin(), sized.end(),
                     [](auto& a, auto& b) { return a.first > b.first; });
    flow.scratch_bytes = 0;
    for (auto next = sized.begin(); next != sized.end(); ++next) {
        auto& value = *next->second;
        std::vector<std::pair<std::size_t, std::size_t>> taken;
        for (auto placed = sized.begin(); placed != next; ++placed) {
            const auto& other = *placed->second;
            if (other.first_phase <= value.last_phase && value.first_phase <= other.last_phase)
                taken.emplace_back(other.first_byte, other.first_byte + placed->first);
        }
        std::sort(taken.begin(), taken.end());
        value.first_byte = 0;
        for (const auto& [start, end] : taken) {
            if (value.first_byte + next->first <= start) break;
            value.first_byte = std::max(value.first_byte, end);
        }
        flow.scratch_bytes = std::max(flow.scratch_bytes, value.first_byte + next->first);
    }
    for (auto& value : flow.values) {
        if (value.replaces < 0) continue;
        const auto& first = flow.values[flow.first_in_place_of(value.replaces)];
        value.first_byte = first.first_byte;
        value.scratch = first.scratch;
        value.padded_every = first.padded_every;
    }
}

}  // namespace sumac::detail::passes
