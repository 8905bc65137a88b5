#include "commands.hpp"
#include "operator/tuning_database.hpp"
#include "plan/cache_folder.hpp"
#include "plan/kernel_cache.hpp"

#include <fmt/format.h>

namespace sumac::app {
namespace {

using namespace detail;

std::filesystem::path required_folder() {
    if (auto folder = cache_folder()) return *folder;
    throw std::runtime_error(
        "there is no cache: SUMAC_CACHE_DIR, XDG_CACHE_HOME and HOME are not set");
}

}  // namespace

void list_cache() {
    fmt::print("folder   {}\n", required_folder().string());
    const auto files = kernel_cache().files();
    double bytes = 0;
    for (const auto& file : files) bytes += static_cast<double>(file.bytes);
    fmt::print("kernels  {} compiled, {:.1f} MiB\n", files.size(), bytes / (1 << 20));

    const auto winners = tuning_database(*tuning_database::default_path()).entries();
    fmt::print("winners  {} tuned\n", winners.size());
    for (const auto& entry : winners) {
        fmt::print("  {:.8} {} x {}, nnz {}, {}, beta {}, n {}: {:.5g} us\n    on {}; {}\n    {}\n",
                   entry.key.content, entry.rows, entry.cols, entry.nnz, entry.key.precision,
                   entry.key.beta, entry.n, 1e6 * entry.seconds, entry.key.device,
                   entry.key.compiler, entry.kernel);
    }
}

void clear_cache() {
    const auto folder = required_folder();
    kernel_cache().clear();
    tuning_database(*tuning_database::default_path()).clear();
    fmt::print("Cleared {}\n", folder.string());
}

}  // namespace sumac::app
