#pragma once

#include <functional>
#include <memory>
#include <optional>

namespace sumac::python {

void run_interruptibly(std::function<void()> work);

/// Gives `plan()`, unless a signal's handler raises first, as that of Ctrl-C does. Call it without
/// the GIL. A vendor's compiler cannot be stopped, so `plan` may outlive the call, and must own all
/// that it uses.
template <typename Plan>
auto interruptibly(Plan plan) {
    const auto result = std::make_shared<std::optional<decltype(plan())>>();
    run_interruptibly([result, plan = std::move(plan)] { result->emplace(plan()); });
    return std::move(**result);
}

}  // namespace sumac::python
