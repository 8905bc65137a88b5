#pragma once

#include "ir/function.hpp"
#include "language/tokens.hpp"

#include <deque>
#include <map>

namespace sumac::detail::language {

/// A type of C, without its qualifiers. A value of it is a list of cells, each a scalar of the IR.
struct c_type {
    enum class kind { nothing, scalar, pointer, array, record };
    struct member {
        std::string name;
        const c_type* type;
        std::size_t offset;
    };

    kind what = kind::nothing;
    std::string name;
    /// A pointer has two: the number of an object, and a cell in it.
    std::vector<ir::type> cells;
    /// Of a char or a short, which lies in an i32.
    int narrow_bits = 0;
    bool is_narrow_unsigned = false;
    const c_type* element = nullptr;
    /// 0 for an array whose initializer will tell.
    std::size_t count = 0;
    std::vector<member> members;
    std::size_t bytes = 0;
    std::size_t alignment = 1;

    bool is(kind one) const { return what == one; }
    ir::type scalar() const { return cells.front(); }
    bool is_integer() const { return is(kind::scalar) && !ir::is_real(scalar()); }
    /// What remains without the dimensions of arrays.
    const c_type& innermost() const { return is(kind::array) ? element->innermost() : *this; }
};

/// Owns types. Equal types are one object.
class type_table {
public:
    static constexpr std::size_t max_cells = 1 << 21;

    /// Takes the `text` of a scalar type's node, other than "real".
    const c_type& named(const std::string& name);
    /// A boolean is the int, 0 or 1, that a comparison gives.
    const c_type& of(ir::type t);
    const c_type& pointer_to(const c_type& element);
    const c_type& array_of(const c_type& element, std::size_t count, const position& at);
    c_type& new_record(const std::string& name);
    static void add_member(c_type& record, const std::string& name, const c_type& type,
                           const position& at);

private:
    std::map<std::string, c_type> scalars_;
    std::array<const c_type*, static_cast<std::size_t>(ir::type::f64) + 1> of_cells_{};
    std::map<const c_type*, c_type> pointers_;
    std::map<std::pair<const c_type*, std::size_t>, c_type> arrays_;
    std::deque<c_type> records_;
};

/// The type in which C computes with scalars of these two.
ir::type common_type(ir::type a, ir::type b);

/// A literal's type and value.
std::pair<ir::type, ir::word> number_of(const std::string& text, const position& at);

}  // namespace sumac::detail::language
