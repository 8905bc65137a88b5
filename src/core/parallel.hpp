#pragma once

#include "core/float_mode.hpp"
#include "core/stop_request.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace sumac::detail {

inline std::size_t usable_cores() { return static_cast<std::size_t>(omp_get_num_procs()); }

/// Calls `work(i)` for each i below `count`, on a few threads: for compiling. Throws what one
/// threw.
template <typename Work>
void in_parallel(std::size_t count, const Work& work) {
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&, stop = planning_stop] {
        const standard_floats standard;
        for (auto i = next++; i < count; i = next++) {
            throw_if_stopped(stop);
            work(i);
        }
    };
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min<std::size_t>({count, usable_cores(), 16}))
        others.push_back(std::async(std::launch::async, take_turns));
    take_turns();
    for (auto& one : others) one.get();
}

}  // namespace sumac::detail
