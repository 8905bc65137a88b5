#pragma once

#include <sumac/sumac.h>
#include <sumac/executor.hpp>

#include "chain/declarations.hpp"
#include "core/float_mode.hpp"

#include <algorithm>
#include <cstring>

struct sumac_executor {
    std::shared_ptr<const sumac::Executor> exec;
    std::string description = exec->get_description();
};

// How a call of the C interface checks its arguments, and turns an exception into a status.
namespace sumac::c_interface {

using detail::refuse;
using detail::require;

/// Makes the exception that is being handled this thread's last error.
sumac_status current_failure() noexcept;

template <typename Call>
sumac_status guarded(const Call& call) noexcept {
    try {
        call();
        return SUMAC_SUCCESS;
    } catch (...) {
        return current_failure();
    }
}

template <typename T>
T* required(T* pointer, const char* name) {
    if (!pointer) refuse("{} is NULL", name);
    return pointer;
}

template <typename T>
std::span<T> required(T* first, std::size_t count, const char* name) {
    require(count < std::size_t{1} << 56, "the count for {} is negative or too large", name);
    return {count > 0 ? required(first, name) : first, count};
}

template <typename Handle, typename Make>
sumac_status create(Handle** handle, const Make& make) noexcept {
    return guarded([&] {
        const detail::standard_floats standard;
        *required(handle, "the place for the new handle") = nullptr;
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` catches it
        *handle = new Handle(make());
    });
}

inline const std::shared_ptr<const Executor>& executor_of(const sumac_executor* executor) {
    return required(executor, "the executor")->exec;
}

inline void require_only(sumac_flags flags, sumac_flags allowed, const char* taker) {
    require((flags & ~allowed) == 0, "{} does not take the flags {:#x}", taker, flags & ~allowed);
}

/// A caller that was built with an earlier header has fewer fields. One that was built with a later
/// header has more, which must keep their defaults.
template <typename Options>
Options known_options(const Options* options, const char* type, std::size_t first_release_size) {
    Options known{};
    if (!options) return known;
    require(options->size >= first_release_size && options->size <= 4096,
            "the options' size must be set to sizeof({})", type);
    const auto shared = std::min(options->size, sizeof known);
    const auto* bytes = reinterpret_cast<const char*>(options);
    require(std::none_of(bytes + shared, bytes + options->size, [](char c) { return c; }),
            "an option is set that Sumac {} does not have", sumac_version());
    std::memcpy(&known, options, shared);
    return known;
}

}  // namespace sumac::c_interface
