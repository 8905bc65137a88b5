#include "backends/simt/engine.hpp"

#include "backends/simt/definitions.hpp"
#include "kernels/embedded.hpp"

#include <array>
#include <cstring>
#include <limits>

namespace sumac::detail {
namespace {

engine engine_of(const kernel_spec& spec) { return static_cast<engine>(spec["engine"]); }

}  // namespace

engine_shape shape_of(const kernel_spec& spec) {
    if (engine_of(spec) == engine::mma) return {32, 4, 8, 8};
    if (engine_of(spec) == engine::mfma) return {64, 4, 16, 16};
    return {spec["lanes"], 1, 1, spec["lanes"]};
}

precision value_type(const kernel_spec& spec, precision type) {
    return engine_of(spec) == engine::mma ? precision::f64 : type;
}

int sum_registers(const kernel_spec& spec, precision type) {
    const auto lanes = shape_of(spec);
    const int sums = lanes.value_lanes * spec["height"] * lanes.strip_packs * spec["strips"] *
                     pack_width(type) / lanes.team;
    return sums * static_cast<int>(size_of(value_type(spec, type))) / 4;
}

bool engine_suits(const kernel_spec& spec, const simt_target& target) {
    const auto within = [](int value) { return value >= 1 && value <= 64; };
    return (engine_of(spec) == engine::fma || engine_of(spec) == target.matrix_engine) &&
           within(shape_of(spec).team) && within(spec["height"]) && within(spec["strips"]) &&
           within(spec["blocks"]);
}

std::string engine_definitions(const product& task, const kernel_spec& spec) {
    return type_definitions(task.type, pack_width(task.type)) + beta_definitions(task) +
           definitions({{"LANES", spec["lanes"]},
                        {"HEIGHT", spec["height"]},
                        {"STRIPS", spec["strips"]},
                        {"MIN_BLOCKS", spec["blocks"]},
                        {"RESIDENT", spec["resident"]},
                        {"HINTS", spec["hints"]},
                        {"PREFETCH", spec["prefetch"] && task.beta != 0},
                        {"NARROW_MMA", spec["narrow"]}});
}

std::string engine_files(const kernel_spec& spec) {
    constexpr std::array files{embedded::engine_fma, embedded::engine_mma, embedded::engine_mfma};
    return std::string(files.at(spec["engine"])).append(embedded::row_group);
}

int takes_whole_packs(const operands& args, precision type) {
    return args.aligned_to(pack_bytes, type) &&
           (args.ldb | args.ldc) / pack_width(type) <= std::numeric_limits<std::uint32_t>::max();
}

void write_value(std::int32_t* table, std::size_t index, double value, precision type) {
    with_type(type, [&](auto rounded) {
        rounded = static_cast<decltype(rounded)>(value);
        std::memcpy(table + index * sizeof rounded / 4, &rounded, sizeof rounded);
    });
}

}  // namespace sumac::detail
