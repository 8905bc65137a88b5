#pragma once

#include <sumac/chain_array.hpp>
#include <sumac/chain_steps.hpp>
#include <sumac/communicator.hpp>
#include <sumac/executor.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <utility>

namespace sumac {

namespace detail {
class chain_plan;
class chain_binding;

/// A `chain_argument`, whatever its type.
struct chain_operand {
    enum class kind { scalar, matrix, span, allocated, gathered };

    std::string_view name;
    kind what = kind::scalar;
    double scalar = 0;
    bool is_writable = false;
    bool holds_integers = false;
    const void* data = nullptr;
    std::size_t rows = 0, cols = 0, ld = 0;
    matrix_view<const std::size_t> indices{};
    /// Of a `chain_array`.
    array_shape shape{};
    std::size_t elements = 0, run = 0;
};

template <typename Value, typename T>
concept chain_value = std::same_as<std::remove_const_t<Value>, T> ||
    std::same_as<std::remove_const_t<Value>, std::int32_t>;
}  // namespace detail

/// The value of one of a chain's names. It refers to the name and to the memory.
template <typename T>
class chain_argument {
    using kind = detail::chain_operand::kind;

public:
    chain_argument(std::string_view name, T scalar) : operand_{name, kind::scalar, scalar} {}
    /// A strided array.
    chain_argument(std::string_view name, matrix_view<const T> input)
        : chain_argument(name, kind::matrix, input) {}
    chain_argument(std::string_view name, matrix_view<T> array)
        : chain_argument(name, kind::matrix, array) {}
    template <typename Value>
    requires std::same_as<std::remove_const_t<Value>, std::int32_t> chain_argument(
        std::string_view name, matrix_view<Value> array)
        : chain_argument(name, kind::matrix, array) {}
    /// An element-major array, or one of the set "global".
    template <detail::chain_value<T> Value, std::size_t Extent>
    chain_argument(std::string_view name, std::span<Value, Extent> array)
        : chain_argument(name, kind::span, matrix_view<Value>(array.data(), 1, array.size())) {}
    template <detail::chain_value<T> Value>
    chain_argument(std::string_view name, chain_array<Value>& array)
        : chain_argument(name, std::as_const(array)) {
        operand_.is_writable = true;
    }
    template <detail::chain_value<T> Value>
    chain_argument(std::string_view name, const chain_array<Value>& array)
        : chain_argument(name, kind::allocated,
                         matrix_view<const Value>(array.values_.get_const_data(), 1,
                                                  array.values_.get_size())) {
        operand_.shape = array.shape_;
        operand_.elements = array.elements_;
        operand_.run = array.run_;
    }
    /// A gathered array: variable v of a row and element is `source[indices(row, element) + v*K]`.
    chain_argument(std::string_view name, std::span<const T> source,
                   matrix_view<const std::size_t> indices)
        : chain_argument(name, kind::gathered,
                         matrix_view<const T>(source.data(), 1, source.size())) {
        operand_.indices = indices;
    }

private:
    friend struct detail::chain_access;

    template <typename Value>
    chain_argument(std::string_view name, kind what, matrix_view<Value> view)
        : operand_{name,
                   what,
                   0,
                   !std::is_const_v<Value>,
                   std::is_integral_v<Value>,
                   view.data,
                   view.rows,
                   view.cols,
                   view.ld} {}

    detail::chain_operand operand_;
};

/// How many elements a set has.
struct set_size {
    std::string_view set;
    std::size_t elements;
};

/// The indices of a map, in the host's memory, as `[element][point]`. For a halo, `owners` has the
/// rank of each index, or is empty if all are this rank's.
struct map_indices {
    map_indices(std::string_view name, std::span<const std::int32_t> indices,
                std::span<const std::int32_t> owners = {})
        : map(name), narrow(indices), ranks(owners) {}
    map_indices(std::string_view name, std::span<const std::int64_t> indices,
                std::span<const std::int32_t> owners = {})
        : map(name), wide(indices), ranks(owners) {}

