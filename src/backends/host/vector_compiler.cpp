#include "backends/host/vector_compiler.hpp"

#include "backends/host/c_module.hpp"
#include "backends/host/column_split.hpp"
#include "backends/host/thread_scratch.hpp"
#include "codegen/vector_text.hpp"

namespace sumac::detail {
namespace {

/// About how many values an element's instructions are worth.
std::size_t element_cost(const ir::kernel& k) {
    std::size_t instructions = 0;
    for (const auto& phase : k.phases) {
        for (const auto& task : phase.tasks) instructions += task.items * task.body.code.size();
    }
    return instructions / 4 + 1;
}

class VectorKernel final : public CompiledKernel {
public:
    VectorKernel(const ir::kernel& k, codegen::vector_text text, const KernelFactory& kernels,
                 thread_limit threads, instruction_set isa)
        : tile_(k.settings.elements),
          groups_(k.groups),
          scratch_bytes_(k.scratch_bytes),
          element_cost_(element_cost(k)),
          threads_(threads),
          source_(std::move(text.source)),
          tables_(std::move(text.tables)),
          module_(source_, isa),
          entry_(module_.function<codegen::vector_entry>("sumac_chain")) {
        for (const auto& [task, shape] : text.blocks) {
            code_.push_back(kernels.build_block(task, kernels.choose(task).spec, shape));
            blocks_.push_back({code_.back().function, code_.back().context.get()});
        }
    }

    void launch(const ir::launch_request& request) const override {
        const auto start = request.first / tile_;
        const auto in_range =
            request.last > request.first ? ceil_div(request.last, tile_) - start : 0;
        const auto tiles = request.listed != nullptr ? request.listed_tiles : in_range;
        // With accumulators the groups are fixed, so that no result depends on the threads.
        const auto parts = groups_ > 0 ? groups_ : tiles;
        const auto begin_of = [&](std::size_t part) {
            return start + (groups_ > 0 ? tiles * part / parts : part);
        };
        // A few large elements are worth threads too.
        const int threads =
            useful_threads(tiles * std::max<std::size_t>(tile_, 64),
                           element_cost_ * std::min<std::size_t>(tile_, 64) / 64, threads_);
        split_columns(parts, 1, threads, [&](std::size_t first, std::size_t count) {
            const thread_scratch scratch(scratch_bytes_);
            const codegen::vector_launch launch{request.slots,  request.scalars, request.faults,
                                                tables_.data(), blocks_.data(),  scratch.data(),
                                                request.first,  request.last,    request.listed};
            if (groups_ == 0) return entry_(&launch, begin_of(first), begin_of(first + count), 0);
            for (auto group = first; group < first + count; ++group)
                entry_(&launch, begin_of(group), begin_of(group + 1), group);
        });
    }

    const std::string& source() const override { return source_; }
    std::size_t elements() const override { return tile_; }

private:
    std::size_t tile_, groups_, scratch_bytes_, element_cost_;
    thread_limit threads_;
    std::string source_;
    std::string tables_;
    c_module module_;
    codegen::vector_entry* entry_;
    std::vector<block_code> code_;
    std::vector<codegen::vector_launch::block_call> blocks_;
};

class VectorCompiler final : public KernelCompiler {
public:
    VectorCompiler(const KernelFactory& kernels, thread_limit threads, instruction_set isa)
        : kernels_(kernels), threads_(threads), isa_(isa) {}

    device_profile profile(precision type) const override {
        const int lanes = lanes_for(size_of(type));
        const auto cache = std::min(this_cpu().l2_bytes, most_scratch_bytes);
        return {.lanes = lanes,
                .preferred_run = host_run(type),
                .compute_units = threads_.planned(),
                .tile_scratch = std::min(4 * cache, most_scratch_bytes),
                .unit_scratch = cache,
                .has_tile_products = true,
                .has_prefetch = true,
                .fma_rate = 1.5 * lanes,
                .tile_rate = 1.5 * lanes,
                .scratch_rate = 0.75 * lanes,
                .memory_rate = 4,
                .reduction_groups = 512};
    }

    std::unique_ptr<CompiledKernel> compile(const ir::kernel& k) const override {
        return std::make_unique<VectorKernel>(
            k, codegen::to_vector_text(k, lanes_for(ir::bytes_of(k.real))), kernels_, threads_,
            isa_);
    }

private:
    int lanes_for(std::size_t size) const {
        return static_cast<int>((std::size_t{16} << static_cast<int>(isa_)) / size);
    }

    const KernelFactory& kernels_;
    thread_limit threads_;
    instruction_set isa_;
};

}  // namespace

std::unique_ptr<KernelCompiler> make_vector_compiler(const KernelFactory& kernels,
                                                     thread_limit threads, instruction_set isa) {
    return std::make_unique<VectorCompiler>(kernels, threads, isa);
}

}  // namespace sumac::detail
