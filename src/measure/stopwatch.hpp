#pragma once

#include "core/backend.hpp"

#include <functional>
#include <vector>

namespace sumac::detail {

/// Times work by the device's own clock. All calls block.
class stopwatch {
public:
    using work = std::function<void()>;

    explicit stopwatch(const Backend& backend) : backend_(backend) {}

    /// The median seconds of at least `runs` calls, after a warm-up.
    double median(const work& one, int runs = 7) { return medians({one}, runs).front(); }

    /// The same for each. On a CPU their runs take turns, since its speed drifts with its
    /// neighbours.
    std::vector<double> medians(const std::vector<work>& all, int runs = 7);

private:
    double once(const work& one, int calls = 1) const;
    std::vector<double> host_medians(const std::vector<work>& all, int runs) const;
    double device_median(const work& one, int runs);

    const Backend& backend_;
    owned_memory ballast_;
};

}  // namespace sumac::detail
