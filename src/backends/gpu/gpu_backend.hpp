#pragma once

#include <sumac/gpu_allocator.hpp>

#include "backends/gpu/driver.hpp"
#include "backends/gpu/stream_handle.hpp"
#include "backends/simt/simt_backend.hpp"

#include <memory>
#include <mutex>
#include <optional>

namespace sumac::detail {

/// One stream of one CUDA or HIP device.
class GpuBackend final : public SimtBackend {
public:
    /// With no allocator, memory is plain device memory.
    GpuBackend(const Driver& driver, int device, std::shared_ptr<const stream_handle> stream,
               std::shared_ptr<Allocator> allocator);

    GpuBackend(const GpuBackend&) = delete;
    GpuBackend& operator=(const GpuBackend&) = delete;
    ~GpuBackend() override { release_programs(); }

    const Driver& driver() const { return driver_; }
    int device() const { return device_; }
    handle stream() const { return stream_->get(); }
    int newest_libraries() const { return description_.newest_libraries; }
    /// Throws std::runtime_error, with the reason, if no installed compiler serves the device.
    const toolchain& tools() const;

    /// For destructors: waits for the queued work, and then calls `release`.
    void release_when_idle(const std::function<void()>& release) const noexcept;

    std::string name() const override;
    const device_properties& properties() const override { return description_.properties; }
    memory_space space() const override;

    void* allocate(std::size_t bytes) const override;
    void deallocate(void* pointer) const noexcept override;
    bool can_reach(const void* pointer) const override;
    void copy(const copy_region& region) const override;
    void set_bytes(void* data, unsigned char value, std::size_t bytes) const override;

    std::unique_ptr<Event> record() const override;
    void wait(const Backend& source, const Event& event) const override;
    void synchronize() const override;
    void with_device(const std::function<void()>& function) const override;

    std::unique_ptr<Backend> new_queue() const override;
    void with_queue(void* queue, const std::function<void()>& function) const override;
    bool is_captured() const override;
    std::unique_ptr<KernelGraph> new_graph() const override;
    owned_memory allocate_pinned(std::size_t bytes) const override;
    bool is_pinned(const void* pointer) const override;

    const simt_target& target() const override { return description_.target; }
    std::string compiler() const override { return tools().compiler->identity(); }
    std::unique_ptr<Program> compile(const kernel_source& source) const override;
    owned_memory allocate_table(std::size_t bytes) const override;
    std::unique_ptr<Kernel> build_blas(const product& task) const override;

private:
    const Driver& driver_;
    int device_;
    std::shared_ptr<const stream_handle> stream_;
    std::shared_ptr<Allocator> allocator_;
    gpu_description description_;
    mutable std::mutex tools_mutex_;
    mutable std::optional<toolchain> tools_;
};

}  // namespace sumac::detail
