#pragma once

#include "comm/operation.hpp"

#include <functional>

namespace sumac::detail {

/// Notes a new persistent request, since MPI cannot be asked about one. `describe` is called when
/// its device request is wanted. If it `is_staged`, MPI_Start refuses it.
void remember_persistent(MPI_Request request, MPI_Comm comm, std::function<operation()> describe,
                         bool is_staged = false);

}  // namespace sumac::detail
