#pragma once

#include <sumac/export.hpp>
#include <sumac/matrix.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace sumac {

namespace detail {
struct chain_access;
namespace ir {
struct program;
}
}  // namespace detail

/// What an array holds for each element.
struct array_shape {
    std::size_t points = 1;
    std::size_t variables = 1;
    std::size_t components = 1;
};

enum class array_layout {
    /// A matrix with `components * points` rows, one component after the other. With the chain's
    /// variable stride K, variable v of element e is in column `(e/K * variables + v) * K + e%K`.
    strided,
    /// `[element][component][variable][point]`, with no gaps.
    element_major,
    /// What the device is fastest with: the array is a `chain_array`.
    preferred,
};

struct array_options {
    /// Every chain has the sets "elements" and "global". The latter has one element, and pointwise
    /// steps on any set can read its arrays.
    std::string set = "elements";
    /// The chain's, unless given.
    std::optional<array_layout> layout;
    /// Whether it holds `std::int32_t`.
    bool integers = false;
};

struct map_options {
    /// Whether an index names a whole element, and not `element * points + point`.
    bool whole_elements = false;
    /// Whether an index of -1 names nothing: a gather gives 0 for it, and a scatter skips it.
    bool partial = false;
    /// Whether each index comes with the rank that it is an index of. A gather or a scatter-add
    /// through the map is then a halo exchange, which the other elements' work overlaps.
    bool halo = false;
};

enum class reduction { sum, min, max };

/// What a pointwise step leaves in one of the arrays that it may write.
struct step_effect {
    std::string array;
    /// The arrays and scalars on which the values may depend, as they were before the step.
    std::vector<std::string> inputs;
    /// The array whose values these all are, in their order: this one, if the step leaves it alone.
    std::optional<std::string> copy_of;
};

/// Steps on named arrays, which run in the order they are added. Every call throws
/// std::invalid_argument, and changes nothing, if it does not fit those before it.
template <typename T>
class SUMAC_API chain {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);

public:
    /// `a * input`.
    struct term {
        sparse_matrix<T> a;
        std::string input;
    };

    explicit chain(std::size_t variable_stride = 1);
    /// Arrays have this layout unless they say otherwise.
    explicit chain(array_layout layout, std::size_t variable_stride = 1);
    chain(const chain&) = default;
    chain& operator=(const chain&) = default;
    ~chain() = default;

    /// A further kind of element, such as faces or nodes, with a count of its own.
    chain& set(const std::string& name);
    /// An array that the caller passes.
    chain& array(const std::string& name, const array_shape& shape,
                 const array_options& options = {});
    /// An array that lives only between steps. Sumac chooses its layout.
    chain& temporary(const std::string& name, const array_shape& shape,
                     const array_options& options = {});
    /// An array that pointwise functions read through indices that come with each `apply`.
    chain& gathered(const std::string& name, const array_shape& shape);
    /// Values that pointwise functions read, the same in every element, as
    /// `[component][variable][point]`.
    chain& constant(const std::string& name, const array_shape& shape, std::span<const T> values);
    /// A value that the caller passes to each launch, and that every pointwise function sees.
    chain& scalar(const std::string& name);
    /// Indices, one for each point of the elements of one set, of points in another. The first
    /// step that uses it settles those sets and their points.
    chain& map(const std::string& name, const map_options& options = {});
    /// Functions, constants, types and macros for the pointwise functions after it.
    chain& library(const std::string& source);

    /// `output = the sum of the terms + beta * output`, on every variable.
    chain& product(const std::string& output, const std::vector<term>& terms, T beta = 0);
    /// The same with a matrix for each element: `matrices` has the points and components of
    /// `output`, and a variable for each row of `input`.
    chain& element_product(const std::string& output, const std::string& matrices,
                           const std::string& input, T beta = 0);
    /// The same with the matrix of `table` that `selector`, one integer for each element, picks.
    chain& table_product(const std::string& output, const std::vector<sparse_matrix<T>>& table,
                         const std::string& selector, const std::string& input, T beta = 0);
    /// Runs `source`, the body of a C function, at each point of each element. It sees each array
    /// as `name[variable]`, or `name[component][variable]` if it has several, of type `real`.
    chain& pointwise(const std::string& name, const std::vector<std::string>& reads,
                     const std::vector<std::string>& writes, const std::string& source);
    /// Runs `source` once for each element, in a kernel of its own. It sees each array as
    /// `name[point][variable]`, or `name[component][point][variable]`, and touches in memory only
    /// the values that it uses.
    chain& elementwise(const std::string& name, const std::vector<std::string>& reads,
                       const std::vector<std::string>& writes, const std::string& source);
    /// `output[i] = input[map[i]]`.
    chain& gather(const std::string& output, const std::string& input, const std::string& map);
    /// `output[map[i]] = input[i]`. Scatters that follow each other name no point twice.
    chain& scatter(const std::string& output, const std::string& input, const std::string& map);
    /// `output = beta * output`, then `output[map[i]] += input[i]` in the order of i. A temporary
    /// starts as zeros.
    chain& scatter_add(const std::string& output, const std::string& input, const std::string& map,
                       T beta = 1);
    /// Reduces each variable of `input` to the one point of `output`: over each element's points if
    /// they are in one set, and over all elements too if `output` is in "global".
    chain& reduce(const std::string& output, const std::string& input, reduction how);
    /// As `reduce` into "global", over the elements of all ranks. Each rank gets the same result.
    chain& all_reduce(const std::string& output, const std::string& input, reduction how);

    /// Translates the last pointwise step of this name, and gives an effect for each array that it
    /// may write. Throws VendorError for a mistake in its source.
    std::vector<step_effect> effects_of(const std::string& step) const;

private:
    friend struct detail::chain_access;
    detail::ir::program& own();

    std::shared_ptr<detail::ir::program> program_;
};

}  // namespace sumac
