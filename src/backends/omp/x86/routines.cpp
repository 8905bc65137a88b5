#include "backends/omp/x86/routines.hpp"

#include "backends/omp/x86/strip_emitter.hpp"
#include "core/arithmetic.hpp"
#include "plan/analysis.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sumac::detail {
namespace {

using namespace Xbyak::util;
using Xbyak::Reg64;

/// Up to this many FMAs, a block with no loops still fits in the cache of decoded instructions.
constexpr std::size_t most_unrolled = 1200;

/// Arguments come in rdi, rsi, rdx, rcx, r8 and r9.
const row_addressing general_b{rsi, r8};
const row_addressing general_c{rdx, r9};

std::shared_ptr<strip_emitter> begin(const routine_recipe& recipe, row_addressing b, row_addressing c) {
    auto code = std::make_shared<strip_emitter>(recipe.task, recipe.isa, recipe.tile, std::move(b),
                                                std::move(c));
    code->push(rbx);
    return code;
}

template <typename Routine>
Routine finish(const std::shared_ptr<strip_emitter>& code) {
    code->pop(rbx);
    code->vzeroupper();
    code->ret();
    code->readyRE();  // never writable and executable at once
    return {code->getCode<decltype(Routine::function)>(), {code, code->pool().data()}};
}

/// Repeats `body` as often as `counter` says, moving the `pointers` on by `bytes` each time.
template <typename Body>
void emit_repeat(strip_emitter& code, const Reg64& counter, std::initializer_list<Reg64> pointers,
                 std::size_t bytes, const Body& body) {
    Xbyak::Label top;
    code.L(top);
    body();
    for (const auto& pointer : pointers) code.add(pointer, bytes);
    code.dec(counter);
    code.jnz(top);
}

/// As `emit_repeat` for a known count, and then moves the pointers back.
template <typename Body>
void emit_strips(strip_emitter& code, const scheduled_group& group, std::size_t count,
                 std::initializer_list<Reg64> pointers, std::size_t bytes, const Body& body) {
    if (count == 0) return;
    if (count == 1) return body();
    code.before_loop(group);
    code.mov(rcx, count);
    emit_repeat(code, rcx, pointers, bytes, body);
    for (const auto& pointer : pointers) code.sub(pointer, count * bytes);
}

/// The copies and prefetches of a stream routine, shared out among the groups by their work.
class stream_traffic {
public:
    stream_traffic(const routine_recipe& recipe, const stream_shape& shape)
        : recipe_(recipe), shape_(shape), rows_(used_columns(recipe.task.a)), first_copy_{0} {
        const auto work = [](const scheduled_group& g) { return g.multiplications() + 8 * g.rows.size(); };
        std::size_t total = 0;
        for (const auto& group : recipe.groups) total += work(group);
        const double lead_tiles = static_cast<double>(shape.lead_bytes) /
                                  static_cast<double>(shape.tile_bytes * (rows_.size() + recipe.task.a.rows));
        lead_rows_ = static_cast<std::size_t>(lead_tiles * static_cast<double>(rows_.size()));
        lead_groups_ = 1 + static_cast<std::size_t>(lead_tiles * static_cast<double>(recipe.groups.size()));
        std::size_t done = 0;
        for (const auto& group : recipe.groups) {
            const auto last = rows_.size() * (done += work(group)) / total;
            // A row that the same group copies would be prefetched too late.
            lead_rows_ = std::max(lead_rows_, last - first_copy_.back());
            first_copy_.push_back(last);
        }
    }

    row_addressing buffer(const Reg64& base) const {
        row_addressing packed{base, Reg64(), shape_.buffer_pitch(), std::vector<int>(recipe_.task.a.cols)};
        for (int place = 0; place < std::ssize(rows_); ++place) packed.places[rows_[place]] = place;
        return packed;
    }

    /// Emits what group `g` owes for one strip, from fraction `from` up to `to`.
    void emit(strip_emitter& code, std::size_t g, double from, double to) const {
        const auto share = [](std::size_t count, double fraction) {
            return static_cast<std::size_t>(fraction * static_cast<double>(count));
        };
        const auto copies = first_copy_[g + 1] - first_copy_[g];
        for (auto i = first_copy_[g] + share(copies, from); i < first_copy_[g] + share(copies, to); ++i) {
            const auto ahead = i + lead_rows_;
            prefetch(code, code.row_address(next_b_, rows_[ahead % rows_.size()]), ahead / rows_.size());
            const auto source = code.row_address(next_b_, rows_[i]);
            for (std::size_t at = 0; at < strip_bytes(); at += vector_bytes(recipe_.isa)) {
                code.vmovups(code.scratch_vector(), code.ptr[source + at]);
                code.vmovaps(code.ptr[r11 + (i * shape_.buffer_pitch() + at)], code.scratch_vector());
            }
        }
        if (shape_.non_temporal) return;
        const auto ahead = g + lead_groups_;
        const auto& rows = recipe_.groups[ahead % recipe_.groups.size()].rows;
        for (auto i = share(rows.size(), from); i < share(rows.size(), to); ++i) {
            prefetch(code, code.row_address(general_c, rows[i]), ahead / recipe_.groups.size());
        }
    }

