#pragma once

#include <sumac/array.hpp>
#include <sumac/chain_steps.hpp>

#include <cstdint>
#include <span>

namespace sumac {

template <typename T>
class ChainOperator;

/// An array in the layout that its device prefers, from `ChainOperator::allocate`. It suits any
/// array of its shape, in any chain of that precision on that device.
template <typename Value>
class SUMAC_API chain_array {  // NOLINT(bugprone-exception-escape): moving an `array` may copy
public:
    /// Both take the host's memory, as `[element][component][variable][point]`, and block.
    void copy_from(std::span<const Value> plain);
    void copy_to(std::span<Value> plain) const;

    const array_shape& get_shape() const noexcept { return shape_; }
    std::size_t get_elements() const noexcept { return elements_; }
    /// How many values the plain form has.
    std::size_t get_size() const noexcept {
        return elements_ * shape_.components * shape_.variables * shape_.points;
    }

private:
    template <typename>
    friend class ChainOperator;
    template <typename>
    friend class chain_argument;
    friend struct detail::chain_access;
    chain_array(std::shared_ptr<const Executor> exec, const array_shape& shape,
                std::size_t elements, std::size_t run);

    array_shape shape_;
    std::size_t elements_;
    std::size_t run_;
    array<Value> values_;
};

}  // namespace sumac
