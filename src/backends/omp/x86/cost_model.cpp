#include "backends/omp/x86/cost_model.hpp"

#include "backends/omp/x86/generated_kernel.hpp"
#include "core/arithmetic.hpp"
#include "plan/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>

namespace sumac::detail {
namespace {

constexpr double l1_bytes = 32 << 10;

/// Above this many non-zeros, straight-line code outgrows the cache of decoded instructions.
std::size_t most_without_loops(instruction_set isa) {
    return isa == instruction_set::avx2 ? 400 : 1000;
}

/// Totals over all groups, for one strip.
struct schedule_counts {
    schedule_counts(const csr_matrix& a, int rows, bool loops) {
        for (const auto& group : schedule_groups(a, rows, loops)) {
            groups += 1;
            columns += static_cast<double>(group.columns.size());
            looped += static_cast<double>(group.looped.size());
            multiplications += static_cast<double>(group.multiplications());
            straight += static_cast<double>(group.multiplications() -
                                            group.looped.size() * group.rows.size());
            for (const int column : group.straight) singles += group.non_zeros(column) == 1 ? 1 : 0;
        }
    }

    double groups = 0, columns = 0, looped = 0, multiplications = 0, straight = 0, singles = 0;
};

/// Cycles for one vector of columns, on a core with two FMAs and two loads in a cycle.
double cycles(const product& task, instruction_set isa, const schedule_counts& counts,
              register_tile tile, double vectors, double b_bytes) {
    const double strips = std::ceil(vectors / tile.vectors);
    const double width = vectors / strips;
    const double rows = task.a.rows;
    const double c_loads = task.beta == 0 ? 0 : rows;
    const double loads = counts.columns + c_loads + counts.multiplications / width;
    const double instructions = counts.multiplications + loads - counts.singles + rows +
                                (3 * counts.looped + 4 * counts.groups) / width;
    const double sums = std::min<double>(tile.rows, rows) * width;
    const double arithmetic = counts.multiplications / 2 * std::max(1.0, 8 / sums);
    const double misses = std::max(0.0, 1 - l1_bytes / 1.5 / b_bytes);
    const double from_l2 = 0.7 * counts.columns * misses * vector_bytes(isa) / 32;
    const double code_bytes = 8 * counts.straight * (width + 2);
    const double fetch = code_bytes > l1_bytes ? code_bytes / 14 / vectors : 0;
    // The busiest unit sets the pace, and the others add a little.
    const std::array units{arithmetic, loads / 2, instructions / 5, from_l2, rows, fetch};
    double sum = 0;
    for (const double unit : units) sum += unit * unit * unit;
    if (!is_for_blocks(task)) return std::cbrt(sum);

    // Measured on Zen 3 and Sapphire Rapids: in a block, short code that repeats beats wide strips,
    // and AVX2 needs spare registers for constants more than it needs more sums.
    const bool avx2 = isa == instruction_set::avx2;
    const double straight_share = counts.straight / std::max(counts.multiplications, 1.0);
    const bool nearly_dense = counts.multiplications > 0.7 * tile.rows * counts.columns;
    const double for_width = tile.vectors == 2 ? 1
                             : avx2            ? 1.5
                             : nearly_dense    ? 1
                                               : 1 + 0.6 * straight_share;
    const double for_height =
        tile.rows > (avx2 ? 4 : 7) && straight_share > 0.5 && task.a.nnz() < 2000 ? 1.25 : 1;
    return std::cbrt(sum) * for_width * for_height;
}

/// How to stream, as measured on Zen 1 and 3 for AMD's processors, and Sapphire Rapids for others.
struct stream_settings {
    stream_settings(const product& task, instruction_set isa, const cpu_description& cpu,
                    std::size_t used_rows) {
        // Wide enough for long runs in memory, and narrow enough for both buffers to stay cached.
        const auto room = cpu.l2_bytes / 4 / std::max<std::size_t>(used_rows, 1);
        tile = static_cast<int>(std::clamp<std::size_t>(room / 128 * 128, 256, 2048));
        const bool memory_sets_the_pace = task.a.nnz() < 10 * (used_rows + task.a.rows);
        several_ways = isa == instruction_set::avx512 && memory_sets_the_pace;
        if (!cpu.is_amd()) return;
        // The hardware follows this many rows by itself, and then the buffers fit the L1 cache.
        if (used_rows <= 12) tile = 512;
        several_ways = true;
        staged = task.beta == 0 && cpu.family != cpu_family::amd_before_zen3;
        in_single_lines = isa == instruction_set::avx2 && task.a.nnz() <= most_straight_entries;
    }

