#pragma once

#include "backends/simt/simt_backend.hpp"

#include <cstdint>
#include <string>

// The host's side of the engine files and row_group.cuh. Settings of both families that use them:
//   engine    see `engine`
//   lanes     in a team of the FMA engine
//   height    rows in a group, in units of the engine's `value_lanes`
//   strips    packs of columns that a lane sums at once
//   blocks    blocks that must fit on a compute unit, which caps the registers
//   waves     0 for a block per tile, else that many times the blocks that run at once
//   resident  1 to copy the tables to shared memory
//   hints     see dialect_cuda.cuh
//   prefetch  1 to fetch C one group ahead
//   narrow    1 for the tensor-core instruction of sm_80 on later devices too
namespace sumac::detail {

/// How an engine's team lies over a block of A and a strip of B; the engine files say the same.
struct engine_shape {
    int team;
    int depth;
    int value_lanes;
    int strip_packs;
};

engine_shape shape_of(const kernel_spec& spec);

/// The type that the engine multiplies in.
precision value_type(const kernel_spec& spec, precision type);

/// The 32-bit registers that a lane needs for the sums of one group.
int sum_registers(const kernel_spec& spec, precision type);

/// A thread has 255 registers at most; the rest hold operands and addresses.
inline constexpr int max_sum_registers = 200;

bool engine_suits(const kernel_spec& spec, const simt_target& target);

std::string engine_definitions(const product& task, const kernel_spec& spec);
std::string engine_files(const kernel_spec& spec);

/// The kernels' argument `aligned`: every row starts on a pack, and 32 bits count a pitch in packs.
int takes_whole_packs(const operands& args, precision type);

/// Writes value number `index` of a table that is kept as words.
void write_value(std::int32_t* table, std::size_t index, double value, precision type);

}  // namespace sumac::detail
