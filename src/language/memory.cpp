#include "language/memory.hpp"

#include <algorithm>
#include <utility>

namespace sumac::detail::language {
namespace {

/// Up to this size, a computed subscript selects among values that stay in registers.
constexpr std::size_t max_selected_cells = 32;
/// Each lane of a vector has its own, so these take up to 1 MiB of a thread's stack.
constexpr std::size_t max_local_reals = 1 << 14;

}  // namespace

using ir::op;
using ir::value;

memory::memory(ir::builder& code, const std::set<const node*>& in_locals, ir::type real)
    : now{code.truth(true), {}},
      code_(code),
      in_locals_(in_locals),
      max_local_bytes_(max_local_reals * ir::bytes_of(real)) {}

void memory::clear_local(int local, ir::type t, std::size_t size) {
    const auto integer = [this](std::size_t n) { return code_.integer(ir::type::i32, int(n)); };
    const value always = code_.truth(true);
    const int counter = code_.add_local(ir::type::i32, 1);
    code_.store(counter, integer(0), integer(size), always);
    const value top = code_.mark();
    const value left = code_.load(counter, integer(0));
    const value index = code_.binary(op::subtract, left, integer(1));
    code_.store(local, index, code_.integer(t, 0), always);
    code_.store(counter, integer(0), index, always);
    code_.repeat(top, code_.binary(op::less, integer(0), index));
}

int memory::create(const node* declaration, const c_type& type) {
    auto made = std::make_shared<object>(object{++created_, declaration, &type});
    touched_cells_ += type.cells.size();
    if (in_locals_.contains(declaration)) {
        made->locals = locals_for(*declaration, type);
        for (const auto& [t, local] : made->locals) clear_local(local, t, type.cells.size());
    } else {
        made->cells = zeros(type);
    }
    now.objects.push_back(std::move(made));
    return created_;
}

int memory::create_for(int parameter, const node& declaration, const c_type& type,
                       bool is_cleared) {
    const auto t = type.cells.front();
    const int local = code_.add_local(t, type.cells.size(), parameter);
    if (is_cleared) clear_local(local, t, type.cells.size());
    has_parameters_ = true;
    now.objects.push_back(std::make_shared<object>(object{
        .number = ++created_, .declaration = &declaration, .type = &type, .locals = {{t, local}}}));
    return created_;
}

std::vector<value> memory::zeros(const c_type& type) {
    std::vector<value> cells;
    for (const auto t : type.cells) {
        const bool repeats = !cells.empty() && code_.type_of(cells.back()) == t;
        cells.push_back(repeats ? cells.back() : code_.constant(t, 0));
    }
    return cells;
}

// A declaration has one object at a time, so all calls of a function share its locals.
const std::map<ir::type, int>& memory::locals_for(const node& declaration, const c_type& type) {
    auto& locals = locals_[{&declaration, &type}];
    for (const auto t : type.cells) {
        if (locals.contains(t)) continue;
        locals[t] = code_.add_local(t, type.cells.size());
        local_bytes_ += type.cells.size() * std::max(ir::bytes_of(t), 4);
    }
    if (local_bytes_ > max_local_bytes_) {
        reject(declaration.at,
               "with '{}', the arrays that have computed subscripts take more than {} KiB at each "
               "point; a table should be constant",
               declaration.text, max_local_bytes_ >> 10);
    }
    return locals;
}

void memory::initialize(int number, const std::vector<value>& cells) {
    auto& to = writable(place_of(number));
    if (to.locals.empty()) {
        to.cells = cells;
        return;
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (code_.is(cells[i], false)) continue;
        code_.store(to.locals.at(code_.type_of(cells[i])), code_.integer(ir::type::i32, int(i)),
                    cells[i], now.active);
    }
}

int memory::make_static(int number) {
    auto made = *find(number);
    made.is_read_only = true;
    for (const value v : std::exchange(made.cells, {}))
        made.numbers.push_back(code_.known(v).value_or(0));
    const auto [place, is_new] =
        static_numbers_.try_emplace({made.declaration, made.type, made.numbers}, number);
    if (is_new) statics_.emplace(number, std::move(made));
    std::erase_if(now.objects, [number](const auto& one) { return one->number == number; });
    return place->second;
}

place memory::start_of(int number) {
    return {code_.integer(ir::type::i32, number), code_.integer(ir::type::i32, 0)};
}

std::size_t memory::place_of(int number) const {
    return std::lower_bound(now.objects.begin(), now.objects.end(), number,
                            [](const auto& one, int n) { return one->number < n; }) -
           now.objects.begin();
}

const memory::object* memory::find(int number) const {
    if (const auto found = statics_.find(number); found != statics_.end()) return &found->second;
    const auto i = place_of(number);
    return i < now.objects.size() && now.objects[i]->number == number ? now.objects[i].get()
                                                                      : nullptr;
}

memory::object& memory::writable(std::size_t index) {
    auto& own = now.objects[index];
    if (own.use_count() > 1) {
        touched_cells_ += own->cells.size();
        own = std::make_shared<object>(*own);
    }
    return *own;
}

void memory::check(value wrong, value number, const std::string& text, const position& at,
                   bool is_certain) {
    const value mask = code_.both(now.active, wrong);
    if (code_.is(mask, false)) return;
    const auto known = code_.known(number);
    if (known && (code_.is(mask, true) || (is_certain && code_.is(wrong, true)))) {
        auto filled = text;
        if (const auto hole = text.find("{}"); hole != std::string::npos)
            filled.replace(hole, 2, std::to_string(static_cast<std::int64_t>(*known)));
        reject(at, "{}", filled);
    }
    code_.fault(mask, number, fmt::format("{}:{}: {}", *at.source, at.line, text));
    if (!watch) return;
    ++watch->checks;
    code_.store(watch->local, start_of(0).offset, code_.truth(true), mask);
}

std::vector<memory::candidate> memory::candidates_for(const place& where, const c_type& type,
                                                      bool writes, const position& at) {
    std::set<int> numbers;
    std::set<value> seen;
    bool may_be_invalid = false;
    for (std::vector<value> work{where.object}; !work.empty();) {
        const value v = work.back();
        work.pop_back();
        if (!seen.insert(v).second) continue;
        if (const auto known = code_.known(v)) {
            numbers.insert(static_cast<int>(*known));
        } else if (code_[v].what == op::select) {
            work.insert(work.end(), {code_[v].operands[1], code_[v].operands[2]});
        } else {
            may_be_invalid = true;
            // A pointer that a loop changes may point into anything of its type.
            const auto consider = [&](const object& one) {
                const auto& cells = one.type->cells;
                if (one.declaration != nullptr && !(writes && one.is_read_only) &&
                    std::count(cells.begin(), cells.end(), type.scalar()) > 0)
                    numbers.insert(one.number);
                touched_cells_ += cells.size();
            };
            for (const auto& one : now.objects) consider(*one);
            for (const auto& [number, one] : statics_) consider(one);
        }
    }
    std::vector<candidate> found;
    value is_valid = code_.truth(false);
    for (const int number : numbers) {
        const auto* alive = find(number);
        may_be_invalid |= alive == nullptr;
        if (alive == nullptr) continue;
        const value holds = code_.binary(op::equal, where.object, start_of(number).object);
        is_valid = code_.either(is_valid, holds);
        if (!writes || !alive->is_read_only) {
            found.push_back({number, holds});
            continue;
        }
        const auto& declared = *alive->declaration;
        check(holds, start_of(0).offset,
              fmt::format("'{}' can only be read{}", declared.text,
                          declared.is_static ? ": nothing lasts from one point to the next" : ""),
              at, true);
    }
    if (may_be_invalid) {
        check(code_.opposite(is_valid), start_of(0).offset,
              "this pointer is null, or its variable has ended", at);
    }
    return found;
}

value memory::checked_offset(const object& in, const candidate& when, value offset,
                             const c_type& type, const position& at) {
    const auto& cells = in.type->cells;
    const auto limit = std::int64_t(cells.size()) - std::int64_t(type.cells.size()) + 1;
    value fits = code_.binary(op::less, code_.convert(ir::type::u32, offset),
                              code_.integer(ir::type::u32, std::max<std::int64_t>(limit, 0)));
    if (const auto known = code_.known(offset); known && code_.is(fits, true))
        fits = code_.truth(std::equal(type.cells.begin(), type.cells.end(), &cells[*known]));
    if (code_.is(fits, true)) return offset;
    check(code_.both(when.holds, code_.opposite(fits)), offset,
          fmt::format("a pointer reaches value {{}} of '{}', which is {}", in.declaration->text,
                      in.type->name),
          at);
    return code_.is(fits, false) ? ir::none : code_.select(fits, offset, start_of(0).offset);
}

value memory::load_cell(const object& from, value offset, ir::type t) {
    const value zero = code_.constant(t, 0);
    if (!from.locals.empty())
        return from.locals.contains(t) ? code_.load(from.locals.at(t), offset) : zero;
    if (const auto known = code_.known(offset))
        return from.cells.empty() ? code_.constant(t, from.numbers[*known]) : from.cells[*known];
    if (const auto made = tables_.find({from.number, t}); made != tables_.end())
        return code_.lookup(made->second, offset);
    const auto& types = from.type->cells;
    touched_cells_ += types.size();
    auto cells = from.cells;
    if (types.size() > 4 &&
        std::all_of(cells.begin(), cells.end(), [&](value v) { return code_.known(v); })) {
        ir::constant_table table{t, from.numbers};
        for (const value v : cells) table.entries.push_back(code_.known(v).value_or(0));
        for (std::size_t i = 0; i < types.size(); ++i) {
            if (types[i] != t) table.entries[i] = 0;
        }
        const int place = code_.add_table(std::move(table));
        if (!from.numbers.empty()) tables_[{from.number, t}] = place;
        return code_.lookup(place, offset);
    }
    for (const auto number : from.numbers)
        cells.push_back(code_.constant(types[cells.size()], number));
    if (cells.size() > max_selected_cells && !is_dead()) throw needs_local{from.declaration};
    value chosen = ir::none;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        if (code_.type_of(cells[i]) != t) continue;
        const value is_it = code_.binary(op::equal, offset, code_.integer(ir::type::i32, int(i)));
        chosen = chosen == ir::none ? cells[i] : code_.select(is_it, cells[i], chosen);
    }
    return chosen == ir::none ? zero : chosen;
}

