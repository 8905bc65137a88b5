#pragma once

// The times of launches, and the floor that memory sets for them.

#include "../ranks/job.hpp"
#include "chains.hpp"

#include <algorithm>

namespace poisson {

/// The mean over a fifth of a second or 100 calls, after two that are not counted. Collective.
template <typename Launch>
double seconds_for(const ranks::job& job, const std::shared_ptr<const sumac::Executor>& exec,
                   const Launch& launch) {
    const auto mean_of = [&](int calls) {
        const sumac::timer clock(exec);
        for (int i = 0; i < calls; ++i) launch();
        return job.mean(clock.seconds()) / calls;
    };
    launch();
    return mean_of(static_cast<int>(std::clamp(0.2 / mean_of(1), 3.0, 100.0)));
}

/// The bytes a second, read and written, of a copy that moves `bytes` in all, or 1 GiB a rank.
inline double copy_bandwidth(const ranks::job& job,
                             const std::shared_ptr<const sumac::Executor>& exec, double bytes) {
    const auto count = static_cast<std::size_t>(std::clamp(bytes / job.size, 16.0, 0x1p30) / 16);
    sumac::array<double> from(exec, count), to(exec, count);
    from.fill(1);
    return 16.0 * job.size * static_cast<double>(count) /
           seconds_for(job, exec, [&] { exec->copy(count, from.get_const_data(), to.get_data()); });
}

/// What must move if the assembly itself costs nothing.
struct least_bytes {
    least_bytes(const problem& bp, double elements, double unknowns) {
        const auto shape = bp.shape();
        const std::size_t geometry = bp.stores_geometry ? shape.points * bp.factors() : 24;
        const double mesh = elements * static_cast<double>(4 * shape.nodes + 8 * geometry);
        apply = mesh + 2 * 8 * unknowns;
        // Before each of the two sums and after them: p; r in and out; r, and x and p in and out.
        iteration = mesh + (1 + 2 + 5) * 8 * unknowns;
    }

    double apply, iteration;
};

}  // namespace poisson
