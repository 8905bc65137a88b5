#include "codegen/function_text.hpp"

#include "core/arithmetic.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace sumac::detail::codegen {

using ir::op;
using ir::type;
using ir::value;

std::string_view c_name(type t) {
    constexpr std::array names{"bool", "int", "u32", "long", "u64", "float", "double"};
    return names.at(static_cast<std::size_t>(t));
}

std::string c_literal(type t, ir::word bits) {
    if (!is_real(t)) {
        const auto n = static_cast<std::int64_t>(bits);
        if (t == type::boolean || (t == type::i32 && n >= 0)) return fmt::format("{}", bits);
        if (t == type::i64 && n >= 0) return fmt::format("{}l", bits);
        if (t == type::u32) return fmt::format("{}u", bits);
        return n < 0 && n > -(std::int64_t{1} << 62) && is_signed(t)
                   ? fmt::format("(({}){}l)", c_name(t), n)
                   : fmt::format("(({}){}ul)", c_name(t), bits);
    }
    const double x = ir::real_of(bits);
    const std::string_view suffix = t == type::f32 ? "f" : "";
    if (!std::isfinite(x))
        return fmt::format("({0}.0{1} / 0.0{1})", std::isnan(x) ? 0 : x < 0 ? -1 : 1, suffix);
    auto digits = t == type::f32 ? fmt::format("{}", static_cast<float>(x)) : fmt::format("{}", x);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    return std::signbit(x) ? fmt::format("({}{})", digits, suffix) : digits.append(suffix);
}

std::size_t table_pool::add(const ir::constant_table& table) {
    std::string packed;
    const auto append = [&](auto entry) {
        packed.append(reinterpret_cast<const char*>(&entry), sizeof entry);
    };
    for (const auto bits : table.entries) {
        if (table.element == type::f32) {
            append(static_cast<float>(ir::real_of(bits)));
        } else {
            ir::bytes_of(table.element) == 8 ? append(bits)
                                             : append(static_cast<std::uint32_t>(bits));
        }
    }
    const auto [place, is_new] = places_.try_emplace(packed, bytes_.size());
    if (is_new) bytes_.append(packed).resize(round_up(bytes_.size(), 64));
    return place->second;
}

function_text::function_text(const ir::kernel& k, const ir::function& f, table_pool& tables,
                             std::size_t first_fault)
    : kernel_(k),
      f_(f),
      first_fault_(first_fault),
      is_inline_(f.code.size()),
      only_users_(f.code.size(), ir::none),
      escapes_(f.code.size()) {
    for (const auto& table : f.tables) table_starts_.push_back(tables.add(table));
    find_scopes();
}

void function_text::find_scopes() {
    const auto size = static_cast<value>(f_.code.size());
    std::vector<value> region(size, ir::none);
    std::vector<bool> is_open(size);
    std::vector<int> uses(size);
    std::map<value, value> outermost;
    value inside = ir::none;
    for (value v = 0; v < size; ++v) {
        const auto& one = f_.code[v];
        region[v] = inside;
        for (const value used : one.operands) {
            if (used == ir::none) continue;
            const bool sums =
                is_real(one.result) && (one.what == op::add || one.what == op::subtract);
            only_users_[used] = ++uses[used] == 1 && region[used] == inside ? v : ir::none;
            is_inline_[used] = only_users_[used] == v && sums && f_.code[used].what == op::multiply;
            for (value r = region[used]; r != ir::none && !is_open[r]; r = region[r])
                outermost[used] = r;
        }
        if (one.what == op::begin_guard || one.what == op::begin_loop) is_open[inside = v] = true;
        if (one.what == op::end_guard || one.what == op::end_loop) {
            is_open[inside] = false;
            inside = region[inside];
        }
    }
    for (const auto& [v, guard] : outermost) {
        escapes_[v] = true;
        escaping_[guard].push_back(v);
    }
}

std::set<std::size_t> function_text::own_buffers() const {
    std::set<std::size_t> own;
    for (const auto& one : f_.code) {
        if (is_at_own_element(one)) own.insert(one.immediate);
    }
    return own;
}

std::string function_text::name(value v) const {
    const auto& one = f_.code[v];
    if (one.what == op::constant) return c_literal(one.result, one.immediate);
    if (one.what == op::input)
        return one.parameter() == ir::item_parameter ? "item" : fmt::format("a{}", one.index());
    if (is_inline_[v])
        return fmt::format("({} * {})", operand(one.operands[0], v), operand(one.operands[1], v));
    return fmt::format("v{}", v);
}

std::string function_text::address(const std::string& base, value offset) const {
    const auto& sum = f_.code[offset];
    if (sum.what != op::add || f_.code[sum.operands[1]].what != op::constant || escapes_[offset])
        return fmt::format("{} + {}", base, name(offset));
    return fmt::format("{} + {} + {}", base, name(sum.operands[0]), name(sum.operands[1]));
}

std::string function_text::start_of(const ir::buffer& buffer, const std::string& element) const {
    return fmt::format("a{} + START((u64){}, {}ul, {}ul)", buffer.origin, element, buffer.run,
                       buffer.block);
}