void memory::store_cell(int number, value offset, value stored, value mask) {
    const auto t = code_.type_of(stored);
    auto& to = writable(place_of(number));
    if (!to.locals.empty()) {
        if (to.locals.contains(t))
            code_.store(to.locals[t], offset, stored, code_.both(now.active, mask));
        return;
    }
    if (const auto known = code_.known(offset)) {
        to.cells[*known] = code_.select(mask, stored, to.cells[*known]);
        return;
    }
    if (to.cells.size() > max_selected_cells) throw needs_local{to.declaration};
    for (std::size_t i = 0; i < to.cells.size(); ++i) {
        if (code_.type_of(to.cells[i]) != t) continue;
        const value is_it = code_.binary(op::equal, offset, code_.integer(ir::type::i32, int(i)));
        to.cells[i] = code_.select(code_.both(mask, is_it), stored, to.cells[i]);
    }
}

std::vector<value> memory::load(const place& from, const c_type& type, const position& at) {
    auto cells = zeros(type);
    touched_cells_ += 16 * cells.size();
    if (cells.empty()) return cells;
    bool is_first = true;
    for (const auto& one : candidates_for(from, type, false, at)) {
        const auto& in = *find(one.number);
        const value first = checked_offset(in, one, from.offset, type, at);
        if (first == ir::none || cells.size() > in.type->cells.size()) continue;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const value offset = code_.binary(op::add, first, code_.integer(ir::type::i32, int(i)));
            const value loaded = load_cell(in, offset, type.cells[i]);
            cells[i] = is_first ? loaded : code_.select(one.holds, loaded, cells[i]);
        }
        is_first = false;
    }
    return cells;
}

