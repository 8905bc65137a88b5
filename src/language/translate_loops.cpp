#include "language/translator.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace sumac::detail::language {
namespace {

/// In operations, of which those on constants leave no instruction.
constexpr std::size_t max_unrolled_work = 1 << 17;
/// In instructions.
constexpr ir::value max_unrolled_size = 1 << 13;
/// The same, in a branch.
constexpr ir::value max_conditional_size = 1 << 10;
/// The same, where unrolling gains little: the data may end the loop early, or the step has arrays
/// in memory anyway.
constexpr ir::value max_gainless_size = 256;

/// The greatest value that a counter takes in its loop, if it starts from a constant, `next` is it
/// plus a constant, and the condition compares that with a constant.
std::optional<int> last_count(const ir::builder& code, ir::value start, ir::value counter,
                              ir::value next, ir::value condition) {
    using ir::op;
    const auto& test = code[condition];
    if (code.type_of(counter) != ir::type::i32 || code[next].what != op::add ||
        code[next].operands[0] != counter ||
        (test.what != op::less && test.what != op::less_equal) || test.operands[0] != next)
        return std::nullopt;
    const auto first = code.known(start), step = code.known(code[next].operands[1]),
               limit = code.known(test.operands[1]);
    if (!first || !step || !limit || std::int64_t(*step) < 1) return std::nullopt;
    const auto last =
        std::max(std::int64_t(*first), std::int64_t(*limit) - (test.what == op::less ? 1 : 0));
    if (last + std::int64_t(*step) > std::numeric_limits<int>::max()) return std::nullopt;
    return static_cast<int>(last);
}

}  // namespace

ir::value translator::goes_on(const node& loop) {
    if (loop.parts[0] == nullptr || memory_.is_dead()) return code_.truth(true);
    return truth_of(value_of(loop[0]), loop.at);
}

void translator::run_iteration(const node& loop, path_list& breaks) {
    auto& inside = frames_.back();
    const auto entry = memory_.now.active;
    const auto alive = memory_.now.objects.size();
    const auto exits = breaks.size() + inside.returns.size();
    path_list continues;
    auto* outer_breaks = std::exchange(inside.breaks, &breaks);
    auto* outer_continues = std::exchange(inside.continues, &continues);
    run(loop[2]);
    inside.breaks = outer_breaks;
    inside.continues = outer_continues;
    for (const auto& one : continues) memory_.join(one);
    if (breaks.size() + inside.returns.size() == exits) memory_.now.active = entry;
    if (loop.parts[1] != nullptr) run(loop[1]);
    memory_.now.objects.resize(alive);
}

// Gives false if the loop must stay one, and has then left things half done.
bool translator::run_unrolled(const node& loop) {
    const auto entry = memory_.now.active;
    const auto start = code_.size();
    // The later half of the work that a step may take is not spent on attempts.
    const auto most_work = std::min(work() + max_unrolled_work, max_work / 2);
    const auto most_size = code_.is(entry, true) ? max_unrolled_size : max_conditional_size;
    path_list breaks;
    for (int done = 0; !memory_.is_dead(); ++done) {
        const auto condition = done == 0 && loop.text == "do" ? code_.truth(true) : goes_on(loop);
        if (code_.is(condition, false)) break;
        if (!code_.is(condition, true) || work() > most_work) return false;
        const bool gains_little = memory_.now.active != entry || memory_.has_locals();
        if (code_.size() - start > (gains_little ? max_gainless_size : most_size)) return false;
        run_iteration(loop, breaks);
    }
    for (const auto& one : breaks) memory_.join(one);
    return true;
}

