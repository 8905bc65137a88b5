#include "backends/omp/x86/strip_emitter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <set>
#include <utility>

namespace sumac::detail {
namespace {

using Xbyak::RegExp;
using Xbyak::Ymm;

/// Iterations between two calls of `between`.
constexpr int loop_segment = 24;

}  // namespace

strip_emitter::strip_emitter(const product& task, instruction_set isa, register_tile tile,
                             row_addressing b, row_addressing c)
    : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow),
      isa_(isa),
      f32_(task.type == precision::f32),
      beta_(task.beta),
      tile_(tile),
      b_registers_(tile.b_registers(isa)),
      b_(std::move(b)),
      c_(std::move(c)),
      spare_(vector_registers(isa) - tile.sums()) {}

Ymm strip_emitter::vector(int index) const {
    return isa_ == instruction_set::avx512 ? Xbyak::Zmm(index) : Ymm(index);
}

RegExp strip_emitter::row_address(const row_addressing& matrix, int row) {
    const int place = matrix.places.empty() ? row : matrix.places[row];
    if (matrix.pitch) return matrix.base + place * *matrix.pitch;
    if (place == 0) return matrix.base;
    if (place <= 2 || place == 4 || place == 8) return matrix.base + matrix.pitch_register * place;
    imul(rax, matrix.pitch_register, place);
    return matrix.base + rax;
}

int strip_emitter::append(const void* data, std::size_t bytes) {
    const auto at = pool_.size();
    pool_.resize(at + bytes);
    std::memcpy(pool_.data() + at, data, bytes);
    return static_cast<int>(at);
}

int strip_emitter::append_value(double value) {
    const auto narrow = static_cast<float>(value);
    return f32_ ? append(&narrow, sizeof narrow) : append(&value, sizeof value);
}

/// For each looped column: the group's values, then where its row of B is, in 8 bytes.
int strip_emitter::loop_table(const scheduled_group& group) {
    const auto [table, is_new] = tables_.try_emplace(&group, static_cast<int>(pool_.size()));
    for (std::size_t i = 0; is_new && i < group.looped.size(); ++i) {
        for (int row = 0; row < std::ssize(group.rows); ++row)
            append_value(group.value(group.looped[i], row));
        const int column = group.columns[group.looped[i]];
        const std::uint64_t place =
            (b_.places.empty() ? column : b_.places[column]) * b_.pitch.value_or(1);
        append(&place, sizeof place);
    }
    return table->second;
}

void strip_emitter::broadcast(const Ymm& to, const RegExp& from) {
    f32_ ? vbroadcastss(to, ptr[from]) : vbroadcastsd(to, ptr[from]);
}

/// Its place in the pool, which also names it to `spare_`.
int strip_emitter::constant(double value) {
    const auto [pooled, is_new] = pooled_.try_emplace(value);
    if (is_new) pooled->second = append_value(value);
    return pooled->second;
}

Ymm strip_emitter::fetch_constant(int constant, const spare_registers::place& place) {
    const auto to = spare(place.slot.value());
    if (place.needs_load) broadcast(to, rdi + constant);
    return to;
}

void strip_emitter::before_loop(std::span<const scheduled_group> groups) {
    const std::size_t room = tile_.constant_registers(isa_);
    std::set<double> needed;
    if (scales_c()) needed.insert(beta_);
    for (const auto& group : groups) {
        for (std::size_t i = 0; i < group.values.size() && needed.size() <= room; ++i) {
            if (group.values[i] != 0) needed.insert(std::abs(group.values[i]));
        }
        if (!group.looped.empty() || needed.size() > room) return spare_.clear();
    }
    std::vector<int> constants;
    constants.reserve(needed.size());
    for (const double value : needed) constants.push_back(constant(value));
    const auto places = spare_.pin(constants);
    for (std::size_t i = 0; i < places.size(); ++i) fetch_constant(constants[i], places[i]);
}

void strip_emitter::set_mask(const Xbyak::Reg64& bytes) {
    // A window onto a run of ones that is followed by zeros.
    const int width = vector_bytes(isa_);
    std::array<unsigned char, 128> ramp{};
    std::fill_n(ramp.begin(), width, 0xff);
    lea(rax, ptr[rdi + (append(ramp.data(), ramp.size()) + width)]);
    sub(rax, bytes);
    if (isa_ == instruction_set::avx2) return vmovups(avx2_mask(), ptr[rax]);
    const auto window = scratch_vector();
    vmovups(window, ptr[rax]);
    f32_ ? vptestmd(k1, window, window) : vptestmq(k1, window, window);
}

