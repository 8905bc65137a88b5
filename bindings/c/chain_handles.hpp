#pragma once

#include "calls.hpp"
#include "chain/chain_access.hpp"

#include <map>
#include <mutex>
#include <variant>

namespace sumac::c_interface {

template <template <typename> typename Kind>
using in_either_precision = std::variant<Kind<float>, Kind<double>>;

/// In the order of `sumac_type`.
using any_chain_array =
    std::variant<chain_array<float>, chain_array<double>, chain_array<std::int32_t>>;

template <typename Value>
using by_name = std::map<std::string, Value, std::less<>>;

const char* name_of(sumac_type type);

/// Throws unless `given` comes from merging or splitting the `declared` axes of an element, and
/// those of the elements after them. Both have the fastest axis first.
void require_axes(std::string_view name, std::span<const std::size_t> given,
                  const std::vector<std::size_t>& declared);

}  // namespace sumac::c_interface

struct sumac_chain {
    sumac::c_interface::in_either_precision<sumac::chain> steps;

    const sumac::detail::ir::program& program() const {
        return std::visit(
            [](auto& one) -> auto& { return sumac::detail::chain_access::program(one); }, steps);
    }
};

struct sumac_chain_operator {
    sumac_chain declared;
    sumac::c_interface::in_either_precision<sumac::ChainOperator> planned;
    /// A text is printed when it is first asked for.
    mutable std::mutex printing;
    mutable sumac::c_interface::by_name<std::string> texts;
};

struct sumac_chain_array {
    std::string name;
    std::shared_ptr<sumac::c_interface::any_chain_array> values;
};

struct sumac_communicator {
    sumac::communicator ranks;
};

struct sumac_arguments {
    /// An array or a scalar.
    struct value {
        sumac::detail::chain_operand operand;
        sumac_type type;
        std::shared_ptr<const void> owner;
    };

    sumac::c_interface::by_name<std::size_t> sizes;
    sumac::c_interface::by_name<value> values;
    sumac::c_interface::by_name<std::vector<std::int64_t>> maps;
    sumac::c_interface::by_name<std::vector<std::int32_t>> owners;
    sumac::communicator ranks;
    sumac::c_interface::by_name<std::vector<std::size_t>> shapes;
};

struct sumac_bound_chain {
    sumac_chain declared;
    /// Of the arrays that Sumac allocated, which outlive the launches.
    sumac::c_interface::by_name<std::shared_ptr<const void>> owners;
    sumac::c_interface::in_either_precision<sumac::bound_chain> bound;
};
