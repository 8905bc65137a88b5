#include "backends/simt/sizing.hpp"

#include "backends/simt/engine.hpp"
#include "backends/simt/tile_schedule.hpp"
#include "backends/simt/tiled_kernel.hpp"
#include "core/arithmetic.hpp"
#include "plan/analysis.hpp"

#include <algorithm>

namespace sumac::detail {
namespace {

constexpr int max_thread_registers = 255;

kernel_spec engine_spec(const char* family, engine kind, int lanes, int strips) {
    return {family,
            {{"engine", static_cast<int>(kind)},
             {"lanes", kind == engine::fma ? lanes : 0},
             {"strips", strips}}};
}

std::size_t widest(std::span<const row_group> groups) {
    std::size_t columns = 1;
    for (const auto& group : groups) columns = std::max(columns, group.columns.size());
    return columns;
}

/// Operands that mostly fit in the cache are better left there for the next kernel.
int hints(const product& task, const simt_target& target, int when_streaming) {
    const bool cached =
        task.columns > 0 && task.columns <= 2 * target.cache_bytes / bytes_per_column(task);
    return cached ? 0 : when_streaming;
}

/// The fewest that finish `count` tasks in as few turns as `most` do.
int balanced(int count, int most) { return ceil_div(count, ceil_div(count, std::max(most, 1))); }

}  // namespace

int fitting_blocks(const simt_target& target, int threads, int registers,
                   std::size_t shared_bytes) {
    if (registers > max_thread_registers || shared_bytes > target.block_shared_bytes) return 0;
    const int warps =
        target.unit_registers / 4 / (target.lanes * round_up(std::max(registers, 64), 8));
    const auto by_shared = target.unit_shared_bytes / (shared_bytes + block_reserved_bytes);
    return std::min({4 * warps / ceil_div(threads, target.lanes), 16,
                     static_cast<int>(std::max<std::size_t>(by_shared, 1))});
}

double unrolled_compile_seconds(const product& task, int width) {
    const auto accesses = static_cast<double>(bytes_per_column(task)) / size_of(task.type);
    return 0.1 + 1.4e-3 * accesses + 3.3e-4 * static_cast<double>(task.a.nnz()) * width;
}

std::optional<kernel_spec> size_unrolled(const product& task, const simt_target& target,
                                         const unrolled_outline& outline) {
    const auto& a = task.a;
    if (outline.slices > a.rows || outline.threads > target.max_threads ||
        outline.threads < outline.slices * target.lanes) {
        return std::nullopt;
    }
    // A thread keeps all its sums and streams B past them, or keeps B and sums a few rows at a
    // time.
    const int rows = ceil_div(a.rows, outline.slices);
    const int columns = static_cast<int>(widest(group_rows(a, rows)));
    const int words = outline.width * static_cast<int>(size_of(task.type)) / 4;
    const int registers = std::min(rows, columns + 8) * words + 32;
    if (fitting_blocks(target, outline.threads, registers, 0) == 0) return std::nullopt;
    return kernel_spec{"unrolled",
                       {{"threads", outline.threads},
                        {"width", outline.width},
                        {"slices", outline.slices},
                        {"batch", rows > columns + 8 ? 8 : 0},
                        {"ahead", 100},
                        {"blocks", outline.all_registers},
                        {"hints", hints(task, target, 2)}}};
}

std::optional<kernel_spec> size_tiled(const product& task, const simt_target& target,
                                      const tiled_outline& outline) {
    auto spec = engine_spec("tiled", outline.kind, outline.lanes, outline.strips)
                    .with("height", outline.height)
                    .with("across", outline.across)
                    .with("hints", hints(task, target, 1))
                    .with("prefetch", task.beta != 0);
    const auto lanes = shape_of(spec);
    const int rows_per_group = lanes.value_lanes * outline.height;
    const auto groups = group_rows(task.a, rows_per_group);
    const auto tables =
        estimate_tables(task.a, groups, rows_per_group, value_type(spec, task.type));
    const std::size_t row_bytes = pack_bytes * outline.across * outline.strips * lanes.strip_packs;
    const int team_threads = lanes.team * outline.across;
    const int most_threads = std::min(outline.threads, target.max_threads);
    const int operand_registers =
        52 + 4 * outline.strips + (lanes.depth > 1 ? 4 : 2) * outline.height;

    const auto b_bytes = outline.stages * used_columns(task.a).size() * row_bytes;

    // More parts read B more often, so take the fewest that fit.
    for (int wanted = 1;; wanted += ceil_div(wanted, 3)) {
        const int part_groups = ceil_div(static_cast<int>(groups.size()), wanted);
        // Whole warps, and a number of threads that a row of the tile divides.
        const int multiple =
            std::max(target.lanes, outline.across * outline.strips * lanes.strip_packs);
        const int teams = round_up(balanced(part_groups, most_threads / team_threads),
                                   ceil_div(multiple, team_threads));
        const auto blocks_for = [&](bool chunked, std::size_t shared) {
            const int live_groups = chunked ? ceil_div(part_groups, teams) : 1;
            return fitting_blocks(target, teams * team_threads,
                                  live_groups * sum_registers(spec, task.type) + operand_registers,
                                  shared);
        };
        // Splitting is the costly step, so pass over what no split could make fit.
        const bool must_chunk = b_bytes / wanted > target.block_shared_bytes;
        if (part_groups > 1 && blocks_for(must_chunk, 0) == 0) continue;

        const auto parts = split_into_parts(groups, task.a.cols, wanted);
        const std::size_t table_bytes =
            tables.split * 9 / 8 / parts.size() + tables.repeated + 1024;
        const std::size_t whole_tiles = outline.stages * (widest(parts) + 4) * row_bytes + 1024;
        const bool resident = table_bytes <= target.block_shared_bytes * 11 / 20 ||
                              table_bytes + whole_tiles <= target.block_shared_bytes;
        const std::size_t room = target.block_shared_bytes - (resident ? table_bytes : 0) - 1024;
        const auto chunk_rows = room / outline.stages / row_bytes / 4 * 4;
        if (chunk_rows == 0) return std::nullopt;
        const auto chunks = ceil_div(widest(parts), chunk_rows);
        const auto shared = outline.stages * (ceil_div(widest(parts), chunks) * row_bytes + 128) +
                            (resident ? table_bytes : 0);
        const int blocks = blocks_for(chunks > 1, shared);
        if (blocks > 0) {
            return spec.with("teams", teams)
                .with("parts", static_cast<int>(parts.size()))
                .with("chunks", static_cast<int>(chunks))
                .with("stages", outline.stages)
                .with("resident", resident)
                .with("waves", resident || outline.stages > 1)
                .with("blocks", blocks);
        }
        if (part_groups == 1) return std::nullopt;
    }
}

std::optional<kernel_spec> size_resident_tiled(const product& task, const simt_target& target,
                                               const tiled_outline& outline) {
    auto spec = size_tiled(task, target, outline);
    if (!spec) return std::nullopt;
    spec = spec->with("resident", 1).with("waves", 1).with("blocks", 1).with("deep", 1);
    return tiled_shared_bytes(task, *spec) <= target.block_shared_bytes ? spec : std::nullopt;
}

std::optional<kernel_spec> size_direct(const product& task, const simt_target& target,
                                       const direct_outline& outline) {
    auto spec = engine_spec("direct", outline.kind, target.lanes, outline.strips);
    const auto lanes = shape_of(spec);
    const int unit = outline.kind == engine::fma ? 4 : 1;  // keeps the loads of values wide
    // Without asynchronous copies a device also has too few registers for the tallest groups.
    const int tallest =
        (target.async_copies ? 128 : 64) / sum_registers(spec.with("height", unit), task.type);
    const int units = ceil_div(task.a.rows, lanes.value_lanes * unit);
    if (tallest == 0) return std::nullopt;
    const int height = unit * ceil_div(units, ceil_div(units, tallest) + outline.extra_passes);
    spec = spec.with("height", height);

    const auto groups = group_rows(task.a, height * lanes.value_lanes);
    const int passes = static_cast<int>(groups.size());
    std::size_t table_bytes = 1024;
    for (const auto& group : groups) {
        const auto columns =
            round_up(outline.sliced ? widest(groups) : group.columns.size(), lanes.depth);
        table_bytes += columns * height * lanes.value_lanes * size_of(value_type(spec, task.type));
    }
    table_bytes += 4 * (passes * (widest(groups) + 64) + task.a.rows);
    const bool resident = outline.resident;
    if (!resident) table_bytes = 0;
    if (table_bytes > target.block_shared_bytes ||
        (outline.sliced && (passes == 1 || passes > 8))) {
        return std::nullopt;
    }

    const int fixed_registers = sum_registers(spec, task.type) + 56;
    const int longest_round =
        std::min(9, (max_thread_registers - fixed_registers) / (8 * outline.strips));
    const int round =
        balanced(static_cast<int>(ceil_div(widest(groups), lanes.depth)), longest_round);
    const int slices = outline.sliced ? passes : 1;
    const int threads =
        std::max((resident ? 256 : 128) / lanes.team / slices, 1) * slices * lanes.team;
    const int blocks =
        fitting_blocks(target, threads, fixed_registers + 8 * outline.strips * round, table_bytes);
    if (blocks == 0 || threads > target.max_threads) return std::nullopt;
    return spec.with("threads", threads)
        .with("slices", slices)
        .with("round", round)
        .with("blocks", blocks)
        .with("resident", resident)
        .with("waves", resident)
        .with("prefetch", task.beta != 0 && passes > slices)
        .with("step", !outline.sliced && outline.strips == 1 && task.a.rows > task.a.cols ? 2 : 0)
        .with("hints", hints(task, target, 2));
}

}  // namespace sumac::detail
