#pragma once

#include "backends/host/cpu.hpp"
#include "core/product.hpp"
#include "plan/row_groups.hpp"

#include <vector>

namespace sumac::detail {

constexpr int vector_bytes(instruction_set isa) { return isa == instruction_set::avx512 ? 64 : 32; }
constexpr int vector_registers(instruction_set isa) {
    return isa == instruction_set::avx512 ? 32 : 16;
}

/// How the vector registers are shared out: sums, then rows of B, then constants.
struct register_tile {
    int rows;
    int vectors;  // of each row; AVX2 needs 2, to have a register for a mask

    int sums() const { return rows * vectors; }
    /// A column's vectors of B are all held while its constants pass by, or the other way round.
    int b_registers(instruction_set isa) const {
        const int spare = vector_registers(isa) - sums();
        return spare > rows && (rows <= vectors || spare <= vectors) ? 1 : vectors;
    }
    int constant_registers(instruction_set isa) const {
        return vector_registers(isa) - sums() - b_registers(isa);
    }
    bool fits(instruction_set isa) const {
        return rows >= 1 && rows <= 32 && vectors >= (isa == instruction_set::avx2 ? 2 : 1) &&
               vectors <= 32 && constant_registers(isa) >= (vectors == 1 ? rows : 1);
    }
};

/// A group of rows with its columns divided between a loop over tables, which multiplies the
/// group's zeros too, and straight-line code. Both hold indices into `columns`.
struct scheduled_group : row_group {
    std::vector<double> values;  // `dense_block`, as high as the group
    std::vector<int> looped;
    std::vector<int> straight;

    double value(int column, int row) const { return values[column * rows.size() + row]; }
    int non_zeros(int column) const;
    std::size_t multiplications() const;
};

/// More straight-line code would take too long to generate.
inline constexpr std::size_t most_straight_entries = 12'000;

/// With `loops`, long runs of nearly full columns go to the loop. An operator that would exceed
/// `most_straight_entries` goes there whole.
std::vector<scheduled_group> schedule_groups(const csr_matrix& a, int rows, bool loops);

}  // namespace sumac::detail
