#include "backends/omp/x86/streamer.hpp"

#include "backends/omp/x86/routine_frame.hpp"
#include "core/arithmetic.hpp"
#include "plan/analysis.hpp"

#include <xmmintrin.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace sumac::detail {
namespace {

using namespace Xbyak::util;

constexpr std::size_t offset_bytes = sizeof(std::size_t);

std::size_t work_of(const scheduled_group& group) {
    return group.multiplications() + 8 * group.rows.size();
}

std::size_t share(std::size_t count, double fraction) {
    return static_cast<std::size_t>(fraction * static_cast<double>(count));
}

}  // namespace

streamer::streamer(const routine_recipe& recipe, const stream_shape& shape, c_stores stores)
    : strip_bytes_(std::size_t(recipe.tile.vectors) * vector_bytes(recipe.isa)),
      // An odd number, so that the buffer's rows spread over all cache sets.
      strips_(shape.tile_bytes / strip_bytes_ | 1),
      b_rows_(used_columns(recipe.task.a)),
      ways_(std::min(shape.ways, b_rows_.size())),
      b_lead_(ways_ > 1 ? ways_ * strips_ : ceil_div(shape.lead_bytes, strip_bytes_)),
      c_lead_(std::max(ceil_div(shape.lead_bytes, strip_bytes_), strips_ * recipe.tile.rows)) {
    for (const auto& group : recipe.groups) {
        if (stores == c_stores::non_temporal) break;
        c_rows_.insert(c_rows_.end(), group.rows.begin(), group.rows.end());
    }
    if (stores == c_stores::staged && !recipe.groups.empty()) {
        stage_rows_ = recipe.tile.rows;
        last_staged_rows_ = recipe.groups.back().rows.size();
        stages_swap_ = recipe.groups.size() % 2 != 0;
        std::rotate(c_rows_.rbegin(), c_rows_.rbegin() + std::ssize(recipe.groups.back().rows),
                    c_rows_.rend());
    }
    generate(recipe, stores);
}

std::size_t streamer::scratch_bytes() const {
    return 2 * (buffer_bytes() + stage_bytes()) +
           ((2 * b_rows_.size() + c_rows_.size()) * strips_ + b_lead_ + c_lead_) * offset_bytes;
}

void streamer::generate(const routine_recipe& recipe, c_stores stores) {
    row_addressing buffer{rsi, Xbyak::Reg64(), tile_bytes(), std::vector<int>(recipe.task.a.cols)};
    for (int place = 0; place < std::ssize(b_rows_); ++place) buffer.places[b_rows_[place]] = place;
    row_addressing stage{rdx, Xbyak::Reg64(), tile_bytes(), std::vector<int>(recipe.task.a.rows)};
    for (const auto& group : recipe.groups) {
        for (int place = 0; place < std::ssize(group.rows); ++place)
            stage.places[group.rows[place]] = place;
    }
    const bool is_staged = stores == c_stores::staged;
    const auto owner = begin_routine(recipe, std::move(buffer), is_staged ? stage : general_c);
    auto& code = *owner;
    code.non_temporal = stores == c_stores::non_temporal;
    const auto next_b = r10, next_buffer = r11, b_offsets = r8, c_offsets = r12, tile_c = r13,
               previous_c = r14, staged = r15;
    for (const auto& saved : {r12, r13, r14, r15}) code.push(saved);
    code.mov(next_b, ptr[rcx + offsetof(cursor, next_b)]);
    code.mov(next_buffer, ptr[rcx + offsetof(cursor, next_buffer)]);
    code.mov(b_offsets, ptr[rcx + offsetof(cursor, b_offsets)]);
    code.mov(c_offsets, ptr[rcx + offsetof(cursor, c_offsets)]);
    code.mov(tile_c, ptr[rcx + offsetof(cursor, c)]);
    code.mov(previous_c, ptr[rcx + offsetof(cursor, previous_c)]);
    code.mov(staged, ptr[rcx + offsetof(cursor, staged)]);

    const auto prefetch = [&](const Xbyak::Reg64& base, const Xbyak::RegExp& offset) {
        code.mov(rax, ptr[offset]);
        for (std::size_t at = 0; at < strip_bytes_; at += cache_line_bytes)
            code.prefetcht1(ptr[base + rax + at]);
    };
    const auto copy = [&](std::size_t i) {
        prefetch(next_b, b_offsets + (b_rows_.size() * strips_ + i + b_lead_) * offset_bytes);
        code.mov(rax, ptr[b_offsets + i * offset_bytes]);
        const auto scratch = code.scratch_vector();
        for (std::size_t at = 0; at < strip_bytes_; at += vector_bytes(recipe.isa)) {
            code.vmovups(scratch, ptr[next_b + rax + at]);
            code.vmovaps(ptr[next_buffer + (i * strip_bytes_ + at)], scratch);
        }
    };

    const auto drain = [&](const Xbyak::Reg64& c, std::size_t i) {
        code.mov(rax, ptr[c_offsets + i * offset_bytes]);
        const auto scratch = code.scratch_vector();
        for (std::size_t at = 0; at < strip_bytes_; at += vector_bytes(recipe.isa)) {
            code.vmovaps(scratch, ptr[staged + (i * strip_bytes_ + at)]);
            code.vmovntps(ptr[c + rax + at], scratch);
        }
    };

    // A group copies its share of the rows: that many strips for each strip that it multiplies.
    std::size_t total = 0;
    for (const auto& group : recipe.groups) total += work_of(group);
    std::size_t work = 0;
    std::size_t copied = 0;
    std::size_t staged_rows = last_staged_rows_;
    for (const auto& group : recipe.groups) {
        const auto copies = b_rows_.size() * (work += work_of(group)) / total - copied;
        const auto c_strips = stores == c_stores::cached ? group.rows.size() : staged_rows;
        const auto drained_c = &group == recipe.groups.data() ? previous_c : tile_c;
        copied += copies;
        emit_strips(code, {&group, 1}, strips_, {rsi, rdx}, strip_bytes_, [&] {
            double done = 0;
            code.emit_strip({&group, 1}, {recipe.tile.vectors}, [&](double fraction) {
                for (auto i = share(copies, done); i < share(copies, fraction); ++i) copy(i);
                for (auto i = share(c_strips, done); i < share(c_strips, fraction); ++i) {
                    is_staged ? drain(drained_c, i)
                              : prefetch(tile_c, c_offsets + (i + c_lead_) * offset_bytes);
                }
                done = fraction;
            });
            code.add(b_offsets, copies * offset_bytes);
            code.add(next_buffer, copies * strip_bytes_);
            if (c_strips > 0) code.add(c_offsets, c_strips * offset_bytes);
            if (is_staged) code.add(staged, c_strips * strip_bytes_);
        });
        if (!is_staged) continue;
        code.sub(staged, std::exchange(staged_rows, group.rows.size()) * tile_bytes());
        code.xchg(staged, rdx);
    }
    for (const auto& saved : {r15, r14, r13, r12}) code.pop(saved);
    code_ = finish_routine<decltype(code_)>(owner);
}

