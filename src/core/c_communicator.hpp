#pragma once

#include <sumac/sumac.h>
#include <sumac/communicator.hpp>
#include <sumac/export.hpp>

#include <functional>

namespace sumac::detail {

/// How Sumac::mpi makes a handle of the C interface, or sets its last error. bindings/c defines it.
SUMAC_API sumac_status create_c_communicator(const std::function<communicator()>& make,
                                             sumac_communicator** handle) noexcept;

}  // namespace sumac::detail
