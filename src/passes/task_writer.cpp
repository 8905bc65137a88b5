#include "passes/task_writer.hpp"

#include <algorithm>

namespace sumac::detail::passes {
namespace {

/// A place of a mixed-radix number, and what it counts for.
struct index_digit {
    std::size_t divisor, size;
    int stride;
};

/// The digits of the index whose weighted sum gives these entries, if a few do.
std::optional<std::vector<index_digit>> digits_for(const std::vector<int>& entries) {
    std::vector<index_digit> digits;
    for (std::size_t divisor = 1; divisor < entries.size(); divisor *= digits.back().size) {
        if (digits.size() == 3) return std::nullopt;
        index_digit next{divisor, 2, entries[divisor]};
        while (next.size * divisor < entries.size() &&
               entries[next.size * divisor] == std::int64_t(next.size) * next.stride)
            ++next.size;
        digits.push_back(next);
    }
    for (std::size_t i = 0; i < entries.size(); ++i) {
        std::int64_t sum = 0;
        for (const auto& one : digits) sum += std::int64_t(i / one.divisor % one.size) * one.stride;
        if (sum != entries[i]) return std::nullopt;
    }
    return digits;
}

}  // namespace

using ir::op;
using ir::type;
using ir::value;

task_writer::task_writer(kernel_frame& frame, int items)
    : frame_(frame),
      p_(frame.program),
      item_(items == 1 ? integer(0) : code_.input(type::i32, ir::item_parameter, 0)) {}

value task_writer::times(value a, std::size_t n) {
    return code_.binary(op::multiply, a, integer(static_cast<std::int64_t>(n), code_.type_of(a)));
}

value task_writer::digit(value a, std::size_t divisor, std::size_t size) {
    auto x = code_.binary(op::divide, code_.convert(type::u32, a),
                          integer(std::int64_t(divisor), type::u32));
    if (size == 1) return integer(0, code_.type_of(a));
    if (size > 0) x = code_.binary(op::remainder, x, integer(std::int64_t(size), type::u32));
    return code_.convert(code_.type_of(a), x);
}

value task_writer::pattern(std::vector<int> entries, value index) {
    // Without its first entry a pattern serves many places, which then differ by a constant.
    const int first = entries.front();
    for (int& entry : entries) entry -= first;
    const auto digits = digits_for(entries);
    if (!digits)
        return plus(lookup(type::i32, {entries.begin(), entries.end()}, index), integer(first));
    value sum = integer(0);
    for (const auto& [divisor, size, stride] : *digits) {
        const auto place = digit(index, divisor, divisor * size < entries.size() ? size : 0);
        sum = plus(sum, code_.binary(op::multiply, place, integer(stride)));
    }
    return plus(sum, integer(first));
}

value task_writer::lookup(type t, const std::vector<double>& entries, value index) {
    if (std::all_of(entries.begin(), entries.end(),
                    [&](double x) { return ir::word_of(x) == ir::word_of(entries[0]); }))
        return code_.real(t, entries.empty() ? 0 : entries[0]);
    ir::constant_table table{t, {}};
    table.entries.reserve(entries.size());
    for (const double x : entries)
        table.entries.push_back(ir::evaluate({op::convert, t}, type::f64, ir::word_of(x), 0, 0));
    return code_.lookup(code_.add_table(std::move(table)), index);
}

value task_writer::size_argument(std::size_t slot) {
    return code_.input(type::i64, ir::argument_parameter,
                       int(frame_.argument(ir::argument::kind::size, slot, type::i64)));
}

task_writer::location task_writer::in_memory(int field) {
    location where{frame_.field_buffer(field), frame_.addressing_of(field), &p_.fields[field]};
    if (where.at.counts_rows)
        where.ld = where.shape->rows() == 1 ? integer(0, type::i64)
                                            : size_argument(ir::slot_list::ld(field));
    if (where.at.counts_rows && where.shape->rows() > 1) {
        auto& buffer = frame_.kernel.buffers[where.buffer];
        buffer.rows = where.shape->rows();
        buffer.ld = code_[where.ld].index();
    }
    return where;
}

task_writer::location task_writer::in_scratch(int value) {
    const auto& placed = frame_.flow.values[value];
    return {frame_.scratch_buffer(value), placed.scratch, &p_.fields[placed.field],
            placed.padded_every};
}

task_writer::location task_writer::source_of(int value) {
    const auto& placed = frame_.flow.values[value];
    return placed.in_memory() ? in_memory(placed.field) : in_scratch(value);
}

value task_writer::point_offset(const location& where, value point) {
    if (where.shape->points == 1) point = integer(0);
    if (where.at.counts_rows)
        return code_.binary(op::multiply, code_.convert(type::i64, point), where.ld);
    if (where.padded_every > 0) point = plus(point, digit(point, where.padded_every, 0));
    return times(point, where.at.point);
}

value task_writer::row_offset(const location& where, value row) {
    if (where.at.counts_rows)
        return code_.binary(op::multiply, code_.convert(type::i64, row), where.ld);
    if (where.shape->components == 1) return point_offset(where, row);
    const auto point = point_offset(where, digit(row, 1, where.shape->points));
    return plus(point, times(digit(row, where.shape->points, 0), where.at.component));
}

int task_writer::location::offset_of(int row) const {
    const int point = row % shape->points;
    const int gaps = padded_every > 0 ? point / padded_every : 0;
    return static_cast<int>(at.offset_of(row / shape->points, point + gaps, 0));
}

value task_writer::row_pattern(const location& where, const std::vector<int>& rows, value index) {
    if (where.at.counts_rows) return row_offset(where, pattern(rows, index));
    std::vector<int> offsets;
    offsets.reserve(rows.size());
    for (const int row : rows) offsets.push_back(where.offset_of(row));
    return pattern(std::move(offsets), index);
}

// The constant part stays last, where it becomes an instruction's displacement.
value task_writer::offset_from(const location& where, value row, int component, int variable) {
    if (where.at.counts_rows) {
        const auto first = plus(row, times(where.ld, component * where.at.component));
        return plus(first,
                    integer(static_cast<std::int64_t>(variable * where.at.variable), type::i64));
    }
    auto constant = static_cast<std::int64_t>(where.at.offset_of(component, 0, variable));
    if (const auto sum = code_[row]; sum.what == op::add && code_.known(sum.operands[1])) {
        constant += static_cast<std::int64_t>(*code_.known(sum.operands[1]));
        row = sum.operands[0];
    }
    return plus(row, integer(constant, code_.type_of(row)));
}

value task_writer::read(const location& where, value offset, value element) {
    return code_.add(
        {op::read, frame_.kernel.buffers[where.buffer].element, {offset, element}, where.buffer});
}

void task_writer::write(const location& where, value offset, value stored, value mask,
                        value element) {
    const auto& buffer = frame_.kernel.buffers[where.buffer];
    if (buffer.what != ir::buffer::kind::scratch)
        frame_.kernel.arguments[buffer.origin].is_written = true;
    code_.add({op::write, code_.type_of(stored), {offset, stored, mask, element}, where.buffer});
}

value task_writer::gathered_plane(int field, int index) {
    const auto& shape = p_.fields[field];
    const int component = index / shape.variables;
    auto& element = gathered_indices_.try_emplace({field, component}, ir::none).first->second;
    if (element == ir::none) {
        const ir::addressing at{1, 1, 1, std::size_t(shape.points), 0, true};
        const location indices{frame_.global_buffer("the indices of " + shape.name,
                                                    ir::slot_list::indices(field), type::u64, at),
                               at, &shape, 0, size_argument(ir::slot_list::ld(field))};
        const auto given =
            read(indices, offset_from(indices, point_offset(indices, item_), component, 0));
        const auto place = plus(given, integer(-p_.index_base, type::u64));
        const auto fits = code_.binary(
            op::less, place, code_.convert(type::u64, size_argument(ir::slot_list::reach(field))));
        code_.fault(code_.opposite(fits), given, ir::gathered_fault(shape));
        element = code_.select(fits, place, integer(0, type::u64));
    }
    const auto offset =
        integer(static_cast<std::int64_t>(index % shape.variables * p_.stride), type::i64);
    return read(in_memory(field), offset, element);
}

value task_writer::plane(int value, int index) {
    const int field = frame_.flow.values[value].field;
    const auto& shape = p_.fields[field];
    auto& held = held_.try_emplace(value, shape.planes(), ir::none).first->second[index];
    if (held != ir::none) return held;
    if (shape.what == ir::field::kind::gathered) return held = gathered_plane(field, index);
    if (shape.constants) {
        const auto first = shape.constants->begin() + std::ptrdiff_t(index) * shape.points;
        return held = lookup(shape.element, {first, first + shape.points}, item_);
    }
    const auto where = source_of(value);
    return held = read(where, offset_from(where, point_offset(where, item_),
                                          index / shape.variables, index % shape.variables));
}

task_writer::planes task_writer::all_planes(int value) {
    planes all(p_.fields[frame_.flow.values[value].field].planes());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = plane(value, static_cast<int>(i));
    return all;
}

void task_writer::write_planes(const location& where, const planes& values, value mask) {
    const int variables = where.shape->variables;
    for (int i = 0; i < where.shape->planes(); ++i)
        write(where, offset_from(where, point_offset(where, item_), i / variables, i % variables),
              values[i], mask);
}

void task_writer::produce(int value, planes values) {
    const auto& placed = frame_.flow.values[value];
    // Later nodes of this task may still want what it overwrites.
    if (placed.replaces >= 0) all_planes(placed.replaces);
    if (placed.in_scratch) write_planes(in_scratch(value), values);
    held_[value] = std::move(values);
}

task_writer::planes task_writer::fold(value begin, value end, value start, std::size_t count,
                                      const std::function<planes(value, const planes&)>& next,
                                      int stride) {
    const auto zero = integer(0);
    const auto always = code_.truth(true);
    const int counter = code_.add_local(code_.type_of(begin), 1);
    const int results = code_.add_local(code_.type_of(start), count);
    const auto load_results = [&] {
        planes loaded(count);
        for (std::size_t i = 0; i < count; ++i)
            loaded[i] = code_.load(results, integer(std::int64_t(i)));
        return loaded;
    };
    code_.store(counter, zero, begin, always);
    for (std::size_t i = 0; i < count; ++i)
        code_.store(results, integer(std::int64_t(i)), start, always);
    const auto is_needed = code_.binary(op::less, begin, end);
    const auto outside = code_.mark();
    const auto top = code_.mark();
    // Lanes that are done go on with entry 0, and keep their results.
    const auto j = code_.load(counter, zero);
    const auto is_running = code_.binary(op::less, j, end);
    const auto values =
        next(code_.select(is_running, j, integer(0, code_.type_of(j))), load_results());
    for (std::size_t i = 0; i < count; ++i)
        code_.store(results, integer(std::int64_t(i)), values[i], is_running);
    const auto after = plus(j, integer(stride, code_.type_of(j)));
    code_.store(counter, zero, after, is_running);
    code_.repeat(top, code_.binary(op::less, after, end));
    code_.guard(outside, is_needed);
    return load_results();
}

void task_writer::add_flat_stage(const flow_node& node, int items) {
    const auto from = source_of(node.uses.front().value);
    const auto to = in_scratch(node.results.front());
    const std::size_t variables = from.shape->variables;
    const auto offset = [&](const location& where, int first) {
        if (!where.at.counts_rows && where.at.component == variables * where.at.variable)
            return plus(times(item_, where.at.variable), times(integer(first), where.at.variable));
        const auto index = plus(item_, integer(first));
        const auto row = row_offset(where, digit(index, variables, 0));
        const auto variable = code_.convert(code_.type_of(row), digit(index, 1, variables));
        return plus(row, times(variable, where.at.variable));
    };
    for (int first = 0; first < from.shape->planes(); first += items) {
        const auto loaded = read(from, offset(from, first));
        write(to, offset(to, first), loaded);
    }
}

}  // namespace sumac::detail::passes