    std::size_t strip_bytes() const {
        return std::size_t(recipe_.tile.vectors) * vector_bytes(recipe_.isa);
    }

private:
    void prefetch(strip_emitter& code, const Xbyak::RegExp& row, std::size_t tiles_ahead) const {
        for (std::size_t at = 0; at < strip_bytes(); at += cache_line_bytes) {
            code.prefetcht1(code.ptr[row + (tiles_ahead * shape_.tile_bytes + at)]);
        }
    }

    const routine_recipe& recipe_;
    stream_shape shape_;
    row_addressing next_b_{r10, r8};
    std::vector<int> rows_;
    std::vector<std::size_t> first_copy_;  // of each group, and then the end
    std::size_t lead_rows_;
    std::size_t lead_groups_;
};

}  // namespace

general_routine generate_strips(const routine_recipe& recipe) {
    const auto code = begin(recipe, general_b, general_c);
    const int bytes = recipe.tile.vectors * vector_bytes(recipe.isa);
    code->imul(r11, rcx, bytes);
    for (const auto& group : recipe.groups) {
        code->before_loop(group);
        code->mov(r10, rcx);
        emit_repeat(*code, r10, {rsi, rdx}, bytes, [&] { code->emit_strip(group, {recipe.tile.vectors}); });
        code->sub(rsi, r11);
        code->sub(rdx, r11);
    }
    return finish<general_routine>(code);
}

general_routine generate_edge(const routine_recipe& recipe) {
    const auto code = begin(recipe, general_b, general_c);
    code->set_mask(rcx);
    for (const auto& group : recipe.groups) code->emit_strip(group, {1, 0, true});
    return finish<general_routine>(code);
}

bool fits_block(const product& task, const block_shape& shape) {
    const std::size_t limit = std::numeric_limits<std::int32_t>::max() / 8;
    return shape.ldb <= limit / (task.a.cols + 1) && shape.ldc <= limit / (task.a.rows + 1);
}

block_code generate_block(const routine_recipe& recipe, const block_shape& shape) {
    const auto size = size_of(recipe.task.type);
    const auto code = begin(recipe, {rsi, Reg64(), shape.ldb * size}, {rdx, Reg64(), shape.ldc * size});
    const int width = vector_bytes(recipe.isa);
    const int bytes = static_cast<int>(shape.n * size);
    // AVX-512 masks the last vector of the last strip; AVX2 has a register for a mask only in a
    // strip of its own.
    const bool cut = bytes % width != 0;
    const bool cut_apart = cut && recipe.isa == instruction_set::avx2;
    const int vectors = cut_apart ? bytes / width : ceil_div(bytes, width);
    const int strips = ceil_div(vectors, recipe.tile.vectors);
    const bool unrolled = (recipe.task.a.nnz() + recipe.task.a.rows) * vectors <= most_unrolled;

    if (cut) code->mov(r8, bytes % width);
    if (cut && !cut_apart) code->set_mask(r8);
    for (const auto& group : recipe.groups) {
        // Strips differ in width by one vector at most; the wider come first.
        for (int done = 0, at = 0; done < strips;) {
            const int wider = vectors % strips;
            const strip columns{vectors / strips + (done < wider ? 1 : 0), at,
                                cut && !cut_apart && done + 1 == strips};
            const int alike = (done < wider ? wider : strips - (cut && !cut_apart ? 1 : 0)) - done;
            const int count = unrolled || columns.masked ? 1 : alike;
            emit_strips(*code, group, count, {rsi, rdx}, std::size_t(columns.vectors) * width,
                        [&] { code->emit_strip(group, columns); });
            done += count;
            at += count * columns.vectors * width;
        }
    }
    if (cut_apart) {
        code->set_mask(r8);
        for (const auto& group : recipe.groups) code->emit_strip(group, {1, vectors * width, true});
    }
    return finish<block_code>(code);
}

stream_routine generate_stream(const routine_recipe& recipe, const stream_shape& shape) {
    const stream_traffic traffic(recipe, shape);
    const auto code = begin(recipe, traffic.buffer(rsi), general_c);
    code->non_temporal = shape.non_temporal;
    code->mov(r10, code->ptr[rcx + offsetof(stream_operands, next_b)]);
    code->mov(r11, code->ptr[rcx + offsetof(stream_operands, next_buffer)]);
    for (std::size_t g = 0; g < recipe.groups.size(); ++g) {
        const auto& group = recipe.groups[g];
        emit_strips(*code, group, shape.tile_bytes / traffic.strip_bytes(), {rsi, rdx, r10, r11},
                    traffic.strip_bytes(), [&] {
                        double done = 0;
                        code->emit_strip(group, {recipe.tile.vectors}, [&](double fraction) {
                            traffic.emit(*code, g, std::exchange(done, fraction), fraction);
                        });
                    });
    }
    return finish<stream_routine>(code);
}

}  // namespace sumac::detail
