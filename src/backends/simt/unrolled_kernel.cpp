#include "backends/simt/unrolled_kernel.hpp"

#include "backends/simt/definitions.hpp"
#include "core/arithmetic.hpp"
#include "kernels/embedded.hpp"
#include "plan/row_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace sumac::detail {
namespace {

/// Sums some rows, taking B's rows in ascending order and loading those that are not yet `loaded`.
void write_batch(std::string& text, const product& task, std::span<const int> rows,
                 std::vector<char>& loaded) {
    const auto out = std::back_inserter(text);
    std::vector<std::tuple<int, int, double>> entries;
    for (const int row : rows) {
        fmt::format_to(out, " START({})", row);
        const auto values = task.a.row_values(row);
        for (std::size_t i = 0; i < values.size(); ++i) {
            entries.emplace_back(task.a.row(row)[i], row, values[i]);
        }
    }
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, row, value] : entries) {
        if (!std::exchange(loaded[column], 1)) fmt::format_to(out, " \\\n    LOAD({})", column);
        fmt::format_to(out, " ADD({}, {}, {})", row, column, literal(value, task.type));
    }
    text += " \\\n   ";
    for (const int row : rows) fmt::format_to(out, " STORE({})", row);
}

std::string program_text(const product& task, int slices, int batch) {
    std::string text = "#define PROGRAM";
    int index = 0;
    for (const auto& slice : group_rows(task.a, ceil_div(task.a.rows, slices))) {
        text += fmt::format(" \\\n  SLICE({}) {{", index++);
        std::vector<char> loaded(task.a.cols);
        for (std::span<const int> rows = slice.rows; !rows.empty();) {
            const auto count = batch == 0 ? rows.size() : std::min<std::size_t>(batch, rows.size());
            write_batch(text, task, rows.first(count), loaded);
            rows = rows.subspan(count);
        }
        text += " }";
    }
    return text + "\n";
}

class UnrolledKernel final : public Kernel {
public:
    UnrolledKernel(const SimtBackend& backend, const product& task, const kernel_spec& spec)
        : type_(task.type),
          threads_(spec["threads"]),
          width_(spec["width"]),
          fixed_n_(spec["fixed"] ? task.columns : 0),
          block_columns_(threads_ / spec["slices"] * width_),
          launch_columns_(backend.target().max_grid_threads / threads_ * block_columns_),
          shared_(spec["cap"] ? backend.target().unit_shared_bytes / spec["cap"] - 1024 : 0),
          program_(backend.compile({"sumac_unrolled",
                                    type_definitions(type_, spec["width"]) + beta_definitions(task) +
                                        definitions({{"THREADS", threads_},
                                                     {"MIN_BLOCKS", spec["blocks"]},
                                                     {"LOAD_HINT", spec["ld"]},
                                                     {"STORE_HINT", spec["st"]},
                                                     {"SLICES", spec["slices"]},
                                                     {"FIXED_N", fixed_n_}}) +
                                        program_text(task, spec["slices"], spec["batch"]),
                                    std::string(embedded::unrolled)})) {
        if (shared_) program_->configure(threads_, shared_, 0);
    }

    bool accepts(const operands& args) const override {
        const bool fits_n = fixed_n_ == 0 || (args.n == fixed_n_ && args.ldb == fixed_n_ &&
                                              args.ldc == fixed_n_ && args.n <= launch_columns_);
        return fits_n && args.n % width_ == 0 && args.aligned_to(width_ * size_of(type_), type_);
    }

    void launch(const operands& args) const override {
        for (std::size_t first = 0; first < args.n; first += launch_columns_) {
            const std::size_t n = std::min(args.n - first, launch_columns_);
            const void* b = static_cast<const std::byte*>(args.b) + first * size_of(type_);
            const void* c = static_cast<std::byte*>(args.c) + first * size_of(type_);
            program_->launch({static_cast<unsigned>(ceil_div(n, block_columns_)), threads_, shared_},
                             {b, args.ldb, c, args.ldc, n});
        }
    }

private:
    precision type_;
    unsigned threads_;
    std::size_t width_;
    std::size_t fixed_n_;
    std::size_t block_columns_;
    std::size_t launch_columns_;
    std::size_t shared_;
    std::unique_ptr<Program> program_;
};

}  // namespace

std::unique_ptr<Kernel> build_unrolled(const SimtBackend& backend, const product& task,
                                       const kernel_spec& spec) {
    const int threads = spec["threads"];
    const int slices = spec["slices"];
    const auto width = static_cast<unsigned>(spec["width"]);
    const bool valid = threads > 0 && threads <= backend.target().max_threads && slices > 0 &&
                       slices <= task.a.rows && threads % slices == 0 &&
                       std::has_single_bit(width) && width * size_of(task.type) <= 16;
    return valid ? std::make_unique<UnrolledKernel>(backend, task, spec) : nullptr;
}

std::optional<kernel_spec> unrolled_fallback(const kernel_spec& spec) {
    if (spec.family != "unrolled" || (spec["width"] == 1 && !spec["fixed"])) return std::nullopt;
    return spec.with("width", 1).with("fixed", 0);
}

}  // namespace sumac::detail