    std::string_view map;
    std::span<const std::int32_t> narrow;
    std::span<const std::int64_t> wide;
    std::span<const std::int32_t> ranks;
};

struct launch_options {
    /// A CUDA or HIP stream or an OpenCL queue of the executor's device, instead of its own.
    std::optional<void*> queue;
    /// Steps on this set run for `count` elements from `first`; those on other sets run for all.
    std::string_view set = "elements";
    std::size_t first = 0;
    std::size_t count = std::numeric_limits<std::size_t>::max();
};

/// A planned chain with its arrays, its maps and its workspace. It refers to the arrays. Its
/// launches, and those of its copies, must not overlap in time.
template <typename T>
class SUMAC_API bound_chain {
public:
    /// Queues the steps, with the chain's scalars in the order of their declarations. Does not
    /// allocate, compile or synchronize, and may be captured in a graph. A message that has failed
    /// throws std::runtime_error, at the latest from the executor's next synchronization.
    void launch(std::span<const T> scalars = {}, const launch_options& options = {}) const;
    void launch(std::initializer_list<T> scalars, const launch_options& options = {}) const {
        launch(std::span(scalars.begin(), scalars.size()), options);
    }

    /// The same with some arrays replaced. It shares the maps and the workspace.
    bound_chain with(const std::vector<chain_argument<T>>& arrays) const;

    /// The device's memory that the maps and the workspace take.
    std::size_t get_allocated_bytes() const noexcept;

private:
    friend class ChainOperator<T>;
    friend struct detail::chain_access;
    explicit bound_chain(std::shared_ptr<const detail::chain_binding> binding)
        : binding_(std::move(binding)) {}

    std::shared_ptr<const detail::chain_binding> binding_;
};

struct chain_options {
    /// The number of elements to plan `apply` for; 0 means enough to fill the device. Any number
    /// works.
    std::size_t elements = 0;
    /// Whether steps may share a kernel.
    bool fuse = true;
    /// Seconds for racing other schedules, if the tuning database has no winner.
    double tuning_budget = 0;
    /// Whether the tuning database is read and written.
    bool use_database = true;
    /// Whether matrices are applied as given, even where they are within rounding of a faster form.
    bool exact = false;
    /// Whether a scatter-add sums in a fixed order. If not, CUDA adds atomically, which
    /// moves fewer bytes.
    bool repeatable = true;
};

/// A chain, planned for one executor as few kernels. Copies share the plan.
template <typename T>
class SUMAC_API ChainOperator {
public:
    /// Blocks while it compiles. Throws VendorError for a mistake in a pointwise function, with its
    /// name and line, and std::invalid_argument if the chain has no effect.
    ChainOperator(std::shared_ptr<const Executor> exec, const chain<T>& steps,
                  const chain_options& options = {});

    /// Queues the steps for the first `elements` elements, if the chain has no other set and no
    /// map. Does not allocate, compile or synchronize; safe from many threads. Throws
    /// std::invalid_argument if an argument is missing, unknown, too small or out of the device's
    /// reach, or overlaps one that is written. An index or a subscript that a kernel finds out of
    /// range throws the same, at the latest from the executor's next synchronization.
    void apply(std::size_t elements, std::span<const chain_argument<T>> arguments) const;
    void apply(std::size_t elements, std::initializer_list<chain_argument<T>> arguments) const {
        apply(elements, std::span(arguments.begin(), arguments.size()));
    }

    /// Checks the arrays as `apply` does, checks and copies the maps, and allocates a workspace.
    /// Blocks. With a halo or an `all_reduce` it is collective, and so is each launch; a mistake on
    /// one rank then throws on all.
    bound_chain<T> bind(const std::vector<set_size>& sizes,
                        const std::vector<chain_argument<T>>& arrays,
                        const std::vector<map_indices>& maps = {},
                        const communicator& ranks = {}) const;

    /// Zeros, for an array of the preferred layout. `Value` is `std::int32_t` for integers.
    template <detail::chain_value<T> Value = T>
    chain_array<Value> allocate(std::string_view array, std::size_t elements) const {
        const auto [shape, run] = preferred_form(array, std::is_integral_v<Value>);
        return {get_executor(), shape, elements, run};
    }

    const std::shared_ptr<const Executor>& get_executor() const noexcept;
    std::size_t num_kernels() const noexcept;
    /// What all kernels together read from main memory and write to it, for one element of each
    /// set.
    std::size_t bytes_per_element() const noexcept;
    /// A line for each kernel, with its steps, bytes, registers and floor. The form of this and of
    /// the next two may change between releases.
    const std::string& get_description() const noexcept;
    /// The steps as the compiler has them, and then each kernel's instructions.
    std::string get_ir() const;
    /// The generated source of each kernel that has any.
    std::vector<std::string> get_sources() const;

private:
    friend struct detail::chain_access;
    explicit ChainOperator(std::shared_ptr<const detail::chain_plan> planned)
        : plan_(std::move(planned)) {}
    std::pair<array_shape, std::size_t> preferred_form(std::string_view array, bool integers) const;

    std::shared_ptr<const detail::chain_plan> plan_;
};

}  // namespace sumac
