#include "backends/gpu/stream_handle.hpp"

#include <map>
#include <mutex>

namespace sumac {
namespace detail {
namespace {

struct stream_registry {
    std::mutex mutex;
    std::map<handle, std::weak_ptr<const stream_handle>> owned;
};

/// Never destroyed: a stream may be a global that dies later.
stream_registry& registry() {
    static auto* const instance = new stream_registry;
    return *instance;
}

}  // namespace

std::shared_ptr<const stream_handle> stream_handle::create(const Driver& driver, int device,
                                                           bool non_blocking) {
    std::shared_ptr<stream_handle> stream(new stream_handle(nullptr));
    const device_scope scope(driver, device);
    driver.create_stream(&stream->stream_, non_blocking ? gpu_constant::non_blocking_stream : 0);
    stream->driver_ = &driver;
    stream->device_ = device;
    const std::lock_guard lock(registry().mutex);
    registry().owned[stream->stream_] = stream;
    return stream;
}

std::shared_ptr<const stream_handle> stream_handle::adopt(handle stream) {
    const std::lock_guard lock(registry().mutex);
    if (const auto found = registry().owned.find(stream); found != registry().owned.end()) {
        if (auto shared = found->second.lock()) return shared;
    }
    return std::shared_ptr<const stream_handle>(new stream_handle(stream));
}

stream_handle::~stream_handle() {
    if (!driver_) return;
    {
        const std::lock_guard lock(registry().mutex);
        registry().owned.erase(stream_);
    }
    release_on(*driver_, device_, [&] { driver_->destroy_stream(stream_); });
}

bool stream_handle::belongs_to(const Driver& driver, int device) const {
    if (driver_) return driver_ == &driver && device_ == device;
    return !stream_ || driver.owns_stream(stream_);
}

}  // namespace detail

template <typename Vendor>
gpu_stream<Vendor>::gpu_stream(int device_id, bool non_blocking)
    : handle_(detail::stream_handle::create(detail::driver_for_device<Vendor>(device_id), device_id,
                                            non_blocking)) {}

template <typename Vendor>
typename Vendor::stream gpu_stream<Vendor>::get() const noexcept {
    return handle_ ? static_cast<typename Vendor::stream>(handle_->get()) : nullptr;
}

template class gpu_stream<vendor::cuda>;
template class gpu_stream<vendor::hip>;

}  // namespace sumac
