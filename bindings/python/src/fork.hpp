#pragma once

#include "core/backend.hpp"

#include <memory>
#include <string_view>

// A forked child, as `multiprocessing` makes, has neither OpenMP's threads nor a driver's, and
// would wait for them for ever. So it works on one thread, and refuses all devices but the CPU.
namespace sumac::python {

/// Records, for later children, that this process has started the device.
void note_started(std::string_view device);

/// `make_executor`, noted. Throws std::runtime_error for a device that a fork has lost.
std::shared_ptr<const Executor> start_executor(std::string_view device);

/// Throws the same for a back end that the parent started.
void require_not_lost(const detail::Backend& backend);

}  // namespace sumac::python
