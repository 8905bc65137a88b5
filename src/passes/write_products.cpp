#include "passes/task_writer.hpp"

#include "passes/stagger_rows.hpp"

#include <algorithm>
#include <set>

namespace sumac::detail::passes {
namespace {

/// Rows with more entries than this, or more multiplications for all variables, are loops.
constexpr int max_unrolled_entries = 32;
constexpr int max_unrolled_multiplications = 512;
/// Among so few, a vector selects its entries faster than its lanes look them up.
constexpr std::size_t max_selected_matrices = 4;

bool is_unrolled(int entries, int variables) {
    return entries <= max_unrolled_entries && entries * variables <= max_unrolled_multiplications;
}

/// The entries of each matrix, at the places where any has one.
std::vector<csr_matrix> on_common_pattern(
    const std::vector<std::shared_ptr<const csr_matrix>>& table) {
    csr_matrix common;
    common.rows = table[0]->rows;
    common.cols = table[0]->cols;
    for (int row = 0; row < common.rows; ++row) {
        std::set<int> cols;
        for (const auto& a : table) cols.insert(a->row(row).begin(), a->row(row).end());
        common.columns.insert(common.columns.end(), cols.begin(), cols.end());
        common.starts.push_back(common.columns.size());
    }
    common.values.resize(common.nnz());
    std::vector<csr_matrix> all(table.size(), common);
    for (std::size_t i = 0; i < table.size(); ++i) {
        for (int row = 0; row < common.rows; ++row) {
            auto place = common.starts[row];
            for (auto e = table[i]->starts[row]; e < table[i]->starts[row + 1]; ++e) {
                while (common.columns[place] != table[i]->columns[e]) ++place;
                all[i].values[place] = table[i]->values[e];
            }
        }
    }
    return all;
}

/// Entry `slot` of each row of one component, and 0 where a row is shorter.
std::vector<double> slot_values(const csr_matrix& a, int component, int points, std::size_t slot) {
    std::vector<double> values(points);
    for (int p = 0; p < points; ++p) {
        const auto row = a.row_values(component * points + p);
        if (slot < row.size()) values[p] = row[slot];
    }
    return values;
}

/// A shorter row takes its last column again, so that it meets no value but its own.
std::vector<row_slot> slots_of(const csr_matrix& a, int component, int points) {
    std::vector<row_slot> slots(widest_row(a, component, points));
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        slots[slot].values = slot_values(a, component, points, slot);
        for (int p = 0; p < points; ++p) {
            const auto row = a.row(component * points + p);
            slots[slot].columns.push_back(row.empty() ? 0 : row[std::min(slot, row.size() - 1)]);
        }
    }
    return slots;
}

}  // namespace

using ir::op;
using ir::type;
using ir::value;

value task_writer::add_term(value sum, value factor, value x) {
    const auto product = code_.binary(op::multiply, factor, x);
    return sum == ir::none ? product : plus(sum, product);
}

task_writer::planes task_writer::row_sums(const csr_matrix& a, const location& input,
                                          const ir::field& output, int component,
                                          const std::function<value(std::size_t)>& picked) {
    const auto real = p_.real_type();
    planes sums(output.variables, ir::none);
    std::vector<double> has_entries(output.points);
    for (int p = 0; p < output.points; ++p)
        has_entries[p] = a.row(component * output.points + p).empty() ? 0 : 1;
    const auto counts = code_.convert(type::boolean, lookup(type::i32, has_entries, item_));
    const auto start = code_.mark();
    auto slots = slots_of(a, component, output.points);
    const auto& settings = frame_.kernel.settings;
    if (!picked && frame_.steps.facts.device.has_threads && settings.across == 0 &&
        frame_.kernel.buffers[input.buffer].what == ir::buffer::kind::scratch) {
        stagger_rows(slots, [&](int row) { return input.offset_of(row); },
                     {settings.elements, input.at.block, 128 / ir::bytes_of(real)});
    }
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
        const auto coefficient = picked ? picked(slot) : lookup(real, slots[slot].values, item_);
        const auto row = row_pattern(input, slots[slot].columns, item_);
        for (int v = 0; v < output.variables; ++v)
            sums[v] = add_term(sums[v], coefficient, read(input, offset_from(input, row, 0, v)));
    }
    // A CPU skips an empty row, where a thread's loads would wait behind the branch.
    code_.guard(start, frame_.steps.facts.device.has_threads ? code_.truth(true) : counts);
    for (auto& one : sums)
        one =
            one == ir::none ? code_.real(real, 0) : code_.select(counts, one, code_.real(real, 0));
    return sums;
}

