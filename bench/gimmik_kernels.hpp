#pragma once

#include "core/backend.hpp"

#include <filesystem>
#include <functional>
#include <string>

namespace sumac::bench {

/// Loads, in turn, each kernel that gimmik_candidates.py wrote to `folder`, and passes `visit` its
/// name and a function that launches it on `args`. Throws if they were built for another product.
void for_each_gimmik_kernel(
    const detail::Backend& cuda, const std::filesystem::path& folder, const detail::product& task,
    const detail::operands& args,
    const std::function<void(const std::string&, const std::function<void()>&)>& visit);

}  // namespace sumac::bench
