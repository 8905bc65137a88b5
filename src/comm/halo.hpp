#pragma once

#include <sumac/halo.hpp>

#include "comm/halo_plan.hpp"

namespace sumac::detail {

/// Carries out a plan on an executor, for values of this alignment.
std::shared_ptr<Exchange> new_exchange(std::shared_ptr<const Executor> exec, halo_plan plan,
                                       std::size_t alignment);

}  // namespace sumac::detail
