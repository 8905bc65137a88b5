#include "language/translator.hpp"

#include <algorithm>
#include <utility>

namespace sumac::detail::language {
namespace {

bool is_const(const node& type) {
    return type.what == node::kind::const_type ||
           (type.what == node::kind::array_type && is_const(type[0]));
}

bool is_aggregate(const c_type& type) {
    return type.is(c_type::kind::array) || type.is(c_type::kind::record);
}

}  // namespace

std::int64_t translator::known_integer(const node& expression, std::string_view role) {
    const auto one = value_of(expression);
    const auto known = one.type->is_integer() ? code_.known(one.cells[0]) : std::nullopt;
    if (!known) reject(expression.at, "{} must be a constant integer", role);
    return static_cast<std::int64_t>(*known);
}

const c_type& translator::resolve(const node& type) {
    const effort counted(*this, type.at);
    switch (type.what) {
        case node::kind::scalar_type:
            return type.text == "real" ? types_.of(real_) : types_.named(type.text);
        case node::kind::const_type:
            return resolve(type[0]);
        case node::kind::pointer_type: {
            const auto* target = type.parts[0];
            while (target->what == node::kind::const_type) target = target->parts[0];
            const bool waits = open_records_ > 0 && target->what == node::kind::record_type;
            if (waits) awaited_records_.push_back(target);
            return types_.pointer_to(waits ? record_for(*target) : resolve(type[0]));
        }
        case node::kind::array_type: {
            const auto& element = resolve(type[0]);
            if (type.parts[1] == nullptr) return types_.array_of(element, 0, type.at);
            const auto count = known_integer(type[1], "the size of an array");
            if (count < 1) reject(type.at, "an array cannot have {} values", count);
            const auto& array = types_.array_of(element, count, type.at);
            work_ += array.cells.size() / 16;
            return array;
        }
        default:
            break;
    }
    auto& record = record_for(type);
    if (!record.members.empty()) return record;
    // What a member points at may hold this struct, and so waits until this is whole.
    ++open_records_;
    c_type whole = record;
    for (const auto* one : type.parts) {
        const auto& held = resolve((*one)[0]);
        work_ += held.cells.size() + whole.members.size() / 16;
        type_table::add_member(whole, one->text, held, one->at);
    }
    record = std::move(whole);
    if (--open_records_ == 0) {
        for (const auto* one : std::exchange(awaited_records_, {})) resolve(*one);
    }
    return record;
}

c_type& translator::record_for(const node& type) {
    auto& record = records_[&type];
    if (record == nullptr) record = &types_.new_record(type.text);
    return *record;
}

const c_type& translator::parameter_type(const node& type) {
    const effort counted(*this, type.at);
    if (type.what == node::kind::const_type) return parameter_type(type[0]);
    return type.what == node::kind::array_type ? types_.pointer_to(resolve(type[0]))
                                               : resolve(type);
}

int translator::declare(const node& variable, const c_type& type) {
    if (type.cells.empty())
        reject(variable.at, "the size of '{}', which is {}, is not known", variable.text,
               type.name);
    return objects_[&variable] = memory_.create(&variable, type);
}

int translator::bind(const node& variable, const std::function<ir::value(ir::type, int)>& cell,
                     bool is_read_only) {
    const auto& type = resolve(variable[0]);
    std::vector<ir::value> cells;
    for (const auto t : type.cells) cells.push_back(cell(t, static_cast<int>(cells.size())));
    const int object = declare(variable, type);
    memory_.initialize(object, cells);
    if (is_read_only) memory_.protect(object);
    return object;
}

int translator::bind_in_memory(const node& variable, int parameter, bool is_read,
                               bool is_read_only) {
    const int object = memory_.create_for(parameter, variable, resolve(variable[0]), !is_read);
    if (is_read_only) memory_.protect(object);
    return objects_[&variable] = object;
}

std::vector<ir::value> translator::values_of(int object, const position& at) {
    return memory_.load(memory_.start_of(object), *memory_.find(object)->type, at);
}

int translator::define(const node& variable) {
    const auto* type = &resolve(variable[0]);
    const auto* initializer = variable.parts[1];
    const bool has_initializer = initializer != nullptr;
    std::vector<ir::value> cells;
    if (has_initializer && type->is(c_type::kind::array) && initializer->what != node::kind::list)
        reject(variable.at, "the values of the array '{}' need braces", variable.text);
    // It ends any earlier object of this declaration, which its initializer must not see.
    objects_.erase(&variable);
    if (has_initializer && type->is(c_type::kind::array) && type->count == 0) {
        item_stack items(initializer->parts.rbegin(), initializer->parts.rend());
        const auto count = fill(*type, items, true, cells, 0);
        type = &types_.array_of(*type->element, count, variable.at);
    }
    const int object = declare(variable, *type);
    if (has_initializer) {
        item_stack items{initializer};
        if (cells.empty()) fill_one(*type, items, cells, 0);
        cells.resize(type->cells.size(), ir::none);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            if (cells[i] == ir::none) cells[i] = code_.constant(type->cells[i], 0);
            if (variable.is_static && !code_.known(cells[i]))
                reject(variable.at, "'{}' is static, so its value must be a constant",
                       variable.text);
        }
        memory_.initialize(object, cells);
    }
    if (variable.is_static) return objects_[&variable] = memory_.make_static(object);
    if (is_const(variable[0])) memory_.protect(object);
    return object;
}