/// Goes on into the following tiles for `lead` strips, and returns the end.
std::size_t* streamer::write_offsets(std::size_t* to, const std::vector<int>& rows,
                                     std::size_t pitch, std::size_t lead, std::size_t ways) const {
    const std::size_t count = rows.size() * strips_;
    for (std::span left(rows); !left.empty();) {
        const auto together = left.first(std::min(ways, left.size()));
        left = left.subspan(together.size());
        for (std::size_t at = 0; at < tile_bytes(); at += strip_bytes_) {
            for (const int row : together) *to++ = row * pitch + at;
        }
    }
    for (std::size_t i = 0; i < lead && count > 0; ++i, ++to) *to = *(to - count) + tile_bytes();
    return to;
}

void streamer::run(span_of_rows& span, std::byte* scratch) const {
    std::byte* current = scratch;
    std::byte* next = scratch + buffer_bytes();
    std::byte* stage = next + buffer_bytes();
    std::byte* staged = stage + stage_bytes();
    auto* b_offsets = reinterpret_cast<std::size_t*>(staged + stage_bytes());
    auto* b_prefetches = write_offsets(b_offsets, b_rows_, span.b_pitch, 0);
    auto* c_offsets = write_offsets(b_prefetches, b_rows_, span.b_pitch, b_lead_, ways_);
    write_offsets(c_offsets, c_rows_, span.c_pitch, c_lead_);
    for (std::size_t i = 0; i < b_rows_.size(); ++i) {
        std::memcpy(current + i * tile_bytes(), span.b + b_rows_[i] * span.b_pitch, tile_bytes());
    }
    // At first the stage holds nothing. It goes to rows of the first tile that are written later.
    std::byte* previous_c = span.c;
    while (span.bytes >= tile_bytes()) {
        const auto tile = span.take(tile_bytes());
        // After the last tile there is nothing to copy, so it copies itself again.
        const cursor following{span.bytes >= tile_bytes() ? span.b : tile.b,
                               next,
                               b_offsets,
                               c_offsets,
                               tile.c,
                               std::exchange(previous_c, tile.c),
                               staged};
        code_(current, stage_rows_ > 0 ? stage : tile.c, &following, 0, tile.c_pitch);
        std::swap(current, next);
        if (stages_swap_) std::swap(stage, staged);
    }
    _mm_sfence();  // non-temporal stores are not ordered otherwise
    for (std::size_t i = 0; i < last_staged_rows_; ++i) {
        std::memcpy(previous_c + c_rows_[i] * span.c_pitch, staged + i * tile_bytes(),
                    tile_bytes());
    }
}

}  // namespace sumac::detail