void memory::store(const place& to, const c_type& type, const std::vector<value>& cells,
                   const position& at) {
    if (is_dead() || cells.empty()) return;
    for (const auto& one : candidates_for(to, type, true, at)) {
        const auto& in = *find(one.number);
        const value first = checked_offset(in, one, to.offset, type, at);
        if (first == ir::none || cells.size() > in.type->cells.size()) continue;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const value offset = code_.binary(op::add, first, code_.integer(ir::type::i32, int(i)));
            store_cell(one.number, offset, cells[i], one.holds);
        }
    }
}

memory::path memory::restricted(value condition) {
    touched_cells_ += now.objects.size();
    return {code_.both(now.active, condition), now.objects};
}

void memory::join(const path& other, value chooses) {
    if (code_.is(other.active, false)) return;
    const bool was_dead = is_dead();
    for (std::size_t i = 0; i < std::min(now.objects.size(), other.objects.size()); ++i) {
        const auto& theirs = other.objects[i];
        if (theirs->number != now.objects[i]->number) break;
        if (was_dead) now.objects[i] = theirs;
        if (theirs == now.objects[i]) continue;
        auto& cells = writable(i).cells;
        touched_cells_ += cells.size();
        for (std::size_t c = 0; c < cells.size(); ++c) {
            if (cells[c] != theirs->cells[c])
                cells[c] = code_.select(chooses, theirs->cells[c], cells[c]);
        }
    }
    now.active = code_.either(now.active, other.active);
}

std::vector<memory::cell_place> memory::changed_since(const path& earlier) const {
    std::vector<cell_place> changed;
    for (std::size_t i = 0; i < earlier.objects.size(); ++i) {
        if (earlier.objects[i] == now.objects[i]) continue;
        for (std::size_t c = 0; c < now.objects[i]->cells.size(); ++c) {
            if (earlier.objects[i]->cells[c] != get({i, c})) changed.emplace_back(i, c);
        }
    }
    return changed;
}

}  // namespace sumac::detail::language
