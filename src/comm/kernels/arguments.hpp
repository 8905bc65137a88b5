#pragma once

#if !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)  // which get its text in front of this
#include <sumac/detail/drequest.hpp>
#endif

// What the host passes to the kernels of this folder.
namespace sumac::detail::kt {

/// Travels as a kernel's argument, so it needs no memory that outlives the launch.
struct batch {
    static constexpr u32 most = 32;

    u32 count;
    /// For a wait: whether each block takes one request, and whether they are gone afterwards.
    bool is_divided, retires;
    drequest requests[most];
};

/// One block's part in the start or the finish of one message of a halo.
struct halo_share {
    drequest request;
    char* packed;  // the message
    u64 first;     // where its indices begin
    u64 count;
    u32 part, parts;
};

}  // namespace sumac::detail::kt
