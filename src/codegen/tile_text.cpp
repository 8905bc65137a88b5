#include "codegen/tile_text.hpp"

#include "core/arithmetic.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace sumac::detail::codegen {
namespace {

constexpr int max_job_height = 6;
/// A compiler bounds how deeply templates nest.
constexpr std::size_t max_steps_in_call = 32;
/// A product with more filled blocks is taken as dense, so that its groups share their code.
constexpr int max_sparse_blocks = 1024;

/// Some blocks of 8 rows of a product. It is a job for each strip of 16 columns.
struct block_group {
    const ir::tile_product* product;
    int first, height;
    /// For each term and each 4 of its columns, a bit for each block that is multiplied.
    std::vector<std::vector<unsigned>> filled;
    int blocks = 0, steps = 0;
    /// How long a job takes one warp.
    int cycles = 0;

    int strips() const { return ceil_div(product->columns, 16); }
};

int rows_of(const ir::tile_product& product) { return product.terms.front().a->rows; }

block_group group_of(const ir::tile_product& product, int first, int height, bool is_dense) {
    block_group group{&product, first, height, {}, 0, 0, 150 + 25 * height};
    for (const auto& [a, input] : product.terms) {
        auto& filled = group.filled.emplace_back(ceil_div(a->cols, 4));
        for (int i = 8 * first; i < std::min(8 * (first + height), a->rows); ++i) {
            for (const int j : a->row(i)) filled[j / 4] |= 1u << (i / 8 - first);
        }
        for (auto& bits : filled) {
            if (is_dense) bits = (1u << height) - 1;
            if (bits == 0) continue;
            group.blocks += std::popcount(bits);
            ++group.steps;
            // A sum is ready after two instructions' time.
            group.cycles += 17 * std::max(std::popcount(bits), 2);
        }
    }
    return group;
}

std::vector<block_group> groups_in(const ir::tile_product& product, int height, bool is_dense) {
    const int rows = ceil_div(rows_of(product), 8), count = ceil_div(rows, height);
    std::vector<block_group> groups;
    for (int i = 0, first = 0; i < count; first += groups.back().height, ++i)
        groups.push_back(group_of(product, first, ceil_div(rows - first, count - i), is_dense));
    return groups;
}

/// The longest come first, and those of one product with the same blocks stay together.
std::vector<block_group> groups_of(std::span<const ir::tile_product> products, int height) {
    std::vector<block_group> groups;
    for (const auto& product : products) {
        auto own = groups_in(product, height, false);
        int blocks = 0;
        for (const auto& one : own) blocks += one.blocks;
        if (blocks > max_sparse_blocks) own = groups_in(product, height, true);
        groups.insert(groups.end(), own.begin(), own.end());
    }
    std::ranges::stable_sort(groups, std::greater(), &block_group::cycles);
    return groups;
}

/// Tall groups read their input less often, and short ones keep more warps busy.
double cost_of(std::span<const block_group> groups, int warps) {
    std::vector<int> busy(warps);
    int accesses = 0, job = 0;
    for (const auto& group : groups) {
        for (int strip = 0; strip < group.strips(); ++strip) busy[job++ % warps] += group.cycles;
        accesses += 4 * group.steps * group.strips();
    }
    return *std::ranges::max_element(busy) + 0.3 * accesses;
}

void append_blocks(const block_group& group, std::vector<ir::word>& entries) {
    const auto start = entries.size();
    entries.resize(start + 32 * std::size_t(round_up(group.blocks, 2)));
    std::size_t block = 0;
    for (std::size_t term = 0; term < group.filled.size(); ++term) {
        const auto& a = *group.product->terms[term].a;
        std::vector<std::size_t> first_blocks;
        for (const auto bits : group.filled[term])
            first_blocks.push_back(std::exchange(block, block + std::popcount(bits)));
        for (int i = 8 * group.first; i < std::min(8 * (group.first + group.height), a.rows); ++i) {
            const unsigned above = (1u << (i / 8 - group.first)) - 1;
            for (auto e = a.starts[i]; e < a.starts[i + 1]; ++e) {
                const int j = a.columns[e];
                const auto n =
                    first_blocks[j / 4] + std::popcount(group.filled[term][j / 4] & above);
                const std::size_t lane = (i % 4 * 2 + i % 8 / 4) * 4 + j % 4;
                entries[start + (n / 2 * 32 + lane) * 2 + n % 2] = ir::word_of(a.values[e]);
            }
        }
    }
}

/// For groups that follow each other in one product, with the same blocks.
std::string jobs_text(const ir::kernel& k, std::span<const block_group> alike, int jobs_before,
                      table_pool& tables) {
    ir::constant_table table{ir::type::f64, {}};
    for (const auto& one : alike) append_blocks(one, table.entries);
    const auto& group = alike.front();
    const auto& product = *group.product;
    const int warps = k.settings.threads / 32, strips = group.strips();
    const int ahead = std::clamp((k.settings.registers - 32 - 8 * group.height) / 4, 2, 12);
    const int jobs = strips * static_cast<int>(alike.size());
    // In a loop with one group, the compiler would load the whole table before it, and spill that.
    const auto place = alike.size() > 1 ? fmt::format("job / {}", strips)
                       : jobs > warps   ? "(int)(job >> 1 & last >> 63)"
                                        : "0";
    const auto own = fmt::format("int job = (thread / 32 + {}) % {}; job < {}",
                                 warps - jobs_before % warps, warps, jobs);
    auto text = jobs <= warps ? fmt::format("    if ({}) {{\n", own)
                              : fmt::format("    NO_UNROLL for ({}; job += {}) {{\n", own, warps);
    text += fmt::format("        tile_job<{}, {}, {}, {}> sum(tables + {}, {}, job % {});\n",
                        group.height, product.columns, ceil_div(group.blocks, 2), ahead,
                        tables.add(table), place, strips);
    int taken = 0;
    for (std::size_t term = 0; term < product.terms.size(); ++term) {
        const auto& [a, input] = product.terms[term];
        const std::span filled = group.filled[term];
        for (std::size_t step = 0; step < filled.size(); step += max_steps_in_call) {
            const auto some =
                filled.subspan(step, std::min(max_steps_in_call, filled.size() - step));
            text += fmt::format("        sum.add<{}, {}, {}, {}, {}, {}>({});\n", 4 * step, a->cols,
                                input.row_stride, input.column_stride, taken, fmt::join(some, ", "),
                                scratch_start(k.buffers[input.buffer]));
            for (const auto bits : some) taken += std::popcount(bits);
        }
    }
    return text + fmt::format("        sum.store<{}, {}, {}>({}, {} + {} * {});\n    }}\n",
                              rows_of(product), product.output.row_stride,
                              product.output.column_stride,
                              scratch_start(k.buffers[product.output.buffer]), 8 * group.first,
                              place, 8 * group.height);
}

}  // namespace

