#include "backends/simt/tiled_kernel.hpp"

#include "backends/simt/definitions.hpp"
#include "backends/simt/tile_schedule.hpp"
#include "core/arithmetic.hpp"
#include "kernels/embedded.hpp"

#include <algorithm>

namespace sumac::detail {
namespace {

constexpr std::size_t pack_bytes = 16;
/// A thread has 255 registers at most; the rest hold operands and addresses.
constexpr int max_sum_registers = 200;

std::string_view engine_file(engine kind) {
    if (kind == engine::mma) return embedded::engine_mma;
    return kind == engine::mfma ? embedded::engine_mfma : embedded::engine_fma;
}

/// What follows from the settings alone.
struct tiled_geometry {
    tiled_geometry(const product& task, const kernel_spec& spec)
        : kind(static_cast<engine>(spec["engine"])),
          lanes(spec["lanes"] ? engine_shape{spec["lanes"], 1, 1, spec["lanes"]} : shape_of(kind)),
          width(static_cast<int>(pack_bytes / size_of(task.type))),
          threads(lanes.team * spec["teams"] * spec["across"]),
          tiles{lanes.value_lanes, spec["height"], lanes.depth, spec["teams"], spec["parts"],
                spec["chunks"], spec["across"] * spec["strips"] * lanes.strip_packs,
                kind == engine::mma ? precision::f64 : task.type, !spec["direct"]} {}

    int sum_registers(int groups) const {
        const int sums = groups * tiles.value_lanes * tiles.height * tiles.row_packs * width;
        return sums * static_cast<int>(size_of(tiles.value_type)) / 4 / (threads / tiles.teams);
    }

    engine kind;
    engine_shape lanes;
    int width;
    int threads;
    tile_shape tiles;
};

std::size_t shared_bytes(const kernel_spec& spec, const tile_layout& layout) {
    return std::size_t(spec["stages"]) * layout.stage_packs * pack_bytes +
           (spec["resident"] ? std::size_t{layout.part_words} * 4 : 0);
}

kernel_source tiled_source(const product& task, const kernel_spec& spec,
                           const tiled_geometry& geometry, const tile_schedule& schedule) {
    return {"sumac_tiled",
            type_definitions(task.type, geometry.width) + beta_definitions(task) +
                definitions({{"LANES", geometry.lanes.team},
                             {"HEIGHT", spec["height"]},
                             {"STRIPS", spec["strips"]},
                             {"TEAMS", spec["teams"]},
                             {"ACROSS", spec["across"]},
                             {"STAGES", spec["stages"]},
                             {"MIN_BLOCKS", spec["blocks"]},
                             {"SLOTS", spec["chunks"] > 1 ? schedule.layout.tasks : 0},
                             {"DICTIONARY", schedule.dictionary},
                             {"RESIDENT", spec["resident"]},
                             {"BULK", spec["bulk"]},{"TWICE", spec["twice"]},
                             {"STORE_HINT", spec["st"]},
                             {"NARROW_MMA", spec["narrow"]},
                             {"PREFETCH", spec["prefetch"] && task.beta != 0}}),
            std::string(engine_file(geometry.kind)).append(embedded::tiled)};
}

class TiledKernel final : public Kernel {
public:
    TiledKernel(const SimtBackend& backend, const product& task, const kernel_spec& spec,
                const tiled_geometry& geometry, const tile_schedule& schedule)
        : type_(task.type),
          layout_(schedule.layout),
          tile_columns_(std::size_t(geometry.tiles.row_packs) * geometry.width),
          threads_(geometry.threads),
          shared_bytes_(shared_bytes(spec, layout_)),
          tables_(backend.upload(std::as_bytes(std::span(schedule.words)))),
          program_(backend.compile(tiled_source(task, spec, geometry, schedule))) {
        const int resident = program_->configure(threads_, shared_bytes_, spec["cap"]);
        std::size_t blocks = backend.target().max_grid_threads / threads_;
        if (spec["waves"] > 0) {
            blocks = std::size_t(spec["waves"]) * backend.target().compute_units *
                     resident;
        }
        max_tiles_ = std::max<std::size_t>(blocks / layout_.parts, 1);
    }

    void launch(const operands& args) const override {
        const auto tiles = std::min(ceil_div(args.n, tile_columns_), max_tiles_);
        const int aligned = args.aligned_to(pack_bytes, type_);
        program_->launch({static_cast<unsigned>(tiles * layout_.parts), threads_, shared_bytes_},
                         {args.b, args.ldb, args.c, args.ldc, args.n, aligned, tables_.get(), layout_});
    }

private:
    precision type_;
    tile_layout layout_;
    std::size_t tile_columns_;
    unsigned threads_;
    std::size_t shared_bytes_;
    std::size_t max_tiles_;  // in flight; blocks stride over the rest
    owned_memory tables_;
    std::unique_ptr<Program> program_;
};

}  // namespace

std::unique_ptr<Kernel> build_tiled(const SimtBackend& backend, const product& task,
                                    const kernel_spec& spec) {
    const auto& target = backend.target();
    for (const char* setting : {"height", "strips", "teams", "across", "stages"}) {
        if (spec[setting] < 1 || spec[setting] > 256) return nullptr;
    }
    if (spec["parts"] < 1 || spec["chunks"] < 1) return nullptr;
    const tiled_geometry geometry(task, spec);
    if ((geometry.kind != engine::fma && geometry.kind != target.matrix_engine) ||
        geometry.threads > target.max_threads || geometry.threads % geometry.tiles.row_packs != 0) {
        return nullptr;
    }
    const auto schedule = schedule_tiles(task.a, geometry.tiles);
    const int live_groups = spec["chunks"] > 1 ? schedule.layout.tasks : 1;
    if (schedule.layout.stage_packs > max_stage_packs ||
        shared_bytes(spec, schedule.layout) + 128 > target.block_shared_bytes ||
        geometry.sum_registers(live_groups) > max_sum_registers) {
        return nullptr;
    }
    return std::make_unique<TiledKernel>(backend, task, spec, geometry, schedule);
}

}  // namespace sumac::detail
