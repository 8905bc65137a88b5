#include "language/translator.hpp"

#include <algorithm>
#include <utility>

namespace sumac::detail::language {
namespace {

constexpr int max_translation_depth = 1200;
/// A branch that costs more additions than this is skipped where no lane takes it.
constexpr int max_unguarded_cost = 48;

}  // namespace

translator::translator(ir::type real, const std::set<const node*>& in_locals)
    : memory_(code_, in_locals, real), real_(real) {}

translator::effort::effort(translator& owner, const position& at) : owner_(owner) {
    if (owner.depth_ == max_translation_depth)
        reject(at, "with its calls written out, the step is nested more than {} deep",
               max_translation_depth);
    ++owner.work_;
    if (owner.work() > max_work || static_cast<std::size_t>(owner.code_.size()) > max_work)
        reject(at, "with its calls written out, the step has more than {} operations", max_work);
    ++owner.depth_;
}

void translator::branch(ir::value condition, const std::function<void()>& first,
                        const std::function<void()>& second) {
    const auto entry = memory_.now.active;
    const auto run_guarded = [this](const std::function<void()>& statements) {
        const auto mask = memory_.now.active;
        const auto start = code_.mark();
        statements();
        if (code_.cost_since(start) > max_unguarded_cost) code_.guard(start, mask);
        return memory_.now.active == mask;
    };
    const auto opposite = code_.opposite(condition);
    auto other = memory_.restricted(opposite);
    memory_.now.active = code_.both(entry, condition);
    bool all_arrive = run_guarded(first);
    // Both sides keep the objects without a name that either made.
    for (std::size_t i = other.objects.size(); i < memory_.now.objects.size(); ++i)
        other.objects.push_back(memory_.now.objects[i]);
    std::swap(other, memory_.now);
    all_arrive &= run_guarded(second);
    memory_.join(other, condition);
    if (all_arrive) memory_.now.active = entry;
}

translator::operand translator::run_block(const node& block, bool has_value) {
    const auto alive = memory_.now.objects.size();
    auto last = nothing();
    for (const auto* statement : block.parts) {
        if (!has_value && memory_.is_dead()) break;
        // In brackets, a block has the value of its last expression.
        if (has_value && statement == block.parts.back() && statement->what < node::kind::list) {
            last = value_of(*statement);
        } else {
            run(*statement);
        }
    }
    memory_.now.objects.resize(alive);
    return last;
}

void translator::begin_frame(const node* function, const c_type& result) {
    frames_.push_back({function, &result, memory_.create(nullptr, result),
                       memory_.create(nullptr, types_.of(ir::type::boolean))});
}

void translator::end_frame(ir::value entry) {
    for (const auto& one : frames_.back().returns) memory_.join(one);
    memory_.now.active = entry;
    frames_.pop_back();
}

void translator::run_step(const node& body) {
    const auto entry = memory_.now.active;
    begin_frame(nullptr, types_.named("void"));
    run(body);
    end_frame(entry);
}

translator::operand translator::call(const node& expression) {
    const auto& function = expression[0];
    const auto& at = expression.at;
    if (function.parts[1] == nullptr)
        reject(at, "'{}' is declared, but never defined", function.text);
    const auto count = function.parts.size() - 2;
    if (expression.parts.size() - 1 != count) {
        reject(at, "'{}' takes {} arguments, but has {}", function.text, count,
               expression.parts.size() - 1);
    }
    std::vector<operand> arguments;
    for (std::size_t i = 0; i < count; ++i) arguments.push_back(value_of(expression[1 + i]));
    const auto& type = resolve(function[0]);
    if (memory_.is_dead()) return {&type, memory_.load(memory_.start_of(0), type, at), {}};
    if (std::any_of(frames_.begin(), frames_.end(),
                    [&](auto& one) { return one.function == &function; }))
        reject(at, "'{}' calls itself, which a step cannot; use a loop", function.text);

    const auto entry = memory_.now.active;
    const auto alive = memory_.now.objects.size();
    begin_frame(&function, type);
    const int result = frames_.back().result;
    for (std::size_t i = 0; i < count; ++i) {
        const auto& parameter = function[2 + i];
        const auto& wanted = parameter_type(parameter[0]);
        assign({&wanted, {}, memory_.start_of(declare(parameter, wanted))}, arguments[i], at);
    }
    run(function[1]);
    if (!type.cells.empty()) {
        memory_.check(code_.truth(true), code_.integer(ir::type::i32, 0),
                      fmt::format("'{}' ends without returning a value", function.text),
                      function.at);
    }
    end_frame(entry);
    operand returned{&type, values_of(result, at), {}};
    memory_.now.objects.resize(alive);
    return returned;
}

void translator::leave(const node& statement) {
    const auto& at = statement.at;
    if (frames_.empty()) reject(at, "'{}' is outside any function", statement.text);
    auto& inside = frames_.back();
    auto* list = statement.text == "break"      ? inside.breaks
                 : statement.text == "continue" ? inside.continues
                                                : &inside.returns;
    if (list == nullptr) reject(at, "'{}' is outside any loop", statement.text);
    if (list == &inside.returns) {
        const auto given = statement.parts[0] != nullptr ? value_of(statement[0]) : nothing();
        if (inside.result_type->cells.empty() && !given.cells.empty()) {
            reject(
                at, "{} returns no value",
                inside.function != nullptr ? fmt::format("'{}'", inside.function->text) : "a step");
        }
        assign({inside.result_type, {}, memory_.start_of(inside.result)}, given, at);
        const auto yes = scalar(code_.truth(true));
        assign({yes.type, {}, memory_.start_of(inside.has_returned)}, yes, at);
    }
    list->push_back(memory_.now);
    memory_.now.active = code_.truth(false);
}

void translator::run_switch(const node& statement) {
    const auto selector = value_of(statement[0]);
    if (!selector.type->is_integer())
        reject(statement.at, "a switch takes an integer, but this is {}", selector.type->name);
    const auto t = common_type(selector.type->scalar(), ir::type::i32);
    const auto chosen = code_.convert(t, selector.cells[0]);
    std::map<const node*, ir::value> matches;
    std::set<ir::value> cases;
    auto no_match = code_.truth(true);
    const node* fallback = nullptr;
    for (const auto* one : statement[1].parts) {
        if (one->what != node::kind::label) continue;
        const bool is_default = one->parts[0] == nullptr;
        const auto v = is_default ? ir::none : code_.integer(t, known_integer((*one)[0], "a case"));
        if (!cases.insert(v).second) reject(one->at, "the switch has this case already");
        if (is_default) {
            fallback = one;
            continue;
        }
        matches[one] = code_.binary(ir::op::equal, chosen, v);
        no_match = code_.both(no_match, code_.opposite(matches[one]));
    }
    matches[fallback] = no_match;

    auto& inside = frames_.back();
    const auto entry = memory_.now;
    const auto other_exits = [&] {
        return inside.returns.size() + (inside.continues != nullptr ? inside.continues->size() : 0);
    };
    const auto exits_before = other_exits();
    path_list breaks;
    if (fallback == nullptr) breaks.push_back(memory_.restricted(no_match));
    auto* outer = std::exchange(inside.breaks, &breaks);
    memory_.now.active = code_.truth(false);
    for (const auto* one : statement[1].parts) {
        if (one->what != node::kind::label) {
            run(*one);
            continue;
        }
        memory_.join({code_.both(entry.active, matches[one]), entry.objects});
    }
    inside.breaks = outer;
    memory_.now.objects.resize(entry.objects.size());
    for (const auto& one : breaks) memory_.join(one);
    if (other_exits() == exits_before) memory_.now.active = entry.active;
}

void translator::run(const node& statement) {
    const effort counted(*this, statement.at);
    if (statement.what == node::kind::variable) {
        define(statement);
    } else if (statement.what == node::kind::sequence) {
        for (const auto* one : statement.parts) run(*one);
    } else if (memory_.is_dead()) {
        return;
    } else if (statement.what == node::kind::branch) {
        branch(
            truth_of(value_of(statement[0]), statement.at), [&] { run(statement[1]); },
            [&] {
                if (statement.parts[2] != nullptr) run(statement[2]);
            });
    } else if (statement.what == node::kind::block) {
        run_block(statement, false);
    } else if (statement.what == node::kind::leave) {
        leave(statement);
    } else if (frames_.empty() && statement.what >= node::kind::loop) {
        reject(statement.at, "this statement is outside any function");
    } else if (statement.what == node::kind::loop) {
        run_loop(statement);
    } else if (statement.what == node::kind::choice) {
        run_switch(statement);
    } else {
        evaluate(statement);
    }
}

}  // namespace sumac::detail::language
