#include "codegen/lane_text.hpp"

#include "core/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sumac::detail::codegen {

using ir::op;
using ir::type;
using ir::value;

/// In instructions.
constexpr int max_unrolled_lane_loop = 80;

lane_text::lane_text(const ir::kernel& k, const ir::function& f, table_pool& tables,
                     std::size_t first_fault, int lanes, const std::set<std::size_t>& streamed)
    : function_text(k, f, tables, first_fault),
      lanes_(lanes),
      streamed_(streamed),
      is_vector_(f.code.size()),
      is_vector_local_(f.locals.size()) {
    find_vectors();
}

void lane_text::find_vectors() {
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        for (std::size_t v = 0; v < f_.code.size(); ++v) {
            const auto& one = f_.code[v];
            const bool is_local = one.what == op::load || one.what == op::store;
            is_vector_[v] = std::any_of(one.operands.begin(), one.operands.end(),
                                        [this](value x) { return is_vector(x); }) ||
                            (is_local && is_vector_local_[one.immediate]) ||
                            (one.what == op::read &&
                             kernel_.buffers[one.immediate].what != ir::buffer::kind::uniform);
            if (one.what == op::store && is_vector_[v] && !is_vector_local_[one.immediate])
                has_changed = is_vector_local_[one.immediate] = true;
        }
    }
}

lane_text::togetherness lane_text::togetherness_of(const ir::buffer& buffer) const {
    if (buffer.run == buffer.block || buffer.run % lanes_ == 0) return togetherness::always;
    return buffer.run > 2 * lanes_ ? togetherness::sometimes : togetherness::never;
}

std::string lane_text::own_pointer(std::size_t index) const {
    const auto& buffer = kernel_.buffers[index];
    const auto head = fmt::format("{}* const b{} = ", c_name(buffer.element), index);
    if (buffer.what == ir::buffer::kind::uniform) return fmt::format("{}a{};", head, buffer.origin);
    if (buffer.what == ir::buffer::kind::scratch)
        return fmt::format("{}({}*)(scratch + {}) + (start - tile);", head, c_name(buffer.element),
                           buffer.origin);
    return fmt::format("{}{}; const v_u64 at{} = START(live.elements, {}ul, {}ul);", head,
                       start_of(buffer, "start"), index, buffer.run, buffer.block);
}

std::string lane_text::type_name(value v) const {
    return (is_vector(v) ? "v_" : "") + function_text::type_name(v);
}

std::string lane_text::local_type(std::size_t local) const {
    return (is_vector_local_[local] ? "v_" : "") + function_text::local_type(local);
}

std::string lane_text::as_vector(value v) const {
    return is_vector(v) ? name(v) : fmt::format("all_{}({})", c_name(f_.code[v].result), name(v));
}

std::string lane_text::in_lane(value v) const { return name(v) + (is_vector(v) ? "[lane]" : ""); }

std::string lane_text::operand(value v, value user) const {
    return is_vector(user) ? as_vector(v) : name(v);
}

// Lanes outside the range hold anything, and must not keep a loop going.
std::string lane_text::anywhere(value mask) const {
    return is_vector(mask) ? fmt::format("anywhere({} & live.mask)", name(mask)) : name(mask);
}

std::string lane_text::table(const ir::instruction& one) {
    return fmt::format("((const {}*)(tables + {}))",
                       one.result == type::boolean ? "int" : c_name(one.result),
                       table_starts_[one.immediate]);
}

std::string lane_text::call(value v) const {
    const auto& one = f_.code[v];
    const auto& called = ir::math_functions()[one.immediate];
    const auto* suffix = one.result == type::f32 ? "f" : "";
    const bool inverts = called.name == "rsqrt";
    if (is_vector(v) && one.result == kernel_.real) {
        if (inverts || called.name == "sqrt")
            return fmt::format("{}root_real({})", inverts ? "1 / " : "", name(one.operands[0]));
        if (called.name == "fabs")
            return fmt::format("(v_real)((v_bool){} & ~(v_bool)-(v_real){{0}})",
                               name(one.operands[0]));
    }
    std::string arguments;
    for (int i = 0; i < called.arity; ++i)
        arguments += (i > 0 ? ", " : "") + in_lane(one.operands[i]);
    auto text = fmt::format("{}__builtin_{}{}({})", inverts ? "1 / " : "",
                            inverts ? "sqrt" : called.name, suffix, arguments);
    return is_vector(v) ? fmt::format("BY_LANE({}, {})", type_name(v), text) : text;
}