void strip_emitter::load(const Ymm& to, const RegExp& row, strip columns, int v) {
    const auto from = ptr[row + (columns.offset + v * vector_bytes(isa_))];
    if (!columns.masked || v + 1 < columns.vectors) return vmovups(to, from);
    if (isa_ == instruction_set::avx2) return vmaskmovps(to, avx2_mask(), from);
    f32_ ? vmovups(to | k1 | T_z, from) : vmovupd(to | k1 | T_z, from);
}

void strip_emitter::store(const RegExp& row, strip columns, int v, const Ymm& from) {
    const auto to = ptr[row + (columns.offset + v * vector_bytes(isa_))];
    if (non_temporal) return vmovntps(to, from);
    if (!columns.masked || v + 1 < columns.vectors) return vmovups(to, from);
    if (isa_ == instruction_set::avx2) return vmaskmovps(to, avx2_mask(), from);
    f32_ ? vmovups(to | k1, from) : vmovupd(to | k1, from);
}

void strip_emitter::zero(const Ymm& target) {
    isa_ == instruction_set::avx512 ? vpxord(target, target, target)
                                    : vxorps(target, target, target);
}

void strip_emitter::multiply_add(int row, int v, const Ymm& factor, const Xbyak::Operand& b,
                                 bool negated) {
    const auto to = sum(row, v);
    auto& state = sums_[row * tile_.vectors + v];
    const auto before = std::exchange(state, sum_state::plain);
    if (before == sum_state::empty) {
        if (negated) state = sum_state::opposite;
        return f32_ ? vmulps(to, factor, b) : vmulpd(to, factor, b);
    }
    if (before == sum_state::opposite) {
        if (negated) return f32_ ? vfnmsub231ps(to, factor, b) : vfnmsub231pd(to, factor, b);
        return f32_ ? vfmsub231ps(to, factor, b) : vfmsub231pd(to, factor, b);
    }
    if (negated) return f32_ ? vfnmadd231ps(to, factor, b) : vfnmadd231pd(to, factor, b);
    f32_ ? vfmadd231ps(to, factor, b) : vfmadd231pd(to, factor, b);
}

/// Calls `visit(row, v, value)`, in an order that needs few registers.
template <typename Visit>
void strip_emitter::for_each_term(const scheduled_group& group, strip columns, int column,
                                  const Visit& visit) const {
    const int rows = static_cast<int>(group.rows.size());
    for (int i = 0; i < rows * columns.vectors; ++i) {
        const int row = b_registers_ == 1 ? i % rows : i / columns.vectors;
        const int v = b_registers_ == 1 ? i / rows : i % columns.vectors;
        if (const double value = group.value(column, row); value != 0) visit(row, v, value);
    }
}

void strip_emitter::plan_registers(std::span<const scheduled_group> groups, strip columns) {
    std::vector<spare_registers::factors<int>> instructions;
    for (const auto& group : groups) {
        if (scales_c()) {
            instructions.insert(instructions.end(), group.rows.size() * columns.vectors,
                                {constant(beta_)});
        }
        for (const int column : group.straight) {
            for_each_term(group, columns, column, [&](int /*row*/, int v, double value) {
                const int b = group.columns[column] * columns.vectors + v;
                instructions.push_back({constant(std::abs(value)), -1 - b});
            });
        }
    }
    spare_.expect(instructions);
}

void strip_emitter::start_sums(const scheduled_group& group, strip columns) {
    sums_.assign(tile_.sums(), beta_ != 0 ? sum_state::plain : sum_state::empty);
    for (int row = 0; claims_c && beta_ == 0 && row < std::ssize(group.rows); ++row) {
        const auto address = row_address(c_, group.rows[row]) + columns.offset;
        for (int at = 0; at < columns.vectors * vector_bytes(isa_); at += cache_line_bytes)
            prefetchw(ptr[address + at]);
    }
    for (int row = 0; beta_ != 0 && row < std::ssize(group.rows); ++row) {
        const auto address = row_address(c_, group.rows[row]);
        for (int v = 0; v < columns.vectors; ++v) {
            const auto to = sum(row, v);
            load(to, address, columns, v);
            if (!scales_c()) continue;
            const auto factor = fetch_constant(constant(beta_), spare_.next({}).constant);
            f32_ ? vmulps(to, to, factor) : vmulpd(to, to, factor);
        }
    }
}

