#pragma once

#include "ir/builder.hpp"
#include "language/syntax.hpp"
#include "language/types.hpp"

#include <map>
#include <optional>
#include <set>
#include <tuple>

namespace sumac::detail::language {

/// Where a value lies: the number of an object, and its first cell there.
struct place {
    ir::value object;
    ir::value offset;
};

/// The variables of a step while it is translated. Each cell holds a value of the IR, so that most
/// variables leave no trace. Only a large array with a subscript that is computed needs a local.
class memory {
public:
    struct object {
        int number;
        const node* declaration;
        const c_type* type;
        bool is_read_only = false;
        std::vector<ir::value> cells;
        /// Instead of the cells, a local for each type among them.
        std::map<ir::type, int> locals;
        /// Instead of the cells of a static one, which outlives what the builder rewinds.
        std::vector<ir::word> numbers;
    };
    /// The place of an object in `objects`, and one of its cells.
    using cell_place = std::pair<std::size_t, std::size_t>;
    /// All variables on one path through the step, which the lanes of `active` take.
    struct path {
        ir::value active;
        std::vector<std::shared_ptr<object>> objects;

        ir::value at(const cell_place& cell) const {
            return objects[cell.first]->cells[cell.second];
        }
    };
    /// Thrown for a variable that needs a local: the translation must start again.
    struct needs_local {
        const node* declaration;
    };

    memory(ir::builder& code, const std::set<const node*>& in_locals, ir::type real);

    /// Gives the new object's number. It holds zeros.
    int create(const node* declaration, const c_type& type);
    /// The same for an object whose local stands for a parameter.
    int create_for(int parameter, const node& declaration, const c_type& type, bool is_cleared);
    /// Gives a new object its values.
    void initialize(int number, const std::vector<ir::value>& cells);
    void protect(int number) { writable(place_of(number)).is_read_only = true; }
    /// Replaces an object of constants with a read-only one that never ends, and gives its number.
    int make_static(int number);
    std::size_t static_count() const { return statics_.size(); }
    bool has_locals() const { return !in_locals_.empty() || has_parameters_; }
    place start_of(int number);
    /// Null if it is not alive.
    const object* find(int number) const;

    std::vector<ir::value> load(const place& from, const c_type& type, const position& at);
    void store(const place& to, const c_type& type, const std::vector<ir::value>& cells,
               const position& at);
    /// Reports a mistake that the active lanes make where `wrong` holds: now if it is certain, and
    /// else when it happens. "{}" in the text stands for the number.
    void check(ir::value wrong, ir::value number, const std::string& text, const position& at,
               bool is_certain = false);

    bool is_dead() const { return code_.is(now.active, false); }
    /// This path, for the lanes where the condition holds.
    path restricted(ir::value condition);
    /// Adds the lanes of another path. `chooses` holds in them, and not in the present ones.
    void join(const path& other, ir::value chooses);
    void join(const path& other) { join(other, other.active); }

    std::vector<cell_place> changed_since(const path& earlier) const;
    ir::value get(const cell_place& cell) const { return now.at(cell); }
    void set(const cell_place& cell, ir::value v) { writable(cell.first).cells[cell.second] = v; }

    /// A measure of the time spent here.
    std::size_t touched_cells() const { return touched_cells_; }

    path now;
    /// A local that a lane sets where a check fails, and how many checks may set it.
    struct failure_watch {
        int local;
        int checks = 0;
    };
    std::optional<failure_watch> watch;

private:
    /// An object that a place may lie in, and when it does.
    struct candidate {
        int number;
        ir::value holds;
    };

    std::size_t place_of(int number) const;
    object& writable(std::size_t index);
    std::vector<ir::value> zeros(const c_type& type);
    const std::map<ir::type, int>& locals_for(const node& declaration, const c_type& type);
    void clear_local(int local, ir::type t, std::size_t size);
    std::vector<candidate> candidates_for(const place& where, const c_type& type, bool writes,
                                          const position& at);
    ir::value checked_offset(const object& in, const candidate& when, ir::value offset,
                             const c_type& type, const position& at);
    ir::value load_cell(const object& from, ir::value offset, ir::type t);
    void store_cell(int number, ir::value offset, ir::value stored, ir::value mask);

    ir::builder& code_;
    const std::set<const node*>& in_locals_;
    std::map<std::pair<const node*, const c_type*>, std::map<ir::type, int>> locals_;
    std::size_t local_bytes_ = 0, max_local_bytes_;
    bool has_parameters_ = false;
    std::map<int, object> statics_;
    std::map<std::tuple<const node*, const c_type*, std::vector<ir::word>>, int> static_numbers_;
    /// For a static object and a type, the builder's table of those cells.
    std::map<std::pair<int, ir::type>, int> tables_;
    int created_ = 0;
    std::size_t touched_cells_ = 0;
};

}  // namespace sumac::detail::language
