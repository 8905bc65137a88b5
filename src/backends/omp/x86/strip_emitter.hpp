#pragma once

#include "backends/omp/x86/group_schedule.hpp"
#include "backends/omp/x86/spare_registers.hpp"

#include <xbyak/xbyak.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

namespace sumac::detail {

/// Where the rows of B or C are, from a register that points at row 0.
struct row_addressing {
    Xbyak::Reg64 base;
    /// Holds the pitch in bytes, unless that is known now.
    Xbyak::Reg64 pitch_register;
    std::optional<std::size_t> pitch;
    /// The place of each row, if that is not its index.
    std::vector<int> places;
};

/// Some vectors of every row, from `offset` bytes on. The last may be cut short by the mask.
struct strip {
    int vectors;
    int offset = 0;
    bool masked = false;
};

/// Emits the product of groups of rows with one strip of columns, in AVX2 or AVX-512. The code
/// expects `pool()` in rdi, and changes rax and rbx.
class strip_emitter : public Xbyak::CodeGenerator {
public:
    strip_emitter(const product& task, instruction_set isa, register_tile tile, row_addressing b,
                  row_addressing c);

    /// Calls `between(f)` at intervals, with the fraction of a group's arithmetic that is done; the
    /// last time with 1. That code may use `scratch_vector()` and rax.
    void emit_strip(std::span<const scheduled_group> groups, strip columns,
                    const std::function<void(double)>& between = {});

    /// Call before a loop around `emit_strip`: loads the groups' constants, if they all fit.
    void before_loop(std::span<const scheduled_group> groups);

    /// Sets the mask for `masked` strips to the first `bytes`; AVX2 loses it in a wider strip.
    void set_mask(const Xbyak::Reg64& bytes);

    /// May change rax.
    Xbyak::RegExp row_address(const row_addressing& matrix, int row);
    Xbyak::Ymm scratch_vector() { return spare(spare_.vacate()); }

    /// Constants and loop tables, which must outlive the code.
    const std::vector<std::byte>& pool() const { return pool_; }

    bool non_temporal = false;
    /// With beta = 0, fetches a group's lines of C while it multiplies.
    bool claims_c = false;

private:
    Xbyak::Ymm vector(int index) const;
    Xbyak::Ymm sum(int row, int v) const { return vector(row * tile_.vectors + v); }
    Xbyak::Ymm spare(int slot) const { return vector(tile_.sums() + slot); }
    Xbyak::Ymm avx2_mask() const { return sum(0, 1); }

    int append(const void* data, std::size_t bytes);
    int append_value(double value);
    int loop_table(const scheduled_group& group);
    void broadcast(const Xbyak::Ymm& to, const Xbyak::RegExp& from);
    int constant(double value);
    Xbyak::Ymm fetch_constant(int constant, const spare_registers::place& place);
    bool scales_c() const { return beta_ != 0 && beta_ != 1; }

    void load(const Xbyak::Ymm& to, const Xbyak::RegExp& row, strip columns, int v);
    void store(const Xbyak::RegExp& row, strip columns, int v, const Xbyak::Ymm& from);
    void zero(const Xbyak::Ymm& target);
    void multiply_add(int row, int v, const Xbyak::Ymm& factor, const Xbyak::Operand& b,
                      bool negated);

    template <typename Visit>
    void for_each_term(const scheduled_group& group, strip columns, int column,
                       const Visit& visit) const;
    void plan_registers(std::span<const scheduled_group> groups, strip columns);

    void start_sums(const scheduled_group& group, strip columns);
    void settle_sums(const scheduled_group& group, strip columns);
    void emit_loop(const scheduled_group& group, strip columns, int first, int count);
    void emit_column(const scheduled_group& group, strip columns, int column);
    void emit_group(const scheduled_group& group, strip columns,
                    const std::function<void(double)>& between);

    instruction_set isa_;
    bool f32_;
    double beta_;
    register_tile tile_;
    int b_registers_;
    row_addressing b_, c_;

    std::vector<std::byte> pool_;
    std::unordered_map<double, int> pooled_;
    std::unordered_map<const scheduled_group*, int> tables_;
    spare_registers spare_;
    /// A sum whose first term is negative holds its opposite until the next, and needs no zeroing.
    enum class sum_state { empty, opposite, plain };
    std::vector<sum_state> sums_;
};

}  // namespace sumac::detail
