#pragma once

#include "language/memory.hpp"

#include <functional>
#include <optional>

namespace sumac::detail::language {

/// Turns syntax into the IR by running it on what is known: it unrolls loops of a known length,
/// inlines every call, and turns other branches into selections.
class translator {
public:
    translator(ir::type real, const std::set<const node*>& in_locals);

    /// Declares a variable that starts with these values, and gives its object's number.
    int bind(const node& variable, const std::function<ir::value(ir::type, int)>& cell,
             bool is_read_only);
    /// The same for a parameter that stays in memory. Unless it is read, it starts as zeros.
    int bind_in_memory(const node& variable, int parameter, bool is_read, bool is_read_only);
    std::vector<ir::value> values_of(int object, const position& at);
    void run(const node& statement);
    /// Runs the body of a step.
    void run_step(const node& body);
    /// Refuses an expression that is not an integer known now.
    std::int64_t known_integer(const node& expression, std::string_view role);

    ir::builder& code() { return code_; }

private:
    /// The result of an expression: its cells, or where they are.
    struct operand {
        const c_type* type;
        std::vector<ir::value> cells;
        std::optional<place> at;
    };
    using path_list = std::vector<memory::path>;
    /// A function that is being inlined, with the paths that have left its statements.
    struct frame {
        const node* function = nullptr;
        const c_type* result_type = nullptr;
        int result = 0;
        int has_returned = 0;
        path_list returns;
        path_list* breaks = nullptr;
        path_list* continues = nullptr;
    };

    static constexpr std::size_t max_work = 1 << 22;
    /// In operations, with those of failed attempts.
    std::size_t work() const { return work_ + memory_.touched_cells() / 16; }

    /// Counts one level of nesting, and one unit of work, while it lives.
    class effort {
    public:
        effort(translator& owner, const position& at);
        effort(const effort&) = delete;
        effort& operator=(const effort&) = delete;
        ~effort() { --owner_.depth_; }

    private:
        translator& owner_;
    };

    // translate_declarations.cpp
    const c_type& resolve(const node& type);
    /// It may lack its members.
    c_type& record_for(const node& type);
    const c_type& parameter_type(const node& type);
    int declare(const node& variable, const c_type& type);
    int define(const node& variable);
    /// What is left of an initializer's list, with the next item last.
    using item_stack = std::vector<const node*>;
    std::size_t fill(const c_type& type, item_stack& items, bool has_braces,
                     std::vector<ir::value>& cells, std::size_t first);
    void fill_one(const c_type& type, item_stack& items, std::vector<ir::value>& cells,
                  std::size_t first);

    // translate_expressions.cpp
    operand evaluate(const node& expression);
    /// Loads it, or takes an array's address.
    operand loaded(operand one, const position& at);
    operand value_of(const node& expression) { return loaded(evaluate(expression), expression.at); }
    const c_type& type_of(const node& expression);
    operand scalar(ir::value v) { return {&types_.of(code_.type_of(v)), {v}, {}}; }
    operand nothing() { return {&types_.named("void"), {}, {}}; }
    ir::value number(const operand& one, const position& at);
    ir::value truth_of(const operand& one, const position& at);
    operand converted(const operand& one, const c_type& to, const position& at);
    operand assign(const operand& target, const operand& source, const position& at);
    operand arithmetic(const std::string& sign, const operand& a, const operand& b,
                       const position& at);
    operand binary_chain(const node& expression);
    operand prefix(const node& expression);
    operand conditional(const node& expression);
    operand builtin(const node& call);

    // translate_addresses.cpp
    operand pointer_to(const c_type& element, const place& where);
    operand pointed_at(const operand& pointer, const position& at);
    operand advanced(const operand& pointer, ir::value steps, bool is_checked = false);
    operand pointer_arithmetic(const std::string& sign, const operand& a, const operand& b,
                               const position& at);
    operand subscript(const node& expression, bool may_be_past_end);
    operand member(const node& expression);
    operand addressable(operand one, const node& expression);

    // translate_statements.cpp
    /// Runs `first` where the condition holds, and `second` elsewhere.
    void branch(ir::value condition, const std::function<void()>& first,
                const std::function<void()>& second);
    operand run_block(const node& block, bool has_value);
    operand call(const node& expression);
    void begin_frame(const node* function, const c_type& result);
    void end_frame(ir::value entry);
    void leave(const node& statement);
    void run_switch(const node& statement);

    // translate_loops.cpp
    void run_loop(const node& loop);
    bool run_unrolled(const node& loop);
    void run_rolled(const node& loop);
    ir::value goes_on(const node& loop);
    void run_iteration(const node& loop, path_list& breaks);

    ir::builder code_;
    type_table types_;
    memory memory_;
    ir::type real_;
    /// No function calls itself, so a declaration has one object at a time.
    std::map<const node*, int> objects_;
    std::map<const node*, c_type*> records_;
    int open_records_ = 0;
    std::vector<const node*> awaited_records_;
    std::deque<frame> frames_;
    /// Within the outermost loop at hand, those that stay loops, and the cells of each variable
    /// that they change. Finding that anew at each level would take exponential time.
    std::map<const node*, std::set<std::pair<const node*, std::size_t>>> rolled_;
    int open_loops_ = 0;
    int depth_ = 0;
    std::size_t work_ = 0;
};

}  // namespace sumac::detail::language
