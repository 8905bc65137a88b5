#include "ir/builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace sumac::detail::ir {

std::size_t builder::hash::operator()(const instruction& one) const {
    word mixed = one.immediate ^ (one.immediate >> 32) ^ (word(one.what) << 8) ^ word(one.result);
    for (const value v : one.operands) mixed = mixed * 0x9e3779b97f4a7c15 + word(v);
    return mixed;
}

std::optional<word> builder::known(value v) const {
    if (v == none || f_.code[v].what != op::constant) return std::nullopt;
    return f_.code[v].immediate;
}

value builder::add(const instruction& one) {
    if (is_pure(one.what)) {
        if (const value same = simplified(one); same != none) return same;
        const auto [place, is_new] = shared_.try_emplace(one, size());
        if (!is_new) return place->second;
    }
    f_.code.push_back(one);
    return size() - 1;
}

value builder::simplified(const instruction& one) {
    if (one.what == op::constant || one.what == op::input) return none;
    const value a = one.operands[0], b = one.operands[1], c = one.operands[2];
    if (one.what == op::lookup) {
        const auto& entries = f_.tables[one.immediate].entries;
        return known(a) ? constant(one.result, entries.at(*known(a))) : none;
    }
    if (known(a) && (b == none || known(b)) && (c == none || known(c))) {
        return constant(one.result, evaluate(one, type_of(a), *known(a), known(b).value_or(0),
                                             known(c).value_or(0)));
    }
    const bool real = is_real(one.result);
    const word unit = real ? word_of(1) : 1;
    switch (one.what) {
        case op::select:
            if (known(a)) return is(a, true) ? b : c;
            return b == c ? b : none;
        case op::add:
            // Only -0 leaves every real as it is.
            if (known(a) == (real ? word_of(-0.0) : 0)) return b;
            return known(b) == (real ? word_of(-0.0) : 0) ? a : none;
        case op::subtract:
            return known(b) == 0 ? a : none;
        case op::multiply:
            if (!real && (known(a) == 0 || known(b) == 0)) return integer(one.result, 0);
            if (known(a) == unit) return b;
            return known(b) == unit ? a : none;
        case op::divide:
            return known(b) == unit ? a : none;
        case op::negate:
            return f_.code[a].what == op::negate ? f_.code[a].operands[0] : none;
        case op::less:
        case op::less_equal:
            return ranges_.empty() ? none : decided(one);
        default:
            return one.result == type::boolean ? simplified_logic(one) : none;
    }
}

// Only ranges that both the value's type and `i32` hold, so that nothing in them wraps around.
std::optional<builder::range> builder::range_of(value v, int depth) const {
    constexpr int max_depth = 8;
    const auto& one = f_.code[v];
    if (is_real(one.result) || one.result == type::boolean || depth > max_depth)
        return std::nullopt;
    std::optional<range> found;
    if (const auto assumed = ranges_.find(v); assumed != ranges_.end()) {
        found = assumed->second;
    } else if (one.what == op::constant) {
        found = {std::int64_t(one.immediate), std::int64_t(one.immediate)};
    } else if (one.what == op::convert) {
        found = range_of(one.operands[0], depth + 1);
    } else if (one.what >= op::add && one.what <= op::multiply) {
        const auto a = range_of(one.operands[0], depth + 1);
        const auto b = a ? range_of(one.operands[1], depth + 1) : a;
        if (!a || !b) return std::nullopt;
        if (one.what == op::add) found = {a->first + b->first, a->second + b->second};
        if (one.what == op::subtract) found = {a->first - b->second, a->second - b->first};
        if (one.what == op::multiply) {
            found = std::minmax({a->first * b->first, a->first * b->second, a->second * b->first,
                                 a->second * b->second});
        }
    }
    using limits = std::numeric_limits<std::int32_t>;
    const bool fits = found && found->first >= (is_signed(one.result) ? limits::min() : 0) &&
                      found->second <= limits::max();
    return fits ? found : std::nullopt;
}

value builder::decided(const instruction& comparison) {
    const auto a = range_of(comparison.operands[0]), b = range_of(comparison.operands[1]);
    if (!a || !b) return none;
    const int slack = comparison.what == op::less_equal ? 1 : 0;
    if (a->second < b->first + slack) return truth(true);
    return a->first >= b->second + slack ? truth(false) : none;
}

