#pragma once

#include "ir/function.hpp"

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

namespace sumac::detail::ir {

/// Appends to a function. It folds constants and shares equal instructions, and changes no result
/// by doing so. Its arithmetic takes any operands, and adds what makes them safe.
class builder {
public:
    value constant(type t, word bits);
    /// `n`, converted to `t`.
    value integer(type t, std::int64_t n);
    value real(type t, double x);
    value truth(bool holds) { return constant(type::boolean, holds ? 1 : 0); }
    value input(type t, int parameter, int index);

    /// For operands of one type. An integer over 0 gives 0, and a shift counts modulo the width.
    value binary(op what, value a, value b);
    value negate(value a);
    value both(value a, value b) { return binary(op::bit_and, a, b); }
    value either(value a, value b) { return binary(op::bit_or, a, b); }
    value opposite(value a) { return binary(op::bit_xor, a, truth(true)); }
    value select(value condition, value a, value b);
    /// A real becomes the nearest integer toward 0 that `t` has, and NaN becomes 0.
    value convert(type t, value a);
    value call(std::string_view name, value a, value b = none, value c = none);
    /// The smaller or larger one; of a number and NaN the number; of equal ones the first.
    value minimum(value a, value b);
    value maximum(value a, value b);

    /// Equal tables have one number.
    int add_table(constant_table table);
    value lookup(int table, value index);
    int add_local(type t, std::size_t size, int parameter = -1);
    value load(int local, value index);
    void store(int local, value index, value stored, value mask);
    void fault(value mask, value number, const std::string& message);

    /// The least and the greatest value of an integer.
    using range = std::pair<std::int64_t, std::int64_t>;
    /// Promises that an `i32` stays in a range, which may decide later comparisons.
    void assume(value v, range within) { ranges_[v] = within; }

    /// Marks a place for `guard` or `rewind`.
    value mark();
    /// Lets what came after the mark be skipped where the mask does not hold.
    void guard(value marked, value mask);
    /// Makes a loop of what came after the mark.
    void repeat(value marked, value mask);
    /// Forgets the mark and what came after it.
    void rewind(value marked);
    int cost_since(value marked) const;

    /// Appends any instruction whose operands are safe already.
    value add(const instruction& one);

    /// Appends a function, given each of its inputs by parameter and index, and gives its results.
    /// `access` replaces each load and store of a local that stands for a parameter.
    std::vector<std::vector<value>> append(
        const function& f, const std::function<value(int, int)>& input,
        const std::function<value(int parameter, const instruction&)>& access = {});

    type type_of(value v) const { return f_.code[v].result; }
    const instruction& operator[](value v) const { return f_.code[v]; }
    std::optional<word> known(value v) const;
    bool is(value v, bool holds) const { return known(v) == word(holds ? 1 : 0); }
    value size() const { return static_cast<value>(f_.code.size()); }

    function finish(std::vector<std::vector<value>> results) &&;

private:
    struct hash {
        std::size_t operator()(const instruction& one) const;
    };

    value simplified(const instruction& one);
    value simplified_logic(const instruction& one);
    value decided(const instruction& comparison);
    std::optional<range> range_of(value v, int depth = 0) const;
    value quotient(op what, value a, value b);
    value saturated(type t, value a);
    void forget_since(value marked, bool constants_too);

    function f_;
    std::unordered_map<instruction, value, hash> shared_;
    std::map<value, range> ranges_;
};

}  // namespace sumac::detail::ir
