#include "backends/omp/x86/generated_kernel.hpp"

#include "backends/host/column_split.hpp"
#include "plan/analysis.hpp"

#include <xmmintrin.h>

#include <cstring>
#include <numeric>

namespace sumac::detail {
namespace {

/// Of each row in one call when there is no buffer, so that B is still cached for the last group.
constexpr std::size_t direct_bytes = 512;

/// A run of columns, in bytes.
struct span_of_rows {
    const std::byte* b;
    std::byte* c;
    std::size_t bytes, b_pitch, c_pitch;

    span_of_rows take(std::size_t count) {
        const span_of_rows front{b, c, count, b_pitch, c_pitch};
        b += count, c += count, bytes -= count;
        return front;
    }
};

class GeneratedKernel final : public Kernel {
public:
    GeneratedKernel(const routine_recipe& recipe, const kernel_spec& spec, int threads,
                    std::shared_ptr<scratch_pool> scratch)
        : size_(size_of(recipe.task.type)),
          vector_bytes_(vector_bytes(recipe.isa)),
          strip_bytes_(vector_bytes_ * recipe.tile.vectors),
          bytes_per_column_(bytes_per_column(recipe.task)),
          column_cost_(bytes_per_column_ / size_ + recipe.task.a.nnz() / 8),
          threads_(threads),
          used_rows_(used_columns(recipe.task.a)),
          scratch_(std::move(scratch)),
          shape_{round_up<std::size_t>(spec["tile"], std::lcm(strip_bytes_, cache_line_bytes)),
                 std::size_t(spec["lead"]) << 10, false},
          strips_(generate_strips(recipe)),
          edge_(generate_edge(recipe)) {
        const auto& task = recipe.task;
        if (is_for_blocks(task)) {
            block_n_ = task.columns;
            block_ = generate_block(recipe, {block_n_, block_n_, block_n_});
        }
        if (shape_.tile_bytes == 0 || 2 * buffer_bytes() > scratch_pool::buffer_bytes) return;
        cached_stream_ = generate_stream(recipe, shape_);
        if (spec["bypass"] && task.beta == 0) {
            bypassing_stream_ = generate_stream(recipe, {shape_.tile_bytes, shape_.lead_bytes, true});
        }
    }

    void launch(const operands& args) const override {
        if (args.n == block_n_ && args.ldb == block_n_ && args.ldc == block_n_) {
            return block_.function(block_.context.get(), args.b, args.c);
        }
        const bool bypass = bypassing_stream_.function && args.ldc * size_ % cache_line_bytes == 0 &&
                            args.n > this_cpu().last_cache_bytes / bytes_per_column_;
        split_columns(args.n, cache_line_bytes, useful_threads(args.n, column_cost_, threads_),
                      [&](std::size_t first, std::size_t count) {
                          run({static_cast<const std::byte*>(args.b) + first * size_,
                               static_cast<std::byte*>(args.c) + first * size_, count * size_,
                               args.ldb * size_, args.ldc * size_},
                              bypass);
                      });
    }

private:
    std::size_t buffer_bytes() const { return used_rows_.size() * shape_.buffer_pitch(); }

    void run(span_of_rows span, bool bypass) const {
        if (cached_stream_.function && span.bytes >= 4 * shape_.tile_bytes &&
            span.bytes / size_ > this_cpu().l2_bytes / bytes_per_column_) {
            run_direct(span.take(-reinterpret_cast<std::uintptr_t>(span.c) % cache_line_bytes));
            scratch_->borrow(omp_get_thread_num(), [&](std::byte* buffers) {
                run_stream(span.take(span.bytes / shape_.tile_bytes * shape_.tile_bytes),
                           bypass ? bypassing_stream_ : cached_stream_, buffers);
            });
        }
        run_direct(span);
    }

    void run_direct(span_of_rows span) const {
        const auto most_strips = ceil_div(direct_bytes, strip_bytes_);
        while (const auto strips = std::min(span.bytes / strip_bytes_, most_strips)) {
            const auto part = span.take(strips * strip_bytes_);
            strips_(part.b, part.c, strips, part.b_pitch, part.c_pitch);
        }
        while (span.bytes > 0) {
            const auto part = span.take(std::min(span.bytes, vector_bytes_));
            edge_(part.b, part.c, part.bytes, part.b_pitch, part.c_pitch);
        }
    }

    void run_stream(span_of_rows span, const stream_routine& stream, std::byte* buffers) const {
        std::byte* current = buffers;
        std::byte* next = buffers + buffer_bytes();
        for (std::size_t i = 0; i < used_rows_.size(); ++i) {
            std::memcpy(current + i * shape_.buffer_pitch(), span.b + used_rows_[i] * span.b_pitch,
                        shape_.tile_bytes);
        }
        while (span.bytes > 0) {
            const auto tile = span.take(shape_.tile_bytes);
            // After the last tile there is nothing to copy, so it copies itself again.
            const stream_operands following{span.bytes > 0 ? span.b : tile.b, next};
            stream(current, tile.c, &following, tile.b_pitch, tile.c_pitch);
            std::swap(current, next);
        }
        _mm_sfence();  // non-temporal stores are not ordered otherwise
    }

    std::size_t size_;
    std::size_t vector_bytes_;
    std::size_t strip_bytes_;
    std::size_t bytes_per_column_;
    std::size_t column_cost_;
    int threads_;
    std::vector<int> used_rows_;
    std::shared_ptr<scratch_pool> scratch_;
    stream_shape shape_;
    general_routine strips_, edge_;
    stream_routine cached_stream_, bypassing_stream_;
    std::size_t block_n_ = 0;
    block_code block_;
};

}  // namespace

routine_recipe recipe_of(const product& task, const kernel_spec& spec, instruction_set isa) {
    return {task, isa, {spec["rows"], spec["vectors"]},
            schedule_groups(task.a, spec["rows"], spec["loops"] != 0)};
}

std::unique_ptr<Kernel> build_generated(const product& task, const kernel_spec& spec,
                                        instruction_set isa, int threads,
                                        std::shared_ptr<scratch_pool> scratch) {
    if (!register_tile{spec["rows"], spec["vectors"]}.fits(isa) || spec["tile"] > 1 << 16 ||
        spec["lead"] > 1 << 10) {
        return nullptr;
    }
    return std::make_unique<GeneratedKernel>(recipe_of(task, spec, isa), spec, threads,
                                             std::move(scratch));
}

}  // namespace sumac::detail