    int tile;
    bool several_ways;
    bool staged = false;
    /// Narrow strips in straight-line code, which spread the traffic finely among the FMAs.
    bool in_single_lines = false;
};

kernel_spec narrow_strips(register_tile tile, bool outside) {
    return {"generated", {{"rows", tile.rows}, {"vectors", tile.vectors}, {"outside", outside}}};
}

/// Blocks in straight-line code on narrow strips, which leave many registers for constants and B.
/// These win where they were measured to, on Zen 3 and Sapphire Rapids.
std::optional<kernel_choice> straight_block(const csr_matrix& a, std::size_t row_bytes,
                                            instruction_set isa) {
    const auto nnz = static_cast<double>(a.nnz());
    const double density = nnz / std::max(1.0, 1.0 * a.rows * a.cols);
    const bool avx512 = isa == instruction_set::avx512;
    const bool is_dense = density >= 0.6, is_tiny = nnz < 300;
    const double most = !avx512 || is_dense ? 1000 : density < 0.1 ? 10'000 : 2000;
    // Rows that are a large power of two apart leave a strip few of the cache's sets.
    const bool conflicts =
        row_bytes % 512 == 0 && static_cast<double>((a.rows + a.cols) * row_bytes) > l1_bytes;
    const bool repeats = row_bytes > 4U * vector_bytes(isa);
    if (nnz > most || conflicts || (is_dense && !is_tiny && !repeats)) return {};
    if (nnz <= 3 * a.rows && (is_tiny || !avx512)) {
        return {{narrow_strips({2, 2}, true), "A's rows are short, so stores set the pace"}};
    }
    // A dense A has a constant to load for each FMA, unless a strip has two vectors.
    const register_tile tile = !avx512      ? register_tile{4, 2}
                               : is_dense   ? register_tile{is_tiny ? 6 : 8, 2}
                               : nnz > 3000 ? register_tile{12, 1}
                                            : register_tile{8, 1};
    if (nnz > 3000 || (is_dense && !is_tiny)) {
        return {
            {narrow_strips(tile, false), "the code for each group of rows is short, and repeats"}};
    }
    return {{narrow_strips(tile, true).with("loops", !avx512 && nnz > most_without_loops(isa)),
             "one strip of B stays in the L1 cache for all rows of A"}};
}

/// The others of that kind, for the tuner.
void add_straight_blocks(const csr_matrix& a, instruction_set isa,
                         std::vector<kernel_choice>& choices) {
    if (a.nnz() > most_straight_entries) return;
    for (const int rows : {1, 2, 3, 4, 6, 8, 12}) {
        for (const int vectors : {1, 2, 3}) {
            const register_tile tile{rows, vectors};
            if (!tile.fits(isa) || tile.sums() > 18) continue;
            choices.push_back({narrow_strips(tile, true)});
            if (tile.sums() >= 8) choices.push_back({narrow_strips(tile, false)});
        }
    }
}

}  // namespace

std::vector<kernel_choice> rank_generated(const product& task, instruction_set isa,
                                          const cpu_description& cpu) {
    const bool for_blocks = is_for_blocks(task);
    const auto used_rows = used_columns(task.a).size();
    const stream_settings stream(task, isa, cpu, used_rows);
    const auto row_bytes = for_blocks ? task.columns * size_of(task.type) : stream.tile;
    const int vectors = static_cast<int>(ceil_div<std::size_t>(row_bytes, vector_bytes(isa)));
    // Non-temporal stores must fill whole cache lines.
    const int multiple = for_blocks ? 1 : static_cast<int>(cache_line_bytes) / vector_bytes(isa);
    const bool narrow = !for_blocks && stream.in_single_lines;
    const bool loops = !narrow && task.a.nnz() > most_without_loops(isa);
    const bool huge = task.a.nnz() > 200'000;

    std::vector<std::pair<double, kernel_choice>> ranked;
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12}) {
        if ((rows > task.a.rows && rows > 1) || (huge && rows != 1 && rows != 6)) continue;
        if (narrow && rows > 4) break;
        register_tile wide{rows, std::clamp(round_up(vectors, multiple), 2, narrow ? 2 : 12)};
        while (wide.vectors >= 2 && !wide.fits(isa)) wide.vectors -= multiple;
        if (!wide.fits(isa)) continue;
        // No wider than an even split of the row needs; the rest hold constants.
        wide.vectors =
            std::max(round_up(ceil_div(vectors, ceil_div(vectors, wide.vectors)), multiple), 2);
        const schedule_counts counts(task.a, rows, loops);
        for (const int width : std::set{wide.vectors, for_blocks ? 2 : wide.vectors}) {
            const double cost = cycles(task, isa, counts, {rows, width},
                                       for_blocks ? vectors : round_up(vectors, width),
                                       static_cast<double>(used_rows * row_bytes));
            const kernel_spec spec{"generated",
                                   {{"rows", rows}, {"vectors", width}, {"loops", loops}}};
            ranked.push_back(
                {cost,
                 {for_blocks ? spec
                             : spec.with("tile", stream.tile)
                                   .with("lead", 1)
                                   .with("staged", stream.staged)
                                   .with("ways", stream.several_ways ? 4 : 0)
                                   .with("bypass", task.beta == 0),
                  fmt::format("in groups of {} rows each load of B feeds {:.1f} FMAs, for an "
                              "estimated {:.0f} cycles a vector",
                              rows, counts.multiplications / std::max(counts.columns, 1.0),
                              cost)}});
        }
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](auto& x, auto& y) { return x.first < y.first; });
    std::vector<kernel_choice> choices;
    choices.reserve(ranked.size());
    for (auto& entry : ranked) choices.push_back(std::move(entry.second));
    if (!for_blocks) return choices;
    if (auto straight = straight_block(task.a, row_bytes, isa))
        choices.insert(choices.begin(), std::move(*straight));
    add_straight_blocks(task.a, isa, choices);
    return choices;
}

}  // namespace sumac::detail
