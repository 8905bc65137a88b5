#pragma once

#include "core/backend.hpp"

#include <functional>

namespace sumac::detail {

/// Times work by the device's own clock.
class stopwatch {
public:
    explicit stopwatch(const Backend& backend) : backend_(backend) {}

    /// The median seconds of at least `runs` calls of `work`, after a warm-up. Blocks.
    double median(const std::function<void()>& work, int runs = 7);

    /// The seconds of one call, with no warm-up. Blocks.
    double once(const std::function<void()>& work) const;

private:
    void hold_up_device();

    const Backend& backend_;
    owned_memory ballast_;
};

}  // namespace sumac::detail
