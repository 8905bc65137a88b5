#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What runs at one point: a list of scalar instructions in SSA form. Branches are masks and
// selections, so the same list serves a GPU's thread and the lanes of a CPU's vector, and every
// instruction is defined for all operands.
namespace sumac::detail::ir {

enum class type : std::uint8_t { boolean, i32, u32, i64, u64, f32, f64 };

constexpr bool is_real(type t) { return t == type::f32 || t == type::f64; }
constexpr bool is_signed(type t) { return t == type::i32 || t == type::i64; }
constexpr int bytes_of(type t) {
    return t == type::i64 || t == type::u64 || t == type::f64 ? 8 : t == type::boolean ? 1 : 4;
}
std::string_view name_of(type t);

/// A number of any type: an integer extended to 64 bits, or the bits of a double.
using word = std::uint64_t;

inline double real_of(word bits) { return std::bit_cast<double>(bits); }
inline word word_of(double real) { return std::bit_cast<word>(real); }

/// The place of an instruction in its function.
using value = std::int32_t;
inline constexpr value none = -1;

enum class op : std::uint8_t {
    constant,  ///< the immediate
    input,     ///< value `index()` of `parameter()`
    add,       ///< Integers wrap around.
    subtract,
    multiply,
    divide,  ///< An integer divisor is never 0, nor -1.
    remainder,
    negate,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,  ///< The count is below the width.
    shift_right,
    equal,
    less,
    less_equal,
    select,      ///< condition, if true, if false
    convert,     ///< A real that becomes an integer lies within that integer's range.
    call,        ///< `math_functions()[immediate]`
    lookup,      ///< `tables[immediate][index]`
    load,        ///< `locals[immediate][index]`
    read,        ///< offset in buffer `immediate` of a kernel, and another element than its own
    store,       ///< index, value, mask
    write,       ///< offset, value, mask, and another element than its own
    prefetch,    ///< of what a write with these operands would reach, on a CPU
    accumulate,  ///< value, into accumulator `immediate` of a kernel
    fault,  ///< mask, integer: where the mask holds, reports `faults[immediate]` with the integer
    /// Skips to the matching end if no lane's mask holds. Skipped values are then 0.
    begin_guard,
    end_guard,
    /// Repeats while the mask of the end holds in any lane. Values leave only through locals.
    begin_loop,
    end_loop,
};
std::string_view name_of(op what);

constexpr bool has_result(op what) { return what <= op::read; }
/// Whether the result depends on the operands alone.
constexpr bool is_pure(op what) { return what <= op::lookup; }

struct operand_list : std::array<value, 4> {
    // NOLINTNEXTLINE(google-explicit-constructor)
    operand_list(value a = none, value b = none, value c = none, value d = none)
        : array{a, b, c, d} {}
};

struct instruction {
    op what;
    type result = type::boolean;
    operand_list operands;
    word immediate = 0;

    int parameter() const { return static_cast<int>(immediate >> 32); }
    int index() const { return static_cast<int>(immediate & 0xffffffff); }
    bool operator==(const instruction&) const = default;
};

/// Whether it is a read or a write that names no other element.
inline bool is_at_own_element(const instruction& one) {
    return (one.what == op::read && one.operands[1] == none) ||
           (one.what == op::write && one.operands[3] == none);
}

struct local_array {
    type element;
    std::size_t size;
    /// If not -1, it stands for this parameter's values in the whole element, row by row.
    int parameter = -1;
};

struct constant_table {
    type element;
    std::vector<word> entries;
};

struct function {
    std::vector<instruction> code;
    std::vector<local_array> locals;
    std::vector<constant_table> tables;
    /// Messages, in which "{}" stands for the integer.
    std::vector<std::string> faults;
    /// For each parameter its last values, or nothing if it is not written.
    std::vector<std::vector<value>> results;
};

/// A function of reals that C, CUDA and OpenCL all have under this name.
struct math_function {
    std::string_view name;
    int arity;
    /// In additions.
    int cost;
    double (*evaluate)(double, double, double);
};
std::span<const math_function> math_functions();
/// Its place in `math_functions()`, or -1.
int find_math_function(std::string_view name);

/// The result of a pure instruction other than an input or a lookup. `from` is the type of its
/// first operand.
word evaluate(const instruction& one, type from, word a, word b, word c);

/// In additions.
int cost_of(const instruction& one);

/// The same without what has no effect.
function pruned(const function& whole);

/// A line for each instruction.
std::string to_text(const function& f);

}  // namespace sumac::detail::ir