task_writer::planes task_writer::looped_row_sums(const csr_matrix& a, const location& input,
                                                 value row,
                                                 const std::function<value(value)>& coefficient) {
    const std::vector<double> starts(a.starts.begin(), a.starts.end());
    const auto begin = lookup(type::i32, starts, row);
    const auto end = lookup(type::i32, starts, plus(row, integer(1)));
    return fold(begin, end, code_.real(p_.real_type(), 0), input.shape->variables,
                [&](value entry, planes sums) {
                    const auto factor = coefficient(entry);
                    const auto from = row_offset(
                        input, lookup(type::i32, {a.columns.begin(), a.columns.end()}, entry));
                    for (std::size_t v = 0; v < sums.size(); ++v)
                        sums[v] = add_term(sums[v], factor,
                                           read(input, offset_from(input, from, 0, int(v))));
                    return sums;
                });
}

task_writer::planes task_writer::sum(const flow_node& node) {
    const auto real = p_.real_type();
    const auto& output = p_.fields[frame_.flow.values[node.results.front()].field];
    planes sums(output.planes(), ir::none);
    for (const auto& use : node.uses) {
        for (int c = 0; c < output.components; ++c) {
            planes part(output.variables);
            if (!use.matrix) {
                for (int v = 0; v < output.variables; ++v)
                    part[v] = plane(use.value, c * output.variables + v);
            } else if (const int entries = widest_row(*use.matrix, c, output.points);
                       entries == 0) {
                continue;
            } else if (is_unrolled(entries, output.variables)) {
                part = row_sums(*use.matrix, source_of(use.value), output, c);
            } else {
                part = looped_row_sums(
                    *use.matrix, source_of(use.value), plus(item_, integer(c * output.points)),
                    [&](value entry) { return lookup(real, use.matrix->values, entry); });
            }
            for (int v = 0; v < output.variables; ++v) {
                auto& total = sums[c * output.variables + v];
                total = add_term(total, code_.real(real, use.factor), part[v]);
            }
        }
    }
    std::replace(sums.begin(), sums.end(), ir::none, code_.real(real, 0));
    return sums;
}

task_writer::planes task_writer::with_beta(planes sums, const flow_node& node,
                                           const ir::step& step) {
    for (std::size_t i = 0; step.beta != 0 && i < sums.size(); ++i)
        sums[i] = add_term(sums[i], code_.real(p_.real_type(), step.beta),
                           plane(node.uses.back().value, int(i)));
    return sums;
}

task_writer::planes task_writer::element_product(const flow_node& node, const ir::step& step) {
    const auto input = source_of(node.uses[0].value);
    const auto& output = p_.fields[step.output()];
    const int rows = input.shape->rows();
    planes sums(output.planes(), ir::none);
    for (int j = 0; j < rows; ++j) {
        const auto row = row_offset(input, integer(j));
        for (int v = 0; v < output.variables; ++v) {
            const auto x = read(input, offset_from(input, row, 0, v));
            for (int c = 0; c < output.components; ++c) {
                auto& total = sums[c * output.variables + v];
                total = add_term(total, plane(node.uses[1].value, c * rows + j), x);
            }
        }
    }
    return sums;
}

task_writer::planes task_writer::table_product(const flow_node& node, const ir::step& step) {
    const auto real = p_.real_type();
    const auto input = source_of(node.uses[0].value);
    const auto& output = p_.fields[step.output()];
    const auto table = on_common_pattern(step.matrices);
    const auto given = plane(node.uses[1].value, 0);
    const auto place = plus(given, integer(-p_.index_base));
    const auto fits = code_.binary(op::less, code_.convert(type::u32, place),
                                   integer(std::int64_t(table.size()), type::u32));
    code_.fault(code_.opposite(fits), given, ir::selector_fault(p_, step));
    const auto picked = code_.select(fits, place, integer(0));
    const auto from_each = [&](const auto& entries_of, value index) {
        if (!frame_.steps.facts.device.has_threads && table.size() <= max_selected_matrices) {
            value entry = lookup(real, entries_of(table[0]), index);
            for (int i = 1; std::cmp_less(i, table.size()); ++i)
                entry = code_.select(code_.binary(op::equal, picked, integer(i)),
                                     lookup(real, entries_of(table[i]), index), entry);
            return entry;
        }
        std::vector<double> all;
        for (const auto& a : table) {
            const auto& entries = entries_of(a);
            all.insert(all.end(), entries.begin(), entries.end());
        }
        return lookup(real, all, plus(times(picked, all.size() / table.size()), index));
    };
    planes sums;
    for (int c = 0; c < output.components; ++c) {
        const auto by_slot = [&](std::size_t slot) {
            return from_each([&](auto& a) { return slot_values(a, c, output.points, slot); },
                             item_);
        };
        const auto by_entry = [&](value entry) {
            return from_each([](auto& a) { return a.values; }, entry);
        };
        const auto part = is_unrolled(widest_row(table[0], c, output.points), output.variables)
                              ? row_sums(table[0], input, output, c, by_slot)
                              : looped_row_sums(table[0], input,
                                                plus(item_, integer(c * output.points)), by_entry);
        sums.insert(sums.end(), part.begin(), part.end());
    }
    return sums;
}

}  // namespace sumac::detail::passes