// Takes the members of an aggregate from a list, and gives how many it has then.
std::size_t translator::fill(const c_type& type, item_stack& items, bool has_braces,
                             std::vector<ir::value>& cells, std::size_t first) {
    const bool is_array = type.is(c_type::kind::array);
    const std::size_t count = !is_array        ? type.members.size()
                              : type.count > 0 ? type.count
                                               : type_table::max_cells / type.element->cells.size();
    std::size_t used = 0;
    for (std::size_t slot = 0; !items.empty(); used = std::max(used, ++slot)) {
        const auto& item = *items.back();
        const bool is_designated = item.what == node::kind::designator;
        // A later designator belongs to the nearest braces.
        if (!has_braces && used > 0 && (is_designated || slot == count)) break;
        if (is_designated && is_array != item.text.empty())
            reject(item.at, "this designator does not fit {}", type.name);
        if (is_designated && is_array) slot = known_integer(item[0], "a designator");
        if (is_designated && !is_array) {
            slot = std::find_if(type.members.begin(), type.members.end(),
                                [&](auto& one) { return one.name == item.text; }) -
                   type.members.begin();
            if (slot == count) reject(item.at, "{} has no member '{}'", type.name, item.text);
        }
        if (slot >= count) reject(item.at, "these are too many values for {}", type.name);
        const auto& inner = is_array ? *type.element : *type.members[slot].type;
        const auto offset = is_array ? slot * inner.cells.size() : type.members[slot].offset;
        if (is_designated) items.back() = item.parts[1];
        fill_one(inner, items, cells, first + offset);
    }
    return used;
}

void translator::fill_one(const c_type& type, item_stack& items, std::vector<ir::value>& cells,
                          std::size_t first) {
    const auto& item = *items.back();
    const effort counted(*this, item.at);
    cells.resize(std::max(cells.size(), first + type.cells.size()), ir::none);
    if (item.what == node::kind::designator) {
        if (!is_aggregate(type)) reject(item.at, "this designator does not fit {}", type.name);
        fill(type, items, false, cells, first);
    } else if (item.what == node::kind::list) {
        items.pop_back();
        std::fill_n(&cells[first], type.cells.size(), ir::none);
        item_stack inner(item.parts.rbegin(), item.parts.rend());
        if (is_aggregate(type)) {
            fill(type, inner, true, cells, first);
        } else if (inner.size() > 1) {
            reject(item.at, "these are too many values for {}", type.name);
        } else if (!inner.empty()) {
            fill_one(type, inner, cells, first);
        }
    } else if (type.is(c_type::kind::array) ||
               (type.is(c_type::kind::record) && &type_of(item) != &type)) {
        fill(type, items, false, cells, first);
    } else {
        items.pop_back();
        const auto given = converted(value_of(item), type, item.at).cells;
        std::copy(given.begin(), given.end(), &cells[first]);
    }
}

}  // namespace sumac::detail::language
