#include <sumac/gpu_allocator.hpp>

#include "backends/gpu/driver.hpp"
#include "backends/gpu/stream_handle.hpp"

namespace sumac {
namespace {

using detail::device_scope;
using detail::driver_of;

/// For an allocator that serves whichever device is current. An executor has seen to that; only
/// a direct call from a new thread finds none, and fails at first.
template <typename Vendor, typename Call, typename... Arguments>
void call_on_current_device(const Call& call, Arguments... arguments) {
    if (call.status(arguments...) == 0) return;
    const auto& driver = driver_of(Vendor{});
    const device_scope scope(driver, driver.current_device());
    call(arguments...);
}

template <typename Vendor>
int checked_device(int device_id) {
    detail::driver_for_device<Vendor>(device_id);
    return device_id;
}

}  // namespace

template <typename Vendor>
void* GpuAllocator<Vendor>::allocate(std::size_t bytes) {
    void* pointer = nullptr;
    call_on_current_device<Vendor>(driver_of(Vendor{}).allocate, &pointer, bytes);
    return pointer;
}

template <typename Vendor>
void GpuAllocator<Vendor>::deallocate(void* pointer) {
    call_on_current_device<Vendor>(driver_of(Vendor{}).free, pointer);
}

template <typename Vendor>
GpuAsyncAllocator<Vendor>::GpuAsyncAllocator(typename Vendor::stream stream)
    : stream_(detail::stream_handle::adopt(stream)) {}

template <typename Vendor>
void* GpuAsyncAllocator<Vendor>::allocate(std::size_t bytes) {
    void* pointer = nullptr;
    call_on_current_device<Vendor>(driver_of(Vendor{}).allocate_async, &pointer, bytes,
                                   stream_->get());
    return pointer;
}

template <typename Vendor>
void GpuAsyncAllocator<Vendor>::deallocate(void* pointer) {
    call_on_current_device<Vendor>(driver_of(Vendor{}).free_async, pointer, stream_->get());
}

template <typename Vendor>
bool GpuAsyncAllocator<Vendor>::check_environment(int /*device_id*/,
                                                  typename Vendor::stream stream) const {
    return stream == stream_->get();
}

template <typename Vendor>
GpuUnifiedAllocator<Vendor>::GpuUnifiedAllocator(int device_id)
    : device_id_(checked_device<Vendor>(device_id)) {}

template <typename Vendor>
void* GpuUnifiedAllocator<Vendor>::allocate(std::size_t bytes) {
    const device_scope scope(driver_of(Vendor{}), device_id_);
    void* pointer = nullptr;
    driver_of(Vendor{}).allocate_managed(&pointer, bytes, detail::gpu_constant::attach_global);
    return pointer;
}

template <typename Vendor>
void GpuUnifiedAllocator<Vendor>::deallocate(void* pointer) {
    const device_scope scope(driver_of(Vendor{}), device_id_);
    driver_of(Vendor{}).free(pointer);
}

template <typename Vendor>
bool GpuUnifiedAllocator<Vendor>::check_environment(int device_id,
                                                    typename Vendor::stream /*stream*/) const {
    return device_id == device_id_;
}

template <typename Vendor>
GpuHostAllocator<Vendor>::GpuHostAllocator(int device_id)
    : device_id_(checked_device<Vendor>(device_id)) {}

template <typename Vendor>
void* GpuHostAllocator<Vendor>::allocate(std::size_t bytes) {
    const device_scope scope(driver_of(Vendor{}), device_id_);
    void* pointer = nullptr;
    driver_of(Vendor{}).allocate_pinned(&pointer, bytes, detail::gpu_constant::portable_and_mapped);
    return pointer;
}

template <typename Vendor>
void GpuHostAllocator<Vendor>::deallocate(void* pointer) {
    const device_scope scope(driver_of(Vendor{}), device_id_);
    driver_of(Vendor{}).free_pinned(pointer);
}

template <typename Vendor>
bool GpuHostAllocator<Vendor>::check_environment(int device_id,
                                                 typename Vendor::stream /*stream*/) const {
    return device_id == device_id_;
}

template class GpuAllocator<vendor::cuda>;
template class GpuAllocator<vendor::hip>;
template class GpuAsyncAllocator<vendor::cuda>;
template class GpuAsyncAllocator<vendor::hip>;
template class GpuUnifiedAllocator<vendor::cuda>;
template class GpuUnifiedAllocator<vendor::hip>;
template class GpuHostAllocator<vendor::cuda>;
template class GpuHostAllocator<vendor::hip>;

}  // namespace sumac