std::string lane_text::scattered_place(const ir::instruction& one, value element) const {
    const auto& buffer = kernel_.buffers[one.immediate];
    auto base = fmt::format("a{}", buffer.origin);
    auto places = element == ir::none ? fmt::format("at{}", one.immediate)
                                      : fmt::format("START(CONVERT({}, v_u64), {}ul, {}ul)",
                                                    as_vector(element), buffer.run, buffer.block);
    if (buffer.what == ir::buffer::kind::scratch) {
        base = fmt::format("b{}", one.immediate);
        places = "live.elements - start";
    }
    if (buffer.what == ir::buffer::kind::uniform) places = "(v_u64){0}";
    // What all lanes share goes to the pointer, so that the places serve several accesses.
    value offset = one.operands[0];
    while (is_vector(offset) && f_.code[offset].what == op::add &&
           !is_vector(f_.code[offset].operands[1])) {
        base += " + " + name(f_.code[offset].operands[1]);
        offset = f_.code[offset].operands[0];
    }
    if (!is_vector(offset)) return fmt::format("{}, {}", address(base, offset), places);
    return fmt::format("{}, {} + (v_u64)CONVERT({}, v_long)", base, places, name(offset));
}

// The hardware cannot follow so many streams, so each access asks for its like in a later tile.
// It asks for the last lane: where vectors straddle lines, the first one's is here already.
std::string lane_text::prefetch(const ir::instruction& one) const {
    const auto& buffer = kernel_.buffers[one.immediate];
    if (kernel_.settings.ahead == 0 || streamed_.contains(one.immediate)) return "(void)0";
    const std::size_t elements = std::size_t(kernel_.settings.ahead) * kernel_.settings.elements;
    const auto later =
        elements % buffer.run == 0
            ? fmt::format("b{} + {}l", one.immediate, elements / buffer.run * buffer.block)
            : start_of(buffer, fmt::format("start + {}", elements));
    return fmt::format("__builtin_prefetch({} + LANES - 1, 0, 2)", address(later, one.operands[0]));
}

std::string lane_text::read(value v) const {
    const auto& one = f_.code[v];
    const auto& buffer = kernel_.buffers[one.immediate];
    const auto t = c_name(one.result);
    auto apart = fmt::format("gather_{}({})", t, scattered_place(one, one.operands[1]));
    if (one.operands[1] != ir::none || is_vector(one.operands[0])) return apart;
    const auto place = address(fmt::format("b{}", one.immediate), one.operands[0]);
    if (buffer.what == ir::buffer::kind::scratch) return fmt::format("*(m_{}*)({})", t, place);
    if (buffer.is_padded && buffer.run % lanes_ == 0)
        return fmt::format("({}, *(m_{}*)({}))", prefetch(one), t, place);
    auto together =
        fmt::format("({}, load_{}({}, &live))", prefetch(one),
                    one.result == kernel_.real ? "real" : fmt::format("lanes_{}", t), place);
    switch (togetherness_of(buffer)) {
        case togetherness::always:
            return together;
        case togetherness::never:
            return apart;
        default:
            return fmt::format("start % {0} + LANES <= {0} ? {1} : {2}", buffer.run, together,
                               apart);
    }
}

std::string lane_text::write(value v) const {
    const auto& one = f_.code[v];
    const auto& buffer = kernel_.buffers[one.immediate];
    const auto t = c_name(one.result);
    const auto stored = as_vector(one.operands[1]);
    const auto mask = one.operands[2] == ir::none ? "" : " & " + as_vector(one.operands[2]);
    auto apart = fmt::format("scatter_{}({}, {}, live.mask{});", t,
                             scattered_place(one, one.operands[3]), stored, mask);
    if (one.operands[3] != ir::none || is_vector(one.operands[0]) || !mask.empty()) return apart;
    const auto place = address(fmt::format("b{}", one.immediate), one.operands[0]);
    if (buffer.what == ir::buffer::kind::scratch)
        return fmt::format("*(m_{}*)({}) = {};", t, place, stored);
    auto together = fmt::format("{}, store_{}({}, {}, &live);", prefetch(one),
                                one.result == kernel_.real ? "real" : fmt::format("lanes_{}", t),
                                place, stored);
    switch (togetherness_of(buffer)) {
        case togetherness::always:
            return together;
        case togetherness::never:
            return apart;
        default:
            return fmt::format("if (start % {0} + LANES <= {0}) {1} else {2}", buffer.run, together,
                               apart);
    }
}

