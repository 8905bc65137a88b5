#pragma once

#include "benchmark/settings.hpp"
#include "core/backend.hpp"

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace sumac::app {

struct benchmark_settings {
    std::vector<std::filesystem::path> files;
    product_settings product;
    std::filesystem::path csv;
    bool untuned = false;
};

/// One operator on scratch operands, as a rival sees it.
struct benchmark_case {
    const std::string& name;
    const detail::Backend& backend;
    const detail::product& task;
    const detail::operands& args;
    /// The median seconds of a product; nothing if its result is wrong.
    std::function<std::optional<double>(const std::function<void()>&)> measure;
};

/// Another way to compute the product, timed in the same run.
struct rival {
    std::string name;
    /// Nothing if it has no kernel for the case.
    std::function<std::optional<double>(const benchmark_case&)> seconds;
};

/// The vendor's BLAS, where it is installed.
rival vendor_blas();

/// Checks and times each operator, and prints a table. Throws if Sumac's result is wrong.
void run_benchmark(const benchmark_settings& settings, const std::vector<rival>& rivals);

}  // namespace sumac::app