std::string scratch_start(const ir::buffer& scratch) {
    return fmt::format("(SHARED {}*)((SHARED char*)stages + {})", c_name(scratch.element),
                       scratch.origin);
}

tile_text to_tile_text(const ir::kernel& k, std::span<const ir::tile_product> products,
                       table_pool& tables) {
    if (products.empty()) return {};
    const int warps = k.settings.threads / 32;
    auto groups = groups_of(products, 1);
    for (int height = 2; height <= std::min(max_job_height, k.settings.registers / 16); ++height) {
        auto taller = groups_of(products, height);
        if (cost_of(taller, warps) < cost_of(groups, warps)) groups = std::move(taller);
    }
    const auto differ = [](const block_group& a, const block_group& b) {
        return a.product != b.product || a.first + a.height != b.first || a.height != b.height ||
               a.filled != b.filled;
    };
    tile_text text;
    for (std::span<const block_group> left = groups; !left.empty();) {
        const std::size_t before = std::ranges::adjacent_find(left, differ) - left.begin();
        const auto alike = left.first(std::min(before + 1, left.size()));
        text.statements += jobs_text(k, alike, text.jobs, tables);
        text.jobs += static_cast<int>(alike.size()) * alike.front().strips();
        left = left.subspan(alike.size());
    }
    return text;
}

}  // namespace sumac::detail::codegen