value builder::simplified_logic(const instruction& one) {
    value a = one.operands[0], b = one.operands[1];
    if (one.what < op::bit_and || one.what > op::bit_xor) return none;
    if (known(a)) std::swap(a, b);
    const auto negates = [this](value x, value y) {
        return f_.code[x].what == op::bit_xor && is(f_.code[x].operands[1], true) &&
               (y == none || f_.code[x].operands[0] == y);
    };
    if (one.what == op::bit_xor) {
        if (is(b, true) && negates(a, none)) return f_.code[a].operands[0];
        return is(b, false) ? a : none;
    }
    const bool neutral = one.what == op::bit_and;
    if (a == b || is(b, neutral)) return a;
    return is(b, !neutral) || negates(a, b) || negates(b, a) ? truth(!neutral) : none;
}

value builder::constant(type t, word bits) {
    return add({.what = op::constant, .result = t, .immediate = bits});
}

value builder::integer(type t, std::int64_t n) {
    return constant(t, evaluate({op::convert, t}, type::i64, static_cast<word>(n), 0, 0));
}

value builder::real(type t, double x) {
    return constant(t, evaluate({op::convert, t}, type::f64, word_of(x), 0, 0));
}

value builder::input(type t, int parameter, int index) {
    return add({.what = op::input, .result = t, .immediate = word(parameter) << 32 | word(index)});
}

value builder::quotient(op what, value a, value b) {
    const type t = type_of(a);
    const value zero = integer(t, 0);
    const value by_zero = binary(op::equal, b, zero);
    // The lowest integer over -1 traps on x86.
    const value by_minus_one = is_signed(t) ? binary(op::equal, b, integer(t, -1)) : truth(false);
    const value special = either(by_zero, by_minus_one);
    const value plain = add({what, t, {a, select(special, integer(t, 1), b)}});
    if (what == op::remainder) return plain;
    return select(by_zero, zero, select(by_minus_one, negate(a), plain));
}

value builder::binary(op what, value a, value b) {
    const type t = type_of(a);
    if ((what == op::divide || what == op::remainder) && !is_real(t)) return quotient(what, a, b);
    if (what == op::shift_left || what == op::shift_right)
        b = binary(op::bit_and, b, integer(t, 8 * bytes_of(t) - 1));
    const bool compares = what == op::equal || what == op::less || what == op::less_equal;
    return add({what, compares ? type::boolean : t, {a, b}});
}

value builder::negate(value a) { return add({op::negate, type_of(a), {a}}); }

value builder::select(value condition, value a, value b) {
    if (type_of(a) == type::boolean && a != b)
        return either(both(condition, a), both(opposite(condition), b));
    return add({op::select, type_of(a), {condition, a, b}});
}

value builder::saturated(type t, value a) {
    const type from = type_of(a);
    const int bits = 8 * bytes_of(t) - (is_signed(t) ? 1 : 0);
    const value lowest = real(from, is_signed(t) ? -std::ldexp(1, bits) : 0);
    const value too_high = binary(op::less_equal, real(from, std::ldexp(1, bits)), a);
    const value fits = both(binary(op::less_equal, lowest, a), opposite(too_high));
    const value low = select(binary(op::less, a, lowest), lowest, real(from, 0));
    const value plain = add({op::convert, t, {select(fits, a, low)}});
    return select(too_high, constant(t, ~word(0) >> (64 - bits)), plain);
}

value builder::convert(type t, value a) {
    const type from = type_of(a);
    if (from == t) return a;
    const auto source = f_.code[a];
    if (t == type::boolean) {
        if (source.what == op::select && known(source.operands[1]) && known(source.operands[2])) {
            return select(source.operands[0], convert(t, source.operands[1]),
                          convert(t, source.operands[2]));
        }
        return opposite(binary(op::equal, a, integer(from, 0)));
    }
    if (from == type::boolean) return select(a, integer(t, 1), integer(t, 0));
    if (is_real(from) && !is_real(t)) return saturated(t, a);
    if (t == type::f32 && from == type::f64) {
        // One operation on floats, taken in double and rounded, is the float's own.
        const auto narrow = [this](value v) {
            if (known(v)) return known(real(type::f32, real_of(*known(v)))) == known(v);
            return f_.code[v].what == op::convert && type_of(f_.code[v].operands[0]) == type::f32;
        };
        const value x = source.operands[0], y = source.operands[1];
        if (source.what == op::convert && narrow(a)) return x;
        if (source.what >= op::add && source.what <= op::divide && narrow(x) && narrow(y)) {
            const value first = convert(t, x);
            return binary(source.what, first, convert(t, y));
        }
    }
    return add({op::convert, t, {a}});
}

value builder::call(std::string_view name, value a, value b, value c) {
    if (name == "pow" && known(b) == word_of(2)) return binary(op::multiply, a, a);
    if (name == "pow" && known(b) == word_of(1)) return a;
    return add({op::call, type_of(a), {a, b, c}, word(find_math_function(name))});
}