void strip_emitter::settle_sums(const scheduled_group& group, strip columns) {
    for (int row = 0; row < std::ssize(group.rows); ++row) {
        for (int v = 0; v < columns.vectors; ++v) {
            const auto to = sum(row, v);
            const auto before = std::exchange(sums_[row * tile_.vectors + v], sum_state::plain);
            if (before == sum_state::empty) zero(to);
            if (before == sum_state::opposite) {
                const auto nothing = scratch_vector();
                zero(nothing);
                f32_ ? vsubps(to, nothing, to) : vsubpd(to, nothing, to);
            }
        }
    }
}

void strip_emitter::emit_loop(const scheduled_group& group, strip columns, int first, int count) {
    const int rows = static_cast<int>(group.rows.size());
    const int value_bytes = f32_ ? 4 : 8;
    const int step = rows * value_bytes + 8;
    const RegExp record = rdi + rbx + (loop_table(group) + (first + count) * step);
    settle_sums(group, columns);
    spare_.clear();
    const auto b_vector = [&](int v) { return spare(v); };
    const auto constant_vector = [&](int row) { return spare(b_registers_ + row); };

    Xbyak::Label top;
    mov(rbx, static_cast<std::uint64_t>(-std::int64_t{count} * step));
    L(top);
    mov(rax, ptr[record + rows * value_bytes]);
    if (!b_.pitch) imul(rax, b_.pitch_register);
    if (b_registers_ == 1) {
        for (int row = 0; row < rows; ++row)
            broadcast(constant_vector(row), record + row * value_bytes);
        for (int v = 0; v < columns.vectors; ++v) {
            load(b_vector(0), b_.base + rax, columns, v);
            for (int row = 0; row < rows; ++row)
                multiply_add(row, v, constant_vector(row), b_vector(0), false);
        }
    } else {
        for (int v = 0; v < columns.vectors; ++v) load(b_vector(v), b_.base + rax, columns, v);
        for (int row = 0; row < rows; ++row) {
            broadcast(constant_vector(0), record + row * value_bytes);
            for (int v = 0; v < columns.vectors; ++v)
                multiply_add(row, v, constant_vector(0), b_vector(v), false);
        }
    }
    add(rbx, step);
    jnz(top);
}

void strip_emitter::emit_column(const scheduled_group& group, strip columns, int column) {
    const auto address = row_address(b_, group.columns[column]);
    for_each_term(group, columns, column, [&](int row, int v, double value) {
        const bool is_whole = !columns.masked || v + 1 < columns.vectors;
        const auto places = spare_.next({isa_ == instruction_set::avx512, is_whole});
        const auto b = places.b.value();
        const int factor = constant(std::abs(value));
        if (b.needs_load) load(spare(b.slot.value()), address, columns, v);
        if (!places.constant.slot) {
            return multiply_add(row, v, spare(b.slot.value()), ptr_b[rdi + factor], value < 0);
        }
        const auto held = fetch_constant(factor, places.constant);
        if (b.slot) return multiply_add(row, v, held, spare(*b.slot), value < 0);
        multiply_add(row, v, held, ptr[address + (columns.offset + v * vector_bytes(isa_))],
                     value < 0);
    });
}

void strip_emitter::emit_strip(std::span<const scheduled_group> groups, strip columns,
                               const std::function<void(double)>& between) {
    plan_registers(groups, columns);
    for (const auto& group : groups) emit_group(group, columns, between);
    spare_.unpin();
}

void strip_emitter::emit_group(const scheduled_group& group, strip columns,
                               const std::function<void(double)>& between) {
    const auto total = static_cast<double>(group.multiplications() + 1);
    double done = 0;
    const auto advance = [&](std::size_t multiplications) {
        if (between) between((done += static_cast<double>(multiplications)) / total);
    };

    start_sums(group, columns);
    const int looped = static_cast<int>(group.looped.size());
    const int segment = between ? std::max(loop_segment, looped / 16) : looped;
    for (int first = 0; first < looped; first += segment) {
        const int count = std::min(segment, looped - first);
        advance(count * group.rows.size());
        emit_loop(group, columns, first, count);
    }
    for (const int column : group.straight) {
        advance(group.non_zeros(column));
        emit_column(group, columns, column);
    }
    advance(1);
    settle_sums(group, columns);
    for (int row = 0; row < std::ssize(group.rows); ++row) {
        const auto address = row_address(c_, group.rows[row]);
        for (int v = 0; v < columns.vectors; ++v) store(address, columns, v, sum(row, v));
    }
}

}  // namespace sumac::detail
