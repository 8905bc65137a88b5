#pragma once

#include "benchmark/settings.hpp"
#include "core/backend.hpp"

#include <filesystem>
#include <functional>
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
};

/// Each runs the product once on the case's operands, and owns what it needs.
using launcher_list = std::vector<std::function<void()>>;

/// Another way to compute the product, timed in the same run.
struct rival {
    std::string name;
    /// Its kernels for a case, if any. The fastest that gives the right answer counts.
    std::function<launcher_list(const benchmark_case&)> kernels;
    /// Threads that spin after a call would slow whatever runs next, so it cannot take turns.
    bool has_own_threads = false;
};

/// One of the back end's own kernels; as a serial block for a product that stays in a CPU's cache.
launcher_list launchers_of(const benchmark_case& on, const detail::kernel_spec& spec);

/// The vendor's BLAS, where it is installed.
rival vendor_blas();

/// Checks and times each operator, and prints a table. Throws if Sumac's result is wrong.
void run_benchmark(const benchmark_settings& settings, const std::vector<rival>& rivals);

}  // namespace sumac::app
