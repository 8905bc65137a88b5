#pragma once

#include <sumac/executor.hpp>
#include <sumac/gpu_allocator.hpp>
#include <sumac/gpu_stream.hpp>

#include <memory>

namespace sumac {

/// One CUDA or HIP device. All work goes on one stream, in the device's primary context.
template <typename Vendor>
class SUMAC_API GpuExecutor : public Executor {
public:
    /// A null stream is the legacy default stream. A stream that Sumac did not create must outlive
    /// the executor's work and memory. Throws std::invalid_argument if there is no such device, or
    /// if the allocator or the stream was made for another.
    static std::shared_ptr<GpuExecutor> create(int device_id, std::shared_ptr<const Executor> host,
                                               std::shared_ptr<GpuAllocatorBase<Vendor>> allocator =
                                                   std::make_shared<GpuAllocator<Vendor>>(),
                                               typename Vendor::stream stream = nullptr);

    /// 0 where there is no driver.
    static int get_num_devices();

    int get_device_id() const;
    typename Vendor::stream get_stream() const;

private:
    using Executor::Executor;
};

using CudaExecutor = GpuExecutor<vendor::cuda>;
using HipExecutor = GpuExecutor<vendor::hip>;

}  // namespace sumac
