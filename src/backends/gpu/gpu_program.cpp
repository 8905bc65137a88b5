#include "backends/gpu/gpu_program.hpp"

#include "backends/gpu/gpu_graph.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sumac::detail {
namespace {

thread_local std::optional<handle> redirected_stream;

class GpuProgram final : public Program {
public:
    GpuProgram(const GpuBackend& backend, const std::string& binary, const std::string& entry)
        : backend_(backend), driver_(backend.driver()) {
        const device_scope scope(driver_, backend_.device());
        handle module = nullptr;
        driver_.load_module(&module, binary.data());
        module_ = {module, [this](handle loaded) {
                       backend_.release_when_idle([&] { driver_.unload_module(loaded); });
                   }};
        driver_.get_function(&function_, module, entry.c_str());
    }

    void enqueue(const launch_shape& shape,
                 std::span<const kernel_argument> arguments) const override {
        if (record_launch(function_, shape, arguments)) return;
        std::array<void*, max_kernel_arguments> values{};
        std::transform(arguments.begin(), arguments.end(), values.begin(),
                       [](const auto& argument) { return const_cast<void*>(argument.value); });
        const device_scope scope(driver_, backend_.device());
        driver_.launch(function_, shape.blocks, 1, 1, shape.threads, 1, 1,
                       static_cast<unsigned>(shape.shared_bytes), launch_stream(backend_),
                       values.data(), nullptr);
    }

    int configure(unsigned threads, std::size_t shared_bytes) override {
        const device_scope scope(driver_, backend_.device());
        driver_.allow_shared(function_, shared_bytes);
        int blocks = 0;
        driver_.resident_blocks(&blocks, function_, static_cast<int>(threads), shared_bytes);
        return blocks;
    }

    int registers() const override {
        const device_scope scope(driver_, backend_.device());
        int count = 0;
        driver_.get_function_attribute(&count, gpu_constant::function_registers, function_);
        return count;
    }

private:
    const GpuBackend& backend_;
    const Driver& driver_;
    owned_memory module_;
    handle function_ = nullptr;
};

}  // namespace

std::unique_ptr<Program> load_program(const GpuBackend& backend, const std::string& binary,
                                      const std::string& entry) {
    return std::make_unique<GpuProgram>(backend, binary, entry);
}

stream_redirection::stream_redirection(handle stream)
    : previous_(std::exchange(redirected_stream, stream)) {}

stream_redirection::~stream_redirection() { redirected_stream = previous_; }

void GpuBackend::with_queue(void* queue, const std::function<void()>& function) const {
    const stream_redirection redirection(static_cast<handle>(queue));
    function();
}

handle launch_stream(const GpuBackend& backend) {
    return redirected_stream.value_or(backend.stream());
}

}  // namespace sumac::detail
