#pragma once

#include "ir/function.hpp"

#include <optional>

namespace sumac::detail::ir {

/// Runs a function, one point at a time.
class function_interpreter {
public:
    struct fault {
        std::size_t message;
        std::int64_t number;
    };

    /// Refers to `f`.
    explicit function_interpreter(const function& f);

    /// Takes the values of each parameter, and gives the first fault.
    std::optional<fault> run(const std::vector<std::vector<word>>& inputs);
    word operator[](value v) const { return values_[v]; }
    std::vector<word>& local(std::size_t number) { return locals_[number]; }

private:
    const function& f_;
    std::vector<word> values_;
    std::vector<std::vector<word>> locals_;
    /// For each end of a region, the other one.
    std::vector<value> partners_;
};

}  // namespace sumac::detail::ir
