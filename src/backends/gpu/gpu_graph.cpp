// Each launch of a graph goes through its kernels again, but only to note them. The driver then
// hears of the arguments that have changed. So scalars stay arguments, which cost no register.

#include "backends/gpu/gpu_graph.hpp"

#include "backends/gpu/cuda_abi.hpp"
#include "backends/gpu/gpu_program.hpp"
#include "backends/gpu/hip_abi.hpp"
#include "core/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace sumac::detail {
namespace {

struct noted_launch {
    handle function;
    unsigned blocks, threads, shared_bytes;
    /// Where each argument starts in `words`.
    std::vector<std::size_t> starts;
    std::vector<std::uint64_t> words;

    bool operator==(const noted_launch&) const = default;
};

/// Keeps its memory from one recording to the next.
struct launch_notes {
    std::vector<noted_launch> launches;
    std::size_t count = 0;
};

thread_local launch_notes* open_notes = nullptr;

class GpuGraph final : public KernelGraph {
public:
    explicit GpuGraph(const GpuBackend& backend) : backend_(backend), driver_(backend.driver()) {}

    void launch(const std::function<void()>& function) override {
        if (backend_.is_captured()) return function();
        const device_scope scope(driver_, backend_.device());
        note(function);
        const auto same_function = [](auto& a, auto& b) { return a.function == b.function; };
        const auto wanted = std::span(notes_.launches).first(notes_.count);
        if (wanted.empty()) return;
        if (!executable_ ||
            !std::equal(wanted.begin(), wanted.end(), built_.begin(), built_.end(), same_function))
            build(wanted);
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            if (wanted[i] == built_[i]) continue;
            with_node(wanted[i], [&](void* node) { update_(executable_.get(), nodes_[i], node); });
            std::swap(wanted[i], built_[i]);
        }
        launch_(executable_.get(), launch_stream(backend_));
    }

private:
    void note(const std::function<void()>& function) {
        // No stream has this address, so cuBLAS, whose kernels could not be noted, stands back.
        const stream_redirection elsewhere(this);
        const std::unique_ptr<launch_notes, void (*)(launch_notes*)> closer(
            open_notes = &notes_, [](launch_notes* /*notes*/) { open_notes = nullptr; });
        notes_.count = 0;
        function();
    }

    void with_node(noted_launch& one, const std::function<void(void*)>& use) const {
        std::array<void*, max_kernel_arguments> arguments{};
        for (std::size_t i = 0; i < one.starts.size(); ++i)
            arguments[i] = &one.words[one.starts[i]];
        cuda_abi::kernel_node for_cuda{one.function,
                                       {one.blocks, 1, 1},
                                       {one.threads, 1, 1},
                                       one.shared_bytes,
                                       arguments.data()};
        hip_abi::kernel_node for_hip{{one.threads, 1, 1}, nullptr,          one.function,
                                     {one.blocks, 1, 1},  arguments.data(), one.shared_bytes};
        use(driver_.name() == "cuda" ? static_cast<void*>(&for_cuda) : &for_hip);
    }

    owned_memory owning(handle made, const vendor_call<handle>& destroy) const {
        return {made, [this, destroy](handle done) {
                    backend_.release_when_idle([&] { destroy(done); });
                }};
    }

    void build(std::span<noted_launch> wanted) {
        executable_.reset();
        handle made = nullptr;
        create_(&made, 0);
        graph_ = owning(made, destroy_graph_);
        nodes_.resize(wanted.size());
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            with_node(wanted[i], [&](void* node) {
                add_(&nodes_[i], graph_.get(), i > 0 ? &nodes_[i - 1] : nullptr, i > 0 ? 1 : 0,
                     node);
            });
        }
        built_.assign(wanted.begin(), wanted.end());
        instantiate_(&made, graph_.get(), 0);
        executable_ = owning(made, destroy_executable_);
    }

    const GpuBackend& backend_;
    const Driver& driver_;
    vendor_call<handle*, unsigned> create_ = driver_.named("cuGraphCreate", "hipGraphCreate");
    vendor_call<handle*, handle, const handle*, std::size_t, const void*> add_ =
        driver_.named("cuGraphAddKernelNode", "hipGraphAddKernelNode");
    vendor_call<handle*, handle, unsigned long long> instantiate_ =
        driver_.named("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags");
    vendor_call<handle, handle, const void*> update_ =
        driver_.named("cuGraphExecKernelNodeSetParams", "hipGraphExecKernelNodeSetParams");
    vendor_call<handle, handle> launch_ = driver_.named("cuGraphLaunch", "hipGraphLaunch");
    vendor_call<handle> destroy_graph_ = driver_.named("cuGraphDestroy", "hipGraphDestroy");
    vendor_call<handle> destroy_executable_ =
        driver_.named("cuGraphExecDestroy", "hipGraphExecDestroy");

    launch_notes notes_;
    std::vector<noted_launch> built_;
    std::vector<handle> nodes_;
    owned_memory graph_, executable_;
};

}  // namespace

bool record_launch(handle function, const launch_shape& shape,
                   std::span<const kernel_argument> arguments) {
    if (open_notes == nullptr) return false;
    auto& [launches, count] = *open_notes;
    auto& one = count < launches.size() ? launches[count] : launches.emplace_back();
    ++count;
    one.function = function;
    one.blocks = shape.blocks;
    one.threads = shape.threads;
    one.shared_bytes = static_cast<unsigned>(shape.shared_bytes);
    one.starts.resize(arguments.size());
    std::size_t words = 0;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        one.starts[i] = words;
        words += ceil_div(arguments[i].bytes, sizeof one.words[0]);
    }
    one.words.assign(words, 0);
    for (std::size_t i = 0; i < arguments.size(); ++i)
        std::memcpy(&one.words[one.starts[i]], arguments[i].value, arguments[i].bytes);
    return true;
}

bool GpuBackend::is_captured() const {
    if (open_notes != nullptr) return false;
    const device_scope scope(driver_, device_);
    return driver_.is_capturing(launch_stream(*this));
}

std::unique_ptr<KernelGraph> GpuBackend::new_graph() const {
    return std::make_unique<GpuGraph>(*this);
}

}  // namespace sumac::detail
