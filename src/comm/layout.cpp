#include "comm/layout.hpp"

#include "comm/mpi_error.hpp"

#include <limits>
#include <utility>

namespace sumac::detail {
namespace {

void append_range(std::vector<byte_range>& ranges, MPI_Aint offset, std::size_t bytes) {
    if (bytes == 0) return;
    if (!ranges.empty() && ranges.back().offset + MPI_Aint(ranges.back().bytes) == offset) {
        ranges.back().bytes += bytes;
    } else {
        ranges.push_back({offset, bytes});
    }
}

/// Lets MPI pack images in which each byte holds one digit of its own offset. That finds the layout
/// of any type, however it was constructed.
std::vector<byte_range> element_layout(MPI_Datatype type) {
    MPI_Count size = 0;
    check_mpi(PMPI_Type_size_x(type, &size), "MPI_Type_size_x");
    const auto [lowest, span] = span_of(type);
    if (size == 0) return {};
    if (std::cmp_equal(size, span) && is_named(type)) return {{lowest, span}};
    if (size > std::numeric_limits<int>::max()) {
        throw mpi_error(MPI_ERR_TYPE, "an element in device memory must be under 2 GiB");
    }

    std::vector<MPI_Aint> offsets(size);
    std::vector<unsigned char> image(span), packed(size);
    // In integers, since `lowest` is an address in a type for MPI_BOTTOM.
    const auto* origin = reinterpret_cast<void*>(reinterpret_cast<MPI_Aint>(image.data()) - lowest);
    for (int shift = 0; (span - 1) >> shift != 0; shift += 8) {
        for (std::size_t i = 0; i < span; ++i) image[i] = i >> shift;
        int position = 0;
        check_mpi(PMPI_Pack(origin, 1, type, packed.data(), static_cast<int>(size), &position,
                            MPI_COMM_SELF),
                  "MPI_Pack");
        for (MPI_Count i = 0; i < size; ++i) offsets[i] |= MPI_Aint{packed[i]} << shift;
    }
    std::vector<byte_range> ranges;
    for (const MPI_Aint offset : offsets) append_range(ranges, lowest + offset, 1);
    return ranges;
}

}  // namespace

bool is_named(MPI_Datatype type) {
    int combiner = 0;
#ifdef SUMAC_HAS_MPI_Send_c  // the plain form refuses a type that was made with large counts
    MPI_Count integers = 0, addresses = 0, counts = 0, types = 0;
    check_mpi(PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner),
              "MPI_Type_get_envelope_c");
#else
    int integers = 0, addresses = 0, types = 0;
    check_mpi(PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner),
              "MPI_Type_get_envelope");
#endif
    return combiner == MPI_COMBINER_NAMED;
}

MPI_Aint extent_of(MPI_Datatype type) {
    MPI_Aint lower_bound = 0, extent = 0;
    check_mpi(PMPI_Type_get_extent(type, &lower_bound, &extent), "MPI_Type_get_extent");
    return extent;
}

byte_range span_of(MPI_Datatype type) {
    MPI_Aint lowest = 0, span = 0;
    check_mpi(PMPI_Type_get_true_extent(type, &lowest, &span), "MPI_Type_get_true_extent");
    return {lowest, static_cast<std::size_t>(span)};
}

std::vector<byte_range> layout_of(const std::vector<typed_region>& regions) {
    std::vector<byte_range> ranges;
    for (const auto& [offset, count, type] : regions) {
        if (count <= 0) continue;
        const auto element = element_layout(type);
        const MPI_Aint extent = extent_of(type);
        if (element.size() == 1 && MPI_Aint(element[0].bytes) == extent) {
            append_range(ranges, offset + element[0].offset, count * extent);
            continue;
        }
        for (MPI_Aint i = 0; i < count; ++i) {
            for (const auto& range : element) {
                append_range(ranges, offset + i * extent + range.offset, range.bytes);
            }
        }
    }
    return ranges;
}

}  // namespace sumac::detail