// A loop that only walks through lists in memory gains nothing from vectors, and would run as long
// as the longest list. So each lane runs it alone, on scalars that hide the vectors' names.
std::string lane_text::loop_start(value v) {
    std::set<value> given;
    std::set<std::size_t> locals;
    bool reads = false;
    auto end = v + 1;
    for (; f_.code[end].what != op::end_loop; ++end) {
        const auto& one = f_.code[end];
        const bool is_local = one.what == op::load || one.what == op::store;
        const bool is_remote =
            one.what == op::prefetch || (one.what == op::read && one.operands[1] != ir::none);
        if (!is_pure(one.what) && !is_local && !is_remote && one.what != op::begin_guard &&
            one.what != op::end_guard)
            return function_text::loop_start(v);
        reads |= is_remote;
        if (is_local && is_vector_local_[one.immediate]) locals.insert(one.immediate);
        for (const value used : one.operands) {
            if (used < v && is_vector(used)) given.insert(used);
        }
    }
    if (!reads || !is_vector(f_.code[end].operands[0])) return function_text::loop_start(v);
    std::string outside, inside, after;
    for (const value used : given) {
        const auto t = c_name(f_.code[used].result);
        outside += fmt::format("const {} lane{} = v{}[lane]; ", t, used, used);
        inside += fmt::format("const {} v{} = lane{}; ", t, used, used);
    }
    for (const auto local : locals) {
        const auto each = fmt::format("for (int i = 0; i < {}; ++i)", f_.locals[local].size);
        outside += fmt::format("{}* const lanes{} = l{}; ", local_type(local), local, local);
        inside += fmt::format("{0} l{1}[{2}]; {3} l{1}[i] = lanes{1}[i][lane]; ",
                              function_text::local_type(local), local, f_.locals[local].size, each);
        after += fmt::format(" {0} lanes{1}[i][lane] = l{1}[i];", each, local);
    }
    lane_loop_end_ = "}" + after + " }}";
    return fmt::format("_Pragma(\"GCC unroll {}\") EACH_LANE {{ {}{{ {}for (;;) {{",
                       end - v <= max_unrolled_lane_loop ? lanes_ : 1, outside, inside);
}

std::string lane_text::loop_end() { return std::exchange(lane_loop_end_, {}).value_or("}"); }

std::string lane_text::expression(value v) {
    if (!is_vector(v)) return function_text::expression(v);
    const auto& one = f_.code[v];
    const auto at = [&](int i) { return as_vector(one.operands[i]); };
    const auto* sign = one.result == type::boolean ? "-" : "";
    switch (one.what) {
        case op::equal:
        case op::less:
        case op::less_equal:
            return fmt::format("CONVERT({}, v_bool)", function_text::expression(v));
        case op::convert:
            return fmt::format("CONVERT({}, {})", at(0), type_name(v));
        case op::read:
            return read(v);
        case op::lookup:
            return fmt::format("BY_LANE({}, {}{}[{}])", type_name(v), sign, table(one),
                               in_lane(one.operands[0]));
        case op::select:
            if (!is_vector(one.operands[0])) break;
            if (one.result == type::boolean)
                return fmt::format("({0} & {1}) | (~{0} & {2})", at(0), at(1), at(2));
            return fmt::format("select_{}({}, {}, {})", c_name(one.result), at(0), at(1), at(2));
        case op::load:
            if (!is_vector(one.operands[0])) break;
            return fmt::format("BY_LANE({}, {}l{}[{}]{})", type_name(v),
                               is_vector_local_[one.immediate] ? "" : sign, one.immediate,
                               in_lane(one.operands[0]),
                               is_vector_local_[one.immediate] ? "[lane]" : "");
        default:
            break;
    }
    return function_text::expression(v);
}

std::string lane_text::effect(value v) {
    const auto& one = f_.code[v];
    const auto at = [&](int i) { return as_vector(one.operands[i]); };
    if (one.what == op::write) return write(v);
    if (one.what == op::prefetch) return fmt::format("__builtin_prefetch({});", place_of(one));
    if (one.what == op::accumulate) {
        return fmt::format("sums[{0}] = combined({1}, sums[{0}], {2}, live.mask);", one.immediate,
                           static_cast<int>(kernel_.accumulators[one.immediate].how), at(0));
    }
    if (!is_vector(v)) return function_text::effect(v);
    if (one.what == op::fault) {
        return fmt::format(
            "if (__builtin_expect(anywhere({0} & live.mask), 0)) EACH_LANE if (({0} & "
            "live.mask)[lane]) faults[{1}] = (u64){2} ^ {3}ul;",
            at(0), first_fault_ + one.immediate, in_lane(one.operands[1]), ir::fault_mark);
    }
    if (is_vector(one.operands[0])) {
        return fmt::format("EACH_LANE if ({}) l{}[{}][lane] = {}[lane];", in_lane(one.operands[2]),
                           one.immediate, in_lane(one.operands[0]), at(1));
    }
    if (!is_vector(one.operands[2])) return function_text::effect(v);
    const auto cell = fmt::format("l{}[{}]", one.immediate, name(one.operands[0]));
    if (one.result == type::boolean)
        return fmt::format("{0} = ({1} & {2}) | (~{1} & {0});", cell, at(2), at(1));
    return fmt::format("{0} = select_{1}({2}, {3}, {0});", cell, c_name(one.result), at(2), at(1));
}

}  // namespace sumac::detail::codegen
