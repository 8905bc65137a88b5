#include "ir/function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sumac::detail::ir {
namespace {

bool begins_region(op what) { return what == op::begin_guard || what == op::begin_loop; }
bool ends_region(op what) { return what == op::end_guard || what == op::end_loop; }

/// Which instructions the results and the effects depend on.
std::vector<bool> needed_in(const function& f) {
    const auto size = static_cast<value>(f.code.size());
    // An instruction needs the beginning of its region, and that needs the end.
    std::vector<value> frame(size, none);
    std::vector<std::vector<value>> stores(f.locals.size());
    std::vector<value> open{none};
    std::vector<value> work;
    std::vector<value> ends(size, none);
    for (value v = 0; v < size; ++v) {
        const auto& one = f.code[v];
        if (one.what != op::constant) frame[v] = open.back();
        if (begins_region(one.what)) open.push_back(v);
        if (ends_region(one.what)) {
            ends[open.back()] = v;
            open.pop_back();
        }
        if (one.what == op::store) stores[one.immediate].push_back(v);
        if ((one.what >= op::write && one.what <= op::fault) ||
            (one.what == op::store && f.locals[one.immediate].parameter >= 0))
            work.push_back(v);
    }
    for (const auto& list : f.results) work.insert(work.end(), list.begin(), list.end());
    std::vector<bool> needed(size);
    while (!work.empty()) {
        const value v = work.back();
        work.pop_back();
        if (v == none || needed[v]) continue;
        needed[v] = true;
        const auto& one = f.code[v];
        work.insert(work.end(), one.operands.begin(), one.operands.end());
        work.insert(work.end(), {frame[v], ends[v]});
        if (one.what != op::load) continue;
        auto& writers = stores[one.immediate];
        work.insert(work.end(), writers.begin(), writers.end());
        writers.clear();
    }
    return needed;
}

/// Copies entry `index` of `from` when it is first asked for, and gives its new place.
template <typename T>
word kept(word index, const std::vector<T>& from, std::vector<T>& to, std::vector<int>& places) {
    places.resize(from.size(), -1);
    if (places[index] < 0) {
        places[index] = static_cast<int>(to.size());
        to.push_back(from[index]);
    }
    return places[index];
}

std::string immediate_text(const function& f, const instruction& one) {
    switch (one.what) {
        case op::constant:
            if (is_real(one.result)) return fmt::format(" {}", real_of(one.immediate));
            return is_signed(one.result) ? fmt::format(" {}", std::int64_t(one.immediate))
                                         : fmt::format(" {}", one.immediate);
        case op::input:
            return fmt::format(" {}[{}]", one.parameter(), one.index());
        case op::call:
            return fmt::format(" {}", math_functions()[one.immediate].name);
        case op::lookup:
            return fmt::format(" table{}", one.immediate);
        case op::load:
        case op::store:
            if (const int parameter = f.locals[one.immediate].parameter; parameter >= 0)
                return fmt::format(" parameter{}", parameter);
            return fmt::format(" local{}", one.immediate);
        case op::fault:
            return fmt::format(" \"{}\"", f.faults[one.immediate]);
        default:
            return "";
    }
}

}  // namespace

std::string_view name_of(type t) {
    constexpr std::array names{"bool", "i32", "u32", "i64", "u64", "f32", "f64"};
    return names.at(static_cast<std::size_t>(t));
}

std::string_view name_of(op what) {
    constexpr std::array names{"constant",   "input",      "add",         "subtract",  "multiply",
                               "divide",     "remainder",  "negate",      "and",       "or",
                               "xor",        "shift_left", "shift_right", "equal",     "less",
                               "less_equal", "select",     "convert",     "call",      "lookup",
                               "load",       "read",       "store",       "write",     "prefetch",
                               "accumulate", "fault",      "begin_guard", "end_guard", "begin_loop",
                               "end_loop"};
    return names.at(static_cast<std::size_t>(what));
}

function pruned(const function& whole) {
    const auto needed = needed_in(whole);
    function f;
    std::vector<value> places(whole.code.size(), none);
    std::vector<int> locals;
    std::vector<int> tables;
    std::vector<int> faults;
    // Constants go first, so that no guard skips them.
    for (const bool constants : {true, false}) {
        for (std::size_t v = 0; v < whole.code.size(); ++v) {
            auto one = whole.code[v];
            if (!needed[v] || (one.what == op::constant) != constants) continue;
            for (auto& operand : one.operands) operand = operand == none ? none : places[operand];
            if (one.what == op::load || one.what == op::store)
                one.immediate = kept(one.immediate, whole.locals, f.locals, locals);
            if (one.what == op::lookup)
                one.immediate = kept(one.immediate, whole.tables, f.tables, tables);
            if (one.what == op::fault)
                one.immediate = kept(one.immediate, whole.faults, f.faults, faults);
            places[v] = static_cast<value>(f.code.size());
            f.code.push_back(one);
        }
    }
    f.results = whole.results;
    for (auto& list : f.results) {
        for (auto& v : list) v = v == none ? none : places[v];
    }
    return f;
}

std::string to_text(const function& f) {
    std::string text;
    std::size_t depth = 1;
    for (std::size_t v = 0; v < f.code.size(); ++v) {
        const auto& one = f.code[v];
        if (ends_region(one.what)) --depth;
        text.append(4 * depth, ' ');
        if (has_result(one.what)) text += fmt::format("%{} = {} ", v, name_of(one.result));
        text += fmt::format("{}{}", name_of(one.what), immediate_text(f, one));
        for (const value operand : one.operands) {
            if (operand != none) text += fmt::format(" %{}", operand);
        }
        text += '\n';
        if (begins_region(one.what)) ++depth;
    }
    for (std::size_t parameter = 0; parameter < f.results.size(); ++parameter) {
        if (f.results[parameter].empty()) continue;
        text +=
            fmt::format("    result {} = %{}\n", parameter, fmt::join(f.results[parameter], " %"));
    }
    return text;
}

}  // namespace sumac::detail::ir