value builder::minimum(value a, value b) {
    const value is_nan = is_real(type_of(a)) ? opposite(binary(op::equal, a, a)) : truth(false);
    return select(either(binary(op::less, b, a), is_nan), b, a);
}

value builder::maximum(value a, value b) {
    const value is_nan = is_real(type_of(a)) ? opposite(binary(op::equal, a, a)) : truth(false);
    return select(either(binary(op::less, a, b), is_nan), b, a);
}

int builder::add_table(constant_table table) {
    const auto same = std::find_if(f_.tables.begin(), f_.tables.end(), [&](const auto& one) {
        return one.element == table.element && one.entries == table.entries;
    });
    if (same != f_.tables.end()) return static_cast<int>(same - f_.tables.begin());
    f_.tables.push_back(std::move(table));
    return static_cast<int>(f_.tables.size()) - 1;
}

value builder::lookup(int table, value index) {
    return add({op::lookup, f_.tables[table].element, {index}, word(table)});
}

int builder::add_local(type t, std::size_t size, int parameter) {
    f_.locals.push_back({t, size, parameter});
    return static_cast<int>(f_.locals.size()) - 1;
}

value builder::load(int local, value index) {
    return add({op::load, f_.locals[local].element, {index}, word(local)});
}

void builder::store(int local, value index, value stored, value mask) {
    if (!is(mask, false)) add({op::store, type_of(stored), {index, stored, mask}, word(local)});
}

void builder::fault(value mask, value number, const std::string& message) {
    if (is(mask, false)) return;
    const word place = std::find(f_.faults.begin(), f_.faults.end(), message) - f_.faults.begin();
    if (place == f_.faults.size()) f_.faults.push_back(message);
    add({op::fault, type::boolean, {mask, convert(type::i64, number)}, place});
}

value builder::mark() {
    f_.code.push_back({op::constant});
    return size() - 1;
}

void builder::forget_since(value marked, bool constants_too) {
    for (value v = marked + 1; v < size(); ++v) {
        const auto found = shared_.find(f_.code[v]);
        if (found == shared_.end() || found->second != v) continue;
        if (constants_too || f_.code[v].what != op::constant) shared_.erase(found);
    }
}

void builder::guard(value marked, value mask) {
    if (is(mask, true)) return;
    forget_since(marked, false);
    f_.code[marked] = {op::begin_guard, type::boolean, {mask}};
    add({op::end_guard});
}

void builder::repeat(value marked, value mask) {
    forget_since(marked, false);
    f_.code[marked] = {op::begin_loop};
    add({op::end_loop, type::boolean, {mask}});
}

void builder::rewind(value marked) {
    forget_since(marked, true);
    ranges_.erase(ranges_.lower_bound(marked), ranges_.end());
    f_.code.resize(marked);
}

int builder::cost_since(value marked) const {
    int cost = 0;
    for (value v = marked; v < size(); ++v) cost += cost_of(f_.code[v]);
    return cost;
}

std::vector<std::vector<value>> builder::append(
    const function& f, const std::function<value(int, int)>& input,
    const std::function<value(int, const instruction&)>& access) {
    std::vector<value> places(f.code.size(), none);
    const auto first_local = f_.locals.size();
    f_.locals.insert(f_.locals.end(), f.locals.begin(), f.locals.end());
    std::vector<int> tables;
    for (const auto& table : f.tables) tables.push_back(add_table(table));
    std::vector<std::pair<value, value>> open;
    for (std::size_t v = 0; v < f.code.size(); ++v) {
        auto one = f.code[v];
        for (auto& operand : one.operands) operand = operand == none ? none : places[operand];
        const value first = one.operands[0];
        switch (one.what) {
            case op::input:
                places[v] = input(one.parameter(), one.index());
                break;
            case op::lookup:
                places[v] = lookup(tables[one.immediate], first);
                break;
            case op::fault:
                fault(first, one.operands[1], f.faults[one.immediate]);
                break;
            case op::begin_guard:
            case op::begin_loop:
                open.emplace_back(mark(), first);
                break;
            case op::end_guard:
                guard(open.back().first, open.back().second);
                open.pop_back();
                break;
            case op::end_loop:
                repeat(open.back().first, first);
                open.pop_back();
                break;
            case op::load:
            case op::store:
                if (const int parameter = f.locals[one.immediate].parameter; parameter >= 0) {
                    places[v] = access(parameter, one);
                    break;
                }
                one.immediate += first_local;
                [[fallthrough]];
            default:
                places[v] = add(one);
        }
    }
    auto results = f.results;
    for (auto& list : results) {
        for (auto& v : list) v = places[v];
    }
    return results;
}

function builder::finish(std::vector<std::vector<value>> results) && {
    f_.results = std::move(results);
    return pruned(f_);
}

}  // namespace sumac::detail::ir
