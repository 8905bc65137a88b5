#pragma once

#include <sumac/export.hpp>

#include <memory>

// The types that cudaStream_t and hipStream_t point to.
struct CUstream_st;
struct ihipStream_t;

namespace sumac {

/// Tags that choose between CUDA and HIP, whose classes are otherwise the same.
namespace vendor {
struct SUMAC_API cuda {
    using stream = CUstream_st*;
};
struct SUMAC_API hip {
    using stream = ihipStream_t*;
};
}  // namespace vendor

namespace detail {
class stream_handle;
}

/// Owns a stream. Executors and allocators that were given it keep it alive.
template <typename Vendor>
class SUMAC_API gpu_stream {
public:
    /// The legacy default stream.
    gpu_stream() = default;
    /// A new stream; a non-blocking one does not synchronize with the legacy default stream.
    /// Throws std::invalid_argument if there is no such device.
    gpu_stream(int device_id, bool non_blocking = false);  // NOLINT(google-explicit-constructor)

    typename Vendor::stream get() const noexcept;

private:
    std::shared_ptr<const detail::stream_handle> handle_;
};

using cuda_stream = gpu_stream<vendor::cuda>;
using hip_stream = gpu_stream<vendor::hip>;

}  // namespace sumac
