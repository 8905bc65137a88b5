#pragma once

#include "core/kernel.hpp"

#include <functional>
#include <string>
#include <vector>

// Orders a product as straight-line code. Settings:
//   slices  how many programs share the rows
//   batch   rows that a program sums at once; 0 means its whole slice
//   ahead   how many additions before its first use a load is started
namespace sumac::detail {

struct unrolled_step {
    /// `fetch` loads a row of C, and `load` one of B. A row is summed from `start` to `store`.
    enum kind { fetch, load, start, add, store };

    kind what;
    int row;
    int column;
    std::size_t entry;  // among the pattern's non-zeros
};

using unrolled_program = std::vector<std::vector<unrolled_step>>;

/// The steps of each slice. Each row is summed in the order of its columns.
unrolled_program unroll(const pattern& a, bool reads_c, const kernel_spec& spec);

/// `#define PROGRAM SLICE(0) { LOAD(...) ... }`.
std::string program_text(const unrolled_program& program,
                         const std::function<std::string(const unrolled_step&)>& arguments);

}  // namespace sumac::detail