// What an iteration changes goes through locals. That is found by trial: a cell that changes is
// unknown in the next trial, which may let further cells change. If the loop turns out to count, a
// last trial knows that all lanes go through it together, and which subscripts need no check.
void translator::run_rolled(const node& loop) {
    auto& inside = frames_.back();
    const auto zero = code_.integer(ir::type::i32, 0);
    const auto always = code_.truth(true);
    const auto enters = loop.text == "do" ? always : goes_on(loop);
    if (code_.is(enters, false)) return;
    const auto skips = memory_.restricted(code_.opposite(enters));
    const auto start = memory_.restricted(enters);
    const auto earlier_returns = inside.returns.size();
    const int running = code_.add_local(ir::type::boolean, 1);
    std::map<memory::cell_place, int> carried;
    auto& changed = rolled_[&loop];
    const auto carry = [&](const memory::cell_place& cell) {
        if (!carried.contains(cell))
            carried[cell] = code_.add_local(code_.type_of(memory_.get(cell)), 1);
    };
    for (std::size_t i = 0; i < start.objects.size(); ++i) {
        const auto& one = *start.objects[i];
        for (auto cell = changed.lower_bound({one.declaration, 0});
             cell != changed.end() && cell->first == one.declaration; ++cell) {
            if (cell->second < one.cells.size()) carry({i, cell->second});
        }
    }
    const auto outer_watch = memory_.watch;
    if (!outer_watch) memory_.watch = {code_.add_local(ir::type::boolean, 1)};
    bool returns = false;
    std::optional<std::pair<memory::cell_place, int>> counter;
    for (;;) {
        memory_.now = start;
        const auto before = code_.mark();
        const auto statics = memory_.static_count();
        const auto checks = memory_.watch->checks;
        if (!outer_watch) code_.store(memory_.watch->local, zero, code_.truth(false), always);
        code_.store(running, zero, start.active, always);
        for (const auto& [cell, local] : carried)
            code_.store(local, zero, memory_.get(cell), always);
        const auto top = code_.mark();
        if (!counter) memory_.now.active = code_.load(running, zero);
        for (const auto& [cell, local] : carried) memory_.set(cell, code_.load(local, zero));
        if (counter) {
            const auto [cell, last] = *counter;
            code_.assume(memory_.get(cell), {std::int64_t(*code_.known(start.at(cell))), last});
        }
        const auto first = memory_.now;

        path_list exits;
        run_iteration(loop, exits);
        const auto condition = goes_on(loop);
        auto again = counter ? condition : code_.both(memory_.now.active, condition);
        // After a bad subscript the values are wrong, and might never end the loop.
        if (!counter && memory_.watch->checks > checks)
            again = code_.both(again, code_.opposite(code_.load(memory_.watch->local, zero)));
        returns = inside.returns.size() > earlier_returns;
        while (inside.returns.size() > earlier_returns) {
            exits.push_back(std::move(inside.returns.back()));
            inside.returns.pop_back();
        }
        for (const auto& one : exits) memory_.join(one);

        const auto known = carried.size();
        for (const auto& cell : memory_.changed_since(first)) {
            carry(cell);
            if (const auto* declaration = first.objects[cell.first]->declaration)
                changed.emplace(declaration, cell.second);
        }
        // A pointer from the last iteration may point into a static that this one has met.
        if (carried.size() > known || memory_.static_count() > statics) {
            code_.rewind(before);
            continue;
        }
        if (exits.empty() && code_.is(condition, true)) reject(loop.at, "this loop never ends");
        if (!counter && exits.empty() && work() < max_work / 4) {
            for (const auto& [cell, local] : carried) {
                const auto last =
                    last_count(code_, start.at(cell), first.at(cell), memory_.get(cell), condition);
                if (last) counter = {cell, *last};
            }
            if (counter) {
                code_.rewind(before);
                continue;
            }
        }
        for (const auto& [cell, local] : carried)
            code_.store(local, zero, memory_.get(cell), counter ? always : first.active);
        code_.store(running, zero, again, always);
        code_.repeat(top, again);
        memory_.now = start;
        for (const auto& [cell, local] : carried) memory_.set(cell, code_.load(local, zero));
        code_.guard(before, start.active);
        break;
    }
    if (!outer_watch) memory_.watch.reset();
    memory_.join(skips);
    if (!returns) return;
    const auto has_returned = values_of(inside.has_returned, loop.at).front();
    inside.returns.push_back(memory_.restricted(has_returned));
    memory_.now = memory_.restricted(code_.opposite(has_returned));
}

void translator::run_loop(const node& loop) {
    auto& returns = frames_.back().returns;
    const auto earlier_returns = returns.size();
    const auto entry = memory_.now;
    const auto start = code_.mark();
    ++open_loops_;
    if (rolled_.contains(&loop) || !run_unrolled(loop)) {
        code_.rewind(start);
        memory_.now = entry;
        returns.resize(earlier_returns);
        run_rolled(loop);
    }
    if (--open_loops_ == 0) rolled_.clear();
    if (returns.size() == earlier_returns) memory_.now.active = entry.active;
}

}  // namespace sumac::detail::language