std::string function_text::place_of(const ir::instruction& one) const {
    const value element = one.operands[one.what == op::read ? 1 : 3];
    return address(element == ir::none ? fmt::format("b{}", one.immediate)
                                       : start_of(kernel_.buffers[one.immediate], name(element)),
                   one.operands[0]);
}

std::string function_text::condition_of(const ir::instruction& one) const {
    const value mask = one.operands[2];
    return mask == ir::none || name(mask) == "1" ? "" : fmt::format("if ({}) ", name(mask));
}

std::string function_text::arithmetic(value v) {
    static const std::map<op, std::string_view> signs{
        {op::add, "+"},         {op::subtract, "-"},    {op::multiply, "*"}, {op::divide, "/"},
        {op::remainder, "%"},   {op::negate, "-"},      {op::bit_and, "&"},  {op::bit_or, "|"},
        {op::bit_xor, "^"},     {op::shift_left, "<<"}, {op::equal, "=="},   {op::less, "<"},
        {op::less_equal, "<="}, {op::shift_right, ">>"}};
    const auto& one = f_.code[v];
    const bool wraps =
        is_signed(one.result) &&
        (one.what <= op::multiply || one.what == op::negate || one.what == op::shift_left);
    // The unsigned type of a name such as "int" or "v_long".
    auto cast = type_name(v);
    if (wraps)
        cast.replace(cast.size() - c_name(one.result).size(), std::string::npos,
                     one.result == type::i32 ? "u32" : "u64");
    const auto side = [&](int i) {
        return (wraps ? "(" + cast + ")" : "") + operand(one.operands[i], v);
    };
    auto text = one.what == op::negate
                    ? "-" + side(0)
                    : fmt::format("{} {} {}", side(0), signs.at(one.what), side(1));
    return wraps ? fmt::format("({})({})", type_name(v), text) : text;
}

std::string function_text::expression(value v) {
    const auto& one = f_.code[v];
    const auto at = [&](int i) { return operand(one.operands[i], v); };
    switch (one.what) {
        case op::select:
            return fmt::format("{} ? {} : {}", name(one.operands[0]), at(1), at(2));
        case op::convert:
            return fmt::format("({}){}", c_name(one.result), at(0));
        case op::call:
            return call(v);
        case op::lookup:
            return fmt::format("{}[{}]", table(one), at(0));
        case op::load:
            return fmt::format("l{}[{}]", one.immediate, name(one.operands[0]));
        case op::read:
            return fmt::format("*({})", place_of(one));
        default:
            return arithmetic(v);
    }
}

std::string function_text::effect(value v) {
    const auto& one = f_.code[v];
    const auto at = [&](int i) { return name(one.operands[i]); };
    if (one.what == op::fault)
        return fmt::format("if ({}) faults[{}] = (u64){} ^ {}ul;", at(0),
                           first_fault_ + one.immediate, at(1), ir::fault_mark);
    if (one.what == op::accumulate) {
        return fmt::format("sums[{0}] = combined({1}, sums[{0}], {2});", one.immediate,
                           static_cast<int>(kernel_.accumulators[one.immediate].how), at(0));
    }
    const auto condition = condition_of(one);
    if (one.what == op::store)
        return fmt::format("{}l{}[{}] = {};", condition, one.immediate, at(0),
                           operand(one.operands[1], v));
    return fmt::format("{}*({}) = {};", condition, place_of(one), at(1));
}

std::string function_text::statements(std::span<const std::string> asides) {
    std::string text;
    std::size_t depth = 2;
    const auto line = [&](const std::string& statement) {
        text.append(4 * depth, ' ').append(statement) += '\n';
    };
    for (std::size_t i = 0; i < f_.locals.size(); ++i)
        line(fmt::format("{} l{}[{}];", local_type(i), i, f_.locals[i].size));
    std::size_t next_aside = 0;
    for (value v = 0; v < static_cast<value>(f_.code.size()); ++v) {
        const auto& one = f_.code[v];
        while (depth == 2 && next_aside * f_.code.size() < v * asides.size())
            line(asides[next_aside++]);
        if (one.what == op::constant || one.what == op::input || is_inline_[v]) continue;
        if (one.what == op::begin_guard || one.what == op::begin_loop) {
            for (const value later : escaping_[v])
                line(fmt::format("{} v{} = {{0}};", type_name(later), later));
            line(one.what == op::begin_loop ? loop_start(v)
                                            : fmt::format("if ({}) {{", anywhere(one.operands[0])));
            ++depth;
        } else if (one.what == op::end_guard || one.what == op::end_loop) {
            if (one.what == op::end_loop)
                line(fmt::format("if (!{}) break;", anywhere(one.operands[0])));
            --depth;
            line(one.what == op::end_loop ? loop_end() : "}");
        } else if (has_result(one.what)) {
            line(fmt::format("{}v{} = {};", escapes_[v] ? "" : "const " + type_name(v) + " ", v,
                             expression(v)));
        } else {
            line(effect(v));
        }
    }
    for (const auto& one : asides.subspan(next_aside)) line(one);
    return text;
}

}  // namespace sumac::detail::codegen
