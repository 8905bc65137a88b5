#include "backends/simt/direct_kernel.hpp"

#include "backends/simt/definitions.hpp"
#include "backends/simt/engine.hpp"
#include "core/arithmetic.hpp"
#include "kernels/embedded.hpp"
#include "plan/row_groups.hpp"

#include <algorithm>

namespace sumac::detail {
namespace {

/// As in direct.cuh. Positions and sizes of tables count 4-byte words.
struct direct_layout {
    std::int32_t passes, rounds;
    std::uint32_t outputs_at, counts_at, values_at, slice_words;
};

/// The tables that direct.cuh describes. Slice s takes groups s, s + slices, and so on.
class direct_schedule {
public:
    direct_schedule(const product& task, const kernel_spec& spec)
        : depth_(shape_of(spec).depth),
          group_rows_(shape_of(spec).value_lanes * spec["height"]),
          value_type_(value_type(spec, task.type)) {
        const auto groups = group_rows(task.a, group_rows_);
        const std::size_t slices = spec["slices"];
        std::vector<std::size_t> slice_blocks(slices);
        for (std::size_t i = 0; i < groups.size(); ++i) {
            pass_blocks_ = std::max(pass_blocks_, blocks_of(groups[i]));
            slice_blocks[i % slices] += blocks_of(groups[i]);
        }
        pass_blocks_ = round_up(pass_blocks_, spec["round"]);
        const auto passes = ceil_div(groups.size(), slices);
        ragged = std::any_of(slice_blocks.begin(), slice_blocks.end(),
                             [&](auto blocks) { return blocks != passes * pass_blocks_; });
        const auto value_words = *std::max_element(slice_blocks.begin(), slice_blocks.end()) *
                                 depth_ * group_rows_ * size_of(value_type_) / 4;
        layout.passes = static_cast<int>(passes);
        layout.rounds = static_cast<int>(pass_blocks_) / spec["round"];
        layout.outputs_at = passes * pass_blocks_ * depth_;
        layout.counts_at = layout.outputs_at + passes * group_rows_;
        layout.values_at = round_up(layout.counts_at + passes, 32);
        layout.slice_words = round_up(layout.values_at + value_words, 32);

        words.resize(slices * layout.slice_words);
        for (std::size_t slice = 0; slice < slices; ++slice) {
            auto* tables = words.data() + slice * layout.slice_words;
            std::fill_n(tables, layout.counts_at, -1);
            std::size_t first_block = 0;
            for (auto i = slice; i < groups.size(); i += slices) {
                write_pass(task.a, groups[i], i / slices, first_block, tables);
                first_block += blocks_of(groups[i]);
            }
        }
    }

    direct_layout layout{};
    bool ragged;  // whether any pass has padding
    std::vector<std::int32_t> words;

private:
    std::size_t blocks_of(const row_group& group) const {
        return ceil_div(group.columns.size(), depth_);
    }

    void write_pass(const csr_matrix& a, const row_group& group, std::size_t pass,
                    std::size_t first_block, std::int32_t* tables) const {
        std::copy(group.rows.begin(), group.rows.end(),
                  tables + layout.outputs_at + pass * group_rows_);
        tables[layout.counts_at + pass] = static_cast<int>(blocks_of(group));
        const auto values = dense_block(a, group, group_rows_);
        for (std::size_t i = 0; i < blocks_of(group) * depth_; ++i) {
            // Padding inside a block multiplies the group's last row of B by zero.
            tables[pass * pass_blocks_ * depth_ + i] =
                group.columns[std::min(i, group.columns.size() - 1)];
            for (int row = 0; row < group_rows_ && i < group.columns.size(); ++row) {
                write_value(tables + layout.values_at,
                            ((first_block + i / depth_) * group_rows_ + row) * depth_ + i % depth_,
                            values[i * group_rows_ + row], value_type_);
            }
        }
    }

    std::size_t depth_;
    int group_rows_;
    precision value_type_;
    std::size_t pass_blocks_ = 1;
};

class DirectKernel final : public Kernel {
public:
    DirectKernel(const SimtBackend& backend, const product& task, const kernel_spec& spec,
                 const direct_schedule& schedule)
        : type_(task.type),
          layout_(schedule.layout),
          threads_(spec["threads"]),
          block_columns_(std::size_t{threads_} / shape_of(spec).team / spec["slices"] *
                         spec["strips"] * shape_of(spec).strip_packs * pack_width(type_)),
          shared_bytes_(spec["resident"] ? schedule.words.size() * 4 : 0),
          tables_(backend.upload(std::as_bytes(std::span(schedule.words)))),
          program_(backend.compile({"sumac_direct",
                                    engine_definitions(task, spec) +
                                        definitions({{"THREADS", threads_},
                                                     {"SLICES", spec["slices"]},
                                                     {"ROUND", spec["round"]},
                                                     {"TOGETHER", std::max(spec["step"], 1)},
                                                     {"RAGGED", schedule.ragged}}),
                                    engine_files(spec).append(embedded::direct)})),
          max_blocks_(grid_limit(backend.target(), spec["waves"], threads_,
                                 program_->configure(threads_, shared_bytes_))) {}

    void launch(const operands& args) const override {
        const auto blocks = std::min(ceil_div(args.n, block_columns_), max_blocks_);
        const int aligned = takes_whole_packs(args, type_);
        program_->launch(
            {static_cast<unsigned>(blocks), threads_, shared_bytes_},
            {args.b, args.ldb, args.c, args.ldc, args.n, aligned, tables_.get(), layout_});
    }

private:
    precision type_;
    direct_layout layout_;
    unsigned threads_;
    std::size_t block_columns_;
    std::size_t shared_bytes_;
    owned_memory tables_;
    std::unique_ptr<Program> program_;
    std::size_t max_blocks_;
};

}  // namespace

std::unique_ptr<Kernel> build_direct(const SimtBackend& backend, const product& task,
                                     const kernel_spec& spec) {
    const auto& target = backend.target();
    const int threads = spec["threads"];
    if (!engine_suits(spec, target) || sum_registers(spec, task.type) > max_sum_registers ||
        threads < 1 || threads > target.max_threads || spec["slices"] < 1 ||
        spec["slices"] > threads || spec["round"] < 1 || spec["round"] > 32 ||
        threads % (shape_of(spec).team * spec["slices"]) != 0) {
        return nullptr;
    }
    const int teams = threads / shape_of(spec).team;
    if (const int step = spec["step"];
        step > 1 && (shape_of(spec).team != target.lanes || teams / spec["slices"] % step != 0 ||
                     teams / step > 15)) {
        return nullptr;
    }
    const direct_schedule schedule(task, spec);
    const bool fits = schedule.words.size() * 4 <= target.block_shared_bytes;
    return std::make_unique<DirectKernel>(backend, task, fits ? spec : spec.with("resident", 0),
                                          schedule);
}

}  // namespace sumac::detail
