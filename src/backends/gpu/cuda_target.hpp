#pragma once

#include "backends/simt/simt_backend.hpp"

namespace sumac::detail {

/// How many times faster f32 is than f64 on the usual GPU of a compute capability, such as 90.
constexpr int usual_f64_slowdown(int capability) {
    for (const int fast : {60, 70, 80, 90, 100}) {
        if (capability == fast) return 2;
    }
    return capability < 80 ? 32 : 64;
}

/// What an NVIDIA architecture offers to the kernels. GPUs of one architecture can differ in
/// `f64_slowdown`, which the driver reports.
constexpr simt_target cuda_target(int capability, int f64_slowdown) {
    const double f32 = capability == 60 || (capability >= 70 && capability <= 80) ? 64 : 128;
    const double f64 = f32 / std::max(f64_slowdown, 1);
    // From sm_100 on, the FP64 tensor cores are no faster than the FMA units.
    const double matrix = capability < 100 ? 2 * f64 : f64;
    const bool has_mma = capability >= 80 && f64_slowdown <= 2;
    const double memory_bytes = capability / 10 == 10                  ? 27
                                : capability == 80 || capability == 90 ? unit_rates{}.memory_bytes
                                : capability == 60 || capability == 70 ? 8
                                                                       : 5;  // GDDR
    return {.matrix_engine = has_mma ? engine::mma : engine::fma,
            .unit_shared_bytes = std::size_t{has_mma ? 164U : 64U} << 10,
            .async_copies = capability >= 80,
            .has_atomic_adds = capability >= 60,
            .rates = {{f32, f64}, {matrix, matrix}, memory_bytes}};
}

constexpr simt_target cuda_target(int capability) {
    return cuda_target(capability, usual_f64_slowdown(capability));
}

}  // namespace sumac::detail
