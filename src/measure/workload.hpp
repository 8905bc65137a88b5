#pragma once

#include "core/backend.hpp"

#include <cstddef>
#include <functional>

namespace sumac::detail {

/// Scratch B and C for one product, with the right answer. Their random columns repeat with a prime
/// period, so the Reference executor computes one period and the device checks every entry.
class workload {
public:
    /// For n > 0. Throws AllocationError.
    workload(const Backend& backend, const product& task, std::size_t n);

    const operands& args() const { return args_; }

    /// Resets C, calls `run`, and tells whether C is then within the stated accuracy. Blocks.
    bool check(const std::function<void()>& run) const;

private:
    const Backend& backend_;
    owned_memory b_, c_, c_block_, expected_, tolerance_;
    operands args_;
    periodic_matrix c_matrix_;
};

/// The n that makes B and C together 1 GiB on a GPU, and on a CPU the larger of 256 MiB and four
/// times the last-level cache; a multiple of 1024.
std::size_t default_columns(const Backend& backend, const product& task);

}  // namespace sumac::detail
