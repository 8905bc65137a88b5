#pragma once

#include <mpi.h>

#include <cstddef>
#include <vector>

namespace sumac::detail {

/// `count` elements, from a buffer's address plus `offset` bytes.
struct typed_region {
    MPI_Aint offset;
    MPI_Aint count;
    MPI_Datatype type;
};

struct byte_range {
    MPI_Aint offset;
    std::size_t bytes;
};

/// Whether it is one of MPI's own.
bool is_named(MPI_Datatype type);

MPI_Aint extent_of(MPI_Datatype type);

/// From the lowest byte of one element to its highest.
byte_range span_of(MPI_Datatype type);

/// The bytes that the regions cover, in the order that MPI sends them, with neighbours joined.
std::vector<byte_range> layout_of(const std::vector<typed_region>& regions);

}  // namespace sumac::detail
