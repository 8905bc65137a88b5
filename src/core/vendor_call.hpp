#pragma once

#include "core/shared_library.hpp"

#include <functional>
#include <string>
#include <utility>

namespace sumac::detail {

/// A vendor library whose functions return a status, with 0 for success.
struct vendor_library {
    shared_library library;
    /// Throws the error for a failed call.
    std::function<void(const char* call, int status)> raise;
};

/// One function of a vendor library. Calling it checks the status.
template <typename... Arguments>
class vendor_call {
public:
    vendor_call() = default;
    vendor_call(const vendor_library& vendor, const char* name)
        : vendor_(&vendor),
          name_(name),
          function_(vendor.library.function<int(Arguments...)>(name)) {}

    void operator()(Arguments... arguments) const { check(function_(arguments...)); }

    /// For callers that expect some failures, or must not throw.
    int status(Arguments... arguments) const noexcept { return function_(arguments...); }

    void check(int status) const {
        if (status != 0) vendor_->raise(name_, status);
    }

    const char* name() const noexcept { return name_; }

private:
    const vendor_library* vendor_ = nullptr;
    const char* name_ = nullptr;
    int (*function_)(Arguments...) = nullptr;
};

}  // namespace sumac::detail
