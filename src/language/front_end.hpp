#pragma once

#include "ir/function.hpp"

#include <memory>

// The language of steps: docs/language.md defines it.
namespace sumac::detail::language {

/// A name that a step is given.
struct parameter {
    std::string name;
    ir::type type;
    /// None for a scalar.
    std::vector<int> dimensions;
    bool is_read = true;
    bool is_written = false;
    /// Whether it becomes a local that stands for it, and has no inputs and results.
    bool stays_in_memory = false;
};

/// Translates the sources of one chain, in their order. A mistake throws VendorError with the
/// source's name and the line, and ends the use of this object.
class front_end {
public:
    explicit front_end(ir::type real);
    front_end(const front_end&) = delete;
    front_end& operator=(const front_end&) = delete;
    ~front_end();

    void add_library(const std::string& source);
    /// The function's inputs and results are numbered as the parameters are.
    ir::function translate(const std::string& name, const std::string& source,
                           const std::vector<parameter>& parameters);

private:
    struct state;
    std::unique_ptr<state> state_;
};

}  // namespace sumac::detail::language
