#pragma once

#include "backends/simt/simt_backend.hpp"

#include <memory>

// The host's side of src/kernels/tiled.cuh. Settings of the family "tiled":
//   engine    see `engine`
//   height    rows in a group, in units of the engine's `value_lanes`
//   strips    packs of columns that a lane sums at once
//   teams     teams that share the groups of a part
//   across    teams side by side along n
//   parts     blocks that share the rows of one tile
//   chunks    pieces that a tile of B is staged in
//   stages    buffers in shared memory
//   blocks    blocks that must fit on a compute unit, which caps the registers
//   waves     0 for a block per tile, else that many times the blocks that run at once
//   resident  1 to copy the tables to shared memory
//   prefetch  1 to fetch C one group ahead
namespace sumac::detail {

/// How an engine's team lies over a block of A and a strip of B; the engine files say the same.
struct engine_shape {
    int team;
    int depth;
    int value_lanes;
    int strip_packs;
};

constexpr engine_shape shape_of(engine kind) {
    if (kind == engine::mma) return {32, 4, 8, 8};
    if (kind == engine::mfma) return {64, 4, 16, 16};
    return {8, 1, 1, 8};
}

/// Null if the settings do not suit the device.
std::unique_ptr<Kernel> build_tiled(const SimtBackend& backend, const product& task,
                                    const kernel_spec& spec);

}  // namespace sumac::detail
