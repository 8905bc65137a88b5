#pragma once

#include "core/backend.hpp"

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace sumac::detail {

/// A `matrix_view` of either precision.
struct any_view {
    const void* data;
    std::size_t rows, cols, ld;
};

/// A view's bytes: `rows` runs of `length`, `pitch` apart, from `first` to `end`.
struct footprint {
    std::uintptr_t first, end;
    std::size_t rows, length, pitch;
};

template <typename... Arguments>
[[noreturn, gnu::noinline]] void refuse(fmt::format_string<Arguments&...> text,
                                        Arguments... arguments) {
    throw std::invalid_argument(fmt::format(text, arguments...));
}

/// Throws std::invalid_argument for a view that is not valid.
footprint footprint_of(std::string_view name, const any_view& view, std::size_t size);

/// Exact, since two views may be different columns of one matrix.
bool overlap(const footprint& b, const footprint& c);

/// One array of a chain's call.
struct used_memory {
    std::string_view name;
    footprint bytes;
    bool written;
};

/// Throws std::invalid_argument if `added` overlaps one of `earlier`, and either is written.
void require_apart(const used_memory& added, std::span<const used_memory> earlier);

void require_reachable(const Backend& backend, std::string_view name, const void* data);

/// Throws std::invalid_argument unless B and C fit A and each other, and share no entry.
operands checked_operands(const product& task, const any_view& b, const any_view& c);

}  // namespace sumac::detail
