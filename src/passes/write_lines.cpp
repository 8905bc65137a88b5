#include "passes/task_writer.hpp"

#include <algorithm>

namespace sumac::detail::passes {

using ir::op;
using ir::value;

task_writer::planes task_writer::inlined_row(const flow_node& node, const std::vector<int>& rows,
                                             value line) {
    const auto& shape = p_.fields[frame_.flow.values[node.uses.front().value].field];
    auto points = rows;
    for (int& point : points) point %= shape.points;
    const auto own_item = std::exchange(item_, pattern(std::move(points), line));
    held_.clear();
    const auto all =
        results_of(p_.steps[node.inlined->step],
                   std::span(node.uses).subspan(node.inlined->first_use))[node.inlined->place];
    item_ = own_item;
    // Each list of lines has one component, and the code for the others is dropped.
    const auto first = all.begin() + std::ptrdiff_t(rows.front() / shape.points) * shape.variables;
    return {first, first + shape.variables};
}

std::vector<task_writer::planes> task_writer::line_sums(const line_class& lines, int variables,
                                                        const std::function<planes(int)>& column) {
    const auto& values = lines.mirror ? lines.mirror->values : lines.values;
    std::vector<planes> sums(lines.rows, planes(variables, ir::none));
    const auto add_column = [&](int j, const planes& x) {
        for (int i = 0; i < lines.rows; ++i) {
            const double entry = values[std::size_t(i) * lines.cols + j];
            for (int v = 0; entry != 0 && v < variables; ++v)
                sums[i][v] = add_term(sums[i][v], code_.real(p_.real_type(), entry), x[v]);
        }
    };
    const auto to_sum_and_difference = [&](planes& a, planes& b) {
        const auto or_zero = [&](value x) {
            return x == ir::none ? integer(0, p_.real_type()) : x;
        };
        for (int v = 0; v < variables; ++v) {
            const auto x = or_zero(a[v]), y = or_zero(b[v]);
            a[v] = plus(x, y);
            b[v] = code_.binary(op::subtract, x, y);
        }
    };
    for (int j = 0; j < lines.cols; ++j) {
        const int image = lines.mirror ? lines.mirror->images[j] : j;
        if (image < j) continue;
        auto x = column(j);
        if (image > j) {
            auto other = column(image);
            to_sum_and_difference(x, other);
            add_column(image, other);
        }
        add_column(j, x);
    }
    for (int i = 0; lines.mirror && i < lines.rows / 2; ++i)
        to_sum_and_difference(sums[i], sums[lines.rows - 1 - i]);
    return sums;
}

void task_writer::add_lines(const flow_node& node, const line_class& lines, bool together) {
    const auto real = p_.real_type();
    const auto& result = frame_.flow.values[node.results.front()];
    const auto output =
        result.goes_to_memory ? in_memory(result.field) : in_scratch(node.results.front());
    const bool has_one_variable = together || output.shape->variables == 1;
    const auto line = has_one_variable ? item_ : digit(item_, 1, lines.lines());
    const auto variable = has_one_variable ? integer(0) : digit(item_, lines.lines(), 0);
    const auto offset = [&](const location& where, const std::vector<int>& places, int v) {
        auto row = offset_from(where, row_pattern(where, places, line), 0, v);
        const auto shift = times(code_.convert(code_.type_of(row), variable), where.at.variable);
        const auto sum = code_[row];
        const bool has_constant = sum.what == op::add && code_.known(sum.operands[1]);
        if (has_constant) return plus(plus(sum.operands[0], shift), sum.operands[1]);
        return code_.known(row) ? plus(shift, row) : plus(row, shift);
    };
    // An inlined step gives all variables at once. Else they take turns, with fewer sums to hold.
    const int variables = together ? output.shape->variables : 1;
    const int at_once = node.inlined ? variables : 1;
    for (int first = 0; first < variables; first += at_once) {
        auto sums = line_sums(lines, at_once, [&](int j) {
            if (node.inlined && lines.col_inputs[j] == 0)
                return inlined_row(node, lines.col_places[j], line);
            const auto input = source_of(node.uses[lines.col_inputs[j]].value);
            planes x(at_once);
            for (int v = 0; v < at_once; ++v)
                x[v] = read(input, offset(input, lines.col_places[j], first + v));
            return x;
        });
        for (int i = 0; i < lines.rows; ++i) {
            for (int v = 0; v < at_once; ++v) {
                const auto place = offset(output, lines.row_places[i], first + v);
                auto& sum = sums[i][v];
                if (result.replaces >= 0)
                    sum = add_term(sum, code_.real(real, 1), read(output, place));
                write(output, place, sum == ir::none ? code_.real(real, 0) : sum);
            }
        }
    }
}

}  // namespace sumac::detail::passes
