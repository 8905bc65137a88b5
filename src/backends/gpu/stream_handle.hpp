#pragma once

#include "backends/gpu/driver.hpp"

#include <memory>

namespace sumac::detail {

/// A stream, shared by all that use it. Users pass streams as raw pointers, so the ones that Sumac
/// created are found again by their value: that is what lets a `gpu_stream` die first.
class stream_handle {
public:
    static std::shared_ptr<const stream_handle> create(const Driver& driver, int device,
                                                       bool non_blocking);
    /// Shares a stream that `create` made, and merely refers to any other.
    static std::shared_ptr<const stream_handle> adopt(handle stream);

    stream_handle(const stream_handle&) = delete;
    stream_handle& operator=(const stream_handle&) = delete;
    ~stream_handle();

    handle get() const { return stream_; }
    /// False for the application's own stream, which it may have destroyed by now.
    bool is_surely_alive() const { return driver_ || !stream_; }
    /// For a `device` that is current.
    bool belongs_to(const Driver& driver, int device) const;

private:
    explicit stream_handle(handle stream) : stream_(stream) {}

    handle stream_;
    const Driver* driver_ = nullptr;  // set if this object owns the stream
    int device_ = 0;
};

}  // namespace sumac::detail
