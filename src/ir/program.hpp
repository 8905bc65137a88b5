#pragma once

#include "core/product.hpp"
#include "ir/function.hpp"

#include <sumac/chain_steps.hpp>

#include <memory>

// What a `chain` is, whatever its precision. Everything is named by its place in a list.
namespace sumac::detail::ir {

inline constexpr int elements_set = 0;
inline constexpr int global_set = 1;

struct field {
    enum class kind { array, temporary, gathered, constant };

    std::string name;
    kind what = kind::temporary;
    int points = 1, variables = 1, components = 1;
    int set = elements_set;
    type element = type::f64;
    array_layout layout = array_layout::preferred;
    /// As `[component][variable][point]`.
    std::shared_ptr<const std::vector<double>> constants;
    bool is_written = false;

    int rows() const { return points * components; }
    /// The values at one point.
    int planes() const { return variables * components; }
    std::size_t values() const { return std::size_t(rows()) * variables; }
    std::size_t bytes() const { return values() * bytes_of(element); }
};

struct index_map {
    struct side {
        int set = -1;
        /// Of an element, as the indices count them: 1 if they name whole elements.
        int points = 0;

        bool operator==(const side&) const = default;
    };

    std::string name;
    map_options options;
    side from, to;
};

struct step {
    enum class kind {
        /// Its function's parameters are `parameters()`, and then the scalars.
        pointwise,
        /// Reads a field for each matrix.
        product,
        /// Reads the input, then the matrices.
        element_product,
        /// Reads the input, then the selector.
        table_product,
        gather,
        /// With a beta of 1 it adds, in any order.
        scatter,
        scatter_add,
        reduce,
        /// Zeros in a temporary, for the scatters after it.
        clear,
        /// As a pointwise step, but its function has the fields as locals.
        elementwise,
    };

    kind what;
    std::string name;
    /// If the step keeps something of its output, that is the last one read.
    std::vector<int> reads;
    std::vector<int> writes;
    std::vector<std::shared_ptr<const csr_matrix>> matrices;
    double beta = 0;
    int map = -1;
    /// Its place among the steps through halos, if it is one.
    int halo = -1;
    reduction how = reduction::sum;
    /// Whether a reduction's result in "global" takes in those of the other ranks.
    bool spans_ranks = false;
    std::shared_ptr<const std::string> source;
    /// How many of the libraries the source sees.
    std::size_t libraries = 0;
    std::shared_ptr<const function> body;
    /// The fields that the body was translated for, ascending.
    std::vector<int> parameters;

    int output() const { return writes.front(); }
};

struct program {
    precision real = precision::f64;
    std::size_t stride = 1;
    array_layout usual_layout = array_layout::strided;
    std::vector<std::string> sets{"elements", "global"};
    /// The set whose elements are the parts of a reduction, once a pass has added it.
    int partials_set = -1;
    std::vector<field> fields;
    std::vector<index_map> maps;
    /// How many steps go through a halo.
    int halos = 0;
    std::vector<std::string> scalars;
    std::vector<std::shared_ptr<const std::string>> libraries;
    std::vector<step> steps;
    /// What the user's maps, selectors and gathered indices count from: 1 for Fortran.
    int index_base = 0;

    type real_type() const { return real == precision::f32 ? type::f32 : type::f64; }
    /// The set whose elements a step goes through.
    int set_of(const step& one) const;
    /// Whether a step touches this field at other elements than its own.
    bool is_remote(const step& one, int field) const;
};

std::string to_text(const program& p);

}  // namespace sumac::detail::ir
