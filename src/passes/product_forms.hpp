#pragma once

#include "ir/device.hpp"
#include "passes/lines.hpp"

namespace sumac::detail::passes {

enum class product_form {
    /// Each point sums its own row, so the result is in registers for the next step.
    rows,
    /// An item takes a line of one variable, so each value is loaded once.
    lines,
    /// A `tile_product`.
    tile,
    /// As further columns of another term's lines.
    folded,
};

/// `schedule_settings::products`. The tuning database stores these numbers.
enum class product_policy {
    cheapest = 0,
    rows_unless_dense = 1,
    lines_where_possible = 2,
    tiles_where_possible = 3,
    /// Rows, straight from main memory. One step always fits so.
    without_scratch = 4,
    /// Lines that add to one result in turn, and compute their input themselves where a short
    /// pointwise step gives it. That takes the least scratch, so a tile has the most elements.
    lines_in_turn = 5,
};
inline constexpr int product_policies = 6;

/// The ways to apply one term of a product.
struct term_forms {
    /// Lists of classes whose results add up: one list, or one for each component of the input.
    /// Empty if there are no lines.
    line_lists lines;
    /// The terms that are folded into these lines, as their inputs 1, 2 and so on, and the cycles
    /// that they would take apart.
    std::vector<std::size_t> guests;
    double guest_cycles = 0;
    /// In cycles of a compute unit for one element, in the order of `product_form`; infinite for
    /// a form that there is not.
    std::array<double, 3> cycles;
    /// For one element.
    double multiplications;
};

/// For each term of a product.
std::vector<term_forms> forms_of(const ir::program& p, const ir::step& product,
                                 const device_profile& device, double tolerance);

product_form form_under(product_policy policy, std::span<const term_forms> terms, std::size_t term);

/// The most entries in a row of one component of the output.
int widest_row(const csr_matrix& a, int component, int points);

}  // namespace sumac::detail::passes
