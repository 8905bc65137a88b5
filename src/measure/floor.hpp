#pragma once

#include "core/backend.hpp"

#include <cstddef>

namespace sumac::detail {

/// The two ceilings of a device, and from them the least time that a product could take.
struct ceilings {
    /// Read plus written, by the fastest plain copy of 512 MiB.
    double bytes_per_second;
    /// The vendor's large GEMM on a GPU that has one, otherwise a loop of independent FMAs.
    double flops_per_second;

    double memory_seconds(const product& task, std::size_t n) const;
    double arithmetic_seconds(const product& task, std::size_t n) const;
    double floor_seconds(const product& task, std::size_t n) const;
};

/// Takes up to a second.
ceilings measure_ceilings(const Backend& backend, precision type);

}  // namespace sumac::detail
