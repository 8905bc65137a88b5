#pragma once

#include <stdexcept>
#include <stop_token>

namespace sumac::detail {

/// Of a thread that plans for a caller who may give up, as Python's does on Ctrl-C.
inline thread_local std::stop_token planning_stop;

/// For the places between compiles and between trials. It leaves the tuning database as it was.
inline void throw_if_stopped(const std::stop_token& stop = planning_stop) {
    if (stop.stop_requested()) throw std::runtime_error("planning was interrupted");
}

}  // namespace sumac::detail
