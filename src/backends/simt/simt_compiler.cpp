#include "backends/simt/simt_compiler.hpp"

#include "backends/simt/definitions.hpp"
#include "codegen/simt_text.hpp"
#include "core/arithmetic.hpp"

#include <array>
#include <cstring>

namespace sumac::detail {
namespace {

/// `tables`, `faults`, `first`, `last`, and a list with its length. Then OpenCL's shared memory, or
/// else the sends with their number.
constexpr std::size_t fixed_arguments = 8;

/// Carries arguments to the device's memory, in the order of the queue.
struct spilled_words {
    std::array<ir::word, 64> words;
};
constexpr std::string_view spilling_kernel = R"(
typedef struct { unsigned long words[64]; } spilled_words;
KERNEL(1, 1) void sumac_spill(GLOBAL spilled_words* to, unsigned long place, spilled_words given) {
    to[place] = given;
}
)";

class SimtChainKernel final : public CompiledKernel {
public:
    SimtChainKernel(const SimtBackend& backend, const ir::kernel& k)
        : arguments_(k.arguments),
          tile_(k.settings.elements),
          groups_(k.groups),
          takes_list_(k.takes_list),
          sends_(!k.sent.empty()),
          threads_(k.settings.threads),
          most_blocks_(
              std::min<std::size_t>(backend.target().max_grid_threads / threads_, 1 << 30)) {
        const auto& target = backend.target();
        const auto words = arguments_.size() + fixed_arguments;
        const bool spills =
            words > std::min(max_kernel_arguments, target.max_argument_bytes / sizeof(ir::word));
        const std::size_t blocks = std::min<std::size_t>(
            target.unit_shared_bytes / (k.scratch_bytes + block_reserved_bytes),
            k.settings.blocks_in(target.unit_registers, target.lanes));
        auto text = codegen::to_simt_text(
            k, {spills, std::max<std::size_t>(blocks, 1) * target.compute_units,
                !target.has_shared_memory, target.async_copies});
        const auto types =
            type_definitions(k.real == ir::type::f32 ? precision::f32 : precision::f64, 1);
        source_ = types + text.body;
        shared_bytes_ = text.shared_bytes;
        program_ = backend.compile({"sumac_chain", types, std::move(text.body)});
        program_->configure(threads_, shared_bytes_);
        if (!text.tables.empty()) tables_ = backend.upload(std::as_bytes(std::span(text.tables)));
        if (spills)
            spiller_ = backend.compile({"sumac_spill", types, std::string(spilling_kernel)});
    }

    void launch(const ir::launch_request& request) const override {
        std::array<kernel_argument, max_kernel_arguments> list;
        std::size_t count = 0;
        if (spiller_) {
            spill(request);
            list[count++] = request.spill;
        }
        for (; !spiller_ && count < arguments_.size(); ++count)
            list[count] = argument_of(arguments_[count], request);
        const void* tables = tables_.get();
        std::size_t first = request.first;
        list[count++] = tables;
        list[count++] = request.faults;
        list[count++] = first;
        list[count++] = request.last;
        const bool is_listed = request.listed != nullptr;
        std::size_t tiles =
            is_listed ? request.listed_tiles : ceil_div(request.last - first, tile_);
        if (takes_list_) list[count++] = request.listed, list[count++] = tiles;
        if (sends_) list[count++] = request.sends, list[count++] = request.sending_tiles;
        if (groups_ > 0)
            return program_->enqueue({unsigned(groups_), threads_, shared_bytes_},
                                     std::span(list).first(count));
        while (tiles > 0) {
            const auto blocks = std::min(tiles, most_blocks_);
            program_->enqueue({unsigned(blocks), threads_, shared_bytes_},
                              std::span(list).first(count));
            first += is_listed ? blocks : blocks * tile_;
            tiles -= blocks;
        }
    }

    const std::string& source() const override { return source_; }
    std::size_t elements() const override { return tile_; }
    int registers() const override { return program_->registers(); }
    std::size_t spill_bytes() const override {
        return spiller_ ? round_up(arguments_.size() * sizeof(ir::word), sizeof(spilled_words)) : 0;
    }

private:
    static kernel_argument argument_of(const ir::argument& one, const ir::launch_request& request) {
        kernel_argument made;
        made.bytes =
            one.what == ir::argument::kind::scalar ? ir::bytes_of(one.element) : sizeof(ir::word);
        made.is_pointer = one.what == ir::argument::kind::pointer;
        const void* values =
            one.what == ir::argument::kind::scalar ? request.scalars : request.slots;
        made.value = static_cast<const std::byte*>(values) + one.index * made.bytes;
        return made;
    }

    void spill(const ir::launch_request& request) const {
        spilled_words part{};
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            const auto one = argument_of(arguments_[i], request);
            std::memcpy(&part.words[i % part.words.size()], one.value, one.bytes);
            if ((i + 1) % part.words.size() == 0 || i + 1 == arguments_.size())
                spiller_->launch({1, 1}, {request.spill, i / part.words.size(), part});
        }
    }

    std::vector<ir::argument> arguments_;
    std::size_t tile_, groups_;
    bool takes_list_, sends_;
    unsigned threads_;
    std::size_t most_blocks_;
    std::size_t shared_bytes_ = 0;
    std::string source_;
    std::unique_ptr<Program> program_, spiller_;
    owned_memory tables_;
};

class SimtCompiler final : public KernelCompiler {
public:
    explicit SimtCompiler(const SimtBackend& backend) : backend_(backend) {}

    device_profile profile(precision type) const override {
        backend_.require_precision(type);
        const auto& target = backend_.target();
        const bool has_tiles = target.fastest_engine(type) == engine::mma;
        return {.has_threads = true,
                .lanes = target.lanes,
                .compute_units = target.compute_units,
                .max_threads = target.max_threads,
                .tile_scratch = target.block_shared_bytes,
                .unit_scratch = target.unit_shared_bytes,
                .unit_registers = target.unit_registers,
                .has_tile_products = has_tiles,
                .has_prefetch = target.async_copies,
                .has_atomic_adds = target.has_atomic_adds,
                .has_f64 = target.has_f64,
                .fma_rate = target.rate(engine::fma, type),
                .tile_rate = has_tiles ? target.rate(engine::mma, type) : 1,
                .scratch_rate = 128.0 / static_cast<double>(size_of(type)),
                .memory_rate = target.rates.memory_bytes,
                // Whole waves, or nearly, however many blocks a unit holds.
                .reduction_groups = 96 * std::size_t(target.compute_units)};
    }

    std::unique_ptr<CompiledKernel> compile(const ir::kernel& k) const override {
        return std::make_unique<SimtChainKernel>(backend_, k);
    }

private:
    const SimtBackend& backend_;
};

}  // namespace

std::unique_ptr<KernelCompiler> make_simt_compiler(const SimtBackend& backend) {
    return std::make_unique<SimtCompiler>(backend);
}

}  // namespace sumac::detail
