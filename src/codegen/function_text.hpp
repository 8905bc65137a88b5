#pragma once

#include "ir/kernel.hpp"

#include <map>
#include <set>

// The C that all generators share. Values are `v0`, `v1`, ..., and no name of the user's appears.
namespace sumac::detail::codegen {

std::string_view c_name(ir::type t);
/// The same in any locale, and exact.
std::string c_literal(ir::type t, ir::word bits);

/// A kernel's constant tables, one after the other as it finds them behind `tables`.
class table_pool {
public:
    /// Gives the first byte. Equal tables share it.
    std::size_t add(const ir::constant_table& table);
    const std::string& bytes() const { return bytes_; }

private:
    std::map<std::string, std::size_t> places_;
    std::string bytes_;
};

/// Prints the statements of a task, as they are for one thread. A subclass says how memory is
/// reached, and may make vectors of some values.
class function_text {
public:
    function_text(const ir::kernel& k, const ir::function& f, table_pool& tables,
                  std::size_t first_fault);
    function_text(const function_text&) = delete;
    function_text& operator=(const function_text&) = delete;
    virtual ~function_text() = default;

    /// The `asides` are spread evenly among those that always run.
    std::string statements(std::span<const std::string> asides = {});
    /// Those that the task reads or writes at its own element.
    std::set<std::size_t> own_buffers() const;

protected:
    virtual std::string type_name(ir::value v) const {
        return std::string(c_name(f_.code[v].result));
    }
    virtual std::string local_type(std::size_t local) const {
        return std::string(c_name(f_.locals[local].element));
    }
    /// Operand `v` of `user`.
    virtual std::string operand(ir::value v, ir::value /*user*/) const { return name(v); }
    /// For a mask, the condition that it holds in any lane.
    virtual std::string anywhere(ir::value mask) const { return name(mask); }
    /// What comes before the instructions of the loop that begins at `v`, and after them.
    virtual std::string loop_start(ir::value /*v*/) { return "for (;;) {"; }
    virtual std::string loop_end() { return "}"; }
    virtual std::string expression(ir::value v);
    /// For an instruction without a result.
    virtual std::string effect(ir::value v);
    virtual std::string call(ir::value v) const = 0;
    virtual std::string table(const ir::instruction& one) = 0;

    std::string name(ir::value v) const;
    /// `base + offset`, with the offset's constant part apart.
    std::string address(const std::string& base, ir::value offset) const;
    /// The pointer to what a buffer holds for an element that the instructions name.
    std::string start_of(const ir::buffer& buffer, const std::string& element) const;

    /// Where a read or a write goes.
    std::string place_of(const ir::instruction& one) const;
    /// What comes before a store or a write, if it has a mask.
    std::string condition_of(const ir::instruction& one) const;

    const ir::kernel& kernel_;
    const ir::function& f_;
    /// The first byte of each of the function's tables.
    std::vector<std::size_t> table_starts_;
    std::size_t first_fault_;
    /// Values that have no statement, and stand in their one user: at first the products in sums,
    /// where any compiler may fuse the two.
    std::vector<bool> is_inline_;
    /// The user of a value that has only one, within the same guards.
    std::vector<ir::value> only_users_;

private:
    void find_scopes();
    std::string arithmetic(ir::value v);

    /// For each guard, the values that are used after its end.
    std::map<ir::value, std::vector<ir::value>> escaping_;
    std::vector<bool> escapes_;
};

}  // namespace sumac::detail::codegen
