#pragma once

#include <sumac/export.hpp>
#include <sumac/gpu_stream.hpp>

#include <cstddef>
#include <memory>

namespace sumac {

/// Where a GPU executor's memory comes from. The executor calls it with its device current, from
/// any thread, and never for 0 bytes.
class SUMAC_API Allocator {
public:
    virtual ~Allocator() = default;

    /// Throws, or returns null, when memory runs out.
    virtual void* allocate(std::size_t bytes) = 0;
    virtual void deallocate(void* pointer) = 0;

    /// Whether the host may read and write the memory.
    virtual bool is_host_accessible() const { return false; }
    /// Whether `deallocate` itself waits for work on the stream. If not, the executor does.
    virtual bool is_stream_ordered() const { return false; }
};

/// The base of a user's own allocator.
template <typename Vendor>
class SUMAC_API GpuAllocatorBase : public Allocator {
public:
    /// Whether this allocator can serve an executor with that device and stream.
    virtual bool check_environment(int /*device_id*/, typename Vendor::stream /*stream*/) const {
        return true;
    }
};

/// Plain device memory: the default.
template <typename Vendor>
class SUMAC_API GpuAllocator : public GpuAllocatorBase<Vendor> {
public:
    void* allocate(std::size_t bytes) override;
    void deallocate(void* pointer) override;
};

/// Device memory from the driver's pool, allocated and freed in the order of one stream.
template <typename Vendor>
class SUMAC_API GpuAsyncAllocator : public GpuAllocatorBase<Vendor> {
public:
    explicit GpuAsyncAllocator(typename Vendor::stream stream);

    void* allocate(std::size_t bytes) override;
    void deallocate(void* pointer) override;
    bool is_stream_ordered() const override { return true; }
    bool check_environment(int device_id, typename Vendor::stream stream) const override;

private:
    std::shared_ptr<const detail::stream_handle> stream_;
};

/// Managed memory, which migrates between the host and the device.
template <typename Vendor>
class SUMAC_API GpuUnifiedAllocator : public GpuAllocatorBase<Vendor> {
public:
    explicit GpuUnifiedAllocator(int device_id);

    void* allocate(std::size_t bytes) override;
    void deallocate(void* pointer) override;
    bool is_host_accessible() const override { return true; }
    bool check_environment(int device_id, typename Vendor::stream stream) const override;

private:
    int device_id_;
};

/// Pinned host memory, which the device reads across its link.
template <typename Vendor>
class SUMAC_API GpuHostAllocator : public GpuAllocatorBase<Vendor> {
public:
    explicit GpuHostAllocator(int device_id);

    void* allocate(std::size_t bytes) override;
    void deallocate(void* pointer) override;
    bool is_host_accessible() const override { return true; }
    bool check_environment(int device_id, typename Vendor::stream stream) const override;

private:
    int device_id_;
};

using CudaAllocatorBase = GpuAllocatorBase<vendor::cuda>;
using CudaAllocator = GpuAllocator<vendor::cuda>;
using CudaAsyncAllocator = GpuAsyncAllocator<vendor::cuda>;
using CudaUnifiedAllocator = GpuUnifiedAllocator<vendor::cuda>;
using CudaHostAllocator = GpuHostAllocator<vendor::cuda>;

using HipAllocatorBase = GpuAllocatorBase<vendor::hip>;
using HipAllocator = GpuAllocator<vendor::hip>;
using HipAsyncAllocator = GpuAsyncAllocator<vendor::hip>;
using HipUnifiedAllocator = GpuUnifiedAllocator<vendor::hip>;
using HipHostAllocator = GpuHostAllocator<vendor::hip>;

}  // namespace sumac
