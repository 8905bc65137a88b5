#include "codegen/prefetch_stream.hpp"

#include "core/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sumac::detail::codegen {
namespace {

constexpr std::size_t line_bytes = 64;
/// For one buffer in one task.
constexpr std::size_t max_prefetch_statements = 32;

std::size_t instructions_of(const ir::task& task) { return task.items * task.body.code.size(); }

}  // namespace

bool has_vectors_inside(const ir::kernel& k, int lanes) {
    const std::size_t bytes = std::size_t(k.settings.elements) * ir::bytes_of(k.real);
    return k.settings.elements > lanes && (k.settings.across != 0 || bytes == line_bytes);
}

prefetch_stream::prefetch_stream(const ir::kernel& k, int lanes) : k_(k), lanes_(lanes) {
    if (k.settings.ahead == 0) return;
    const auto note = [&](const ir::instruction& one) {
        const auto& buffer = k.buffers[one.immediate];
        if (buffer.what == ir::buffer::kind::global && buffer.rows == 1 &&
            buffer.block > buffer.run && k.settings.elements % buffer.run == 0)
            buffers_.insert(one.immediate);
    };
    for (const auto& phase : k.phases) {
        for (const auto& task : phase.tasks) {
            work_ += instructions_of(task);
            for (const auto& one : task.body.code) {
                if (ir::is_at_own_element(one)) note(one);
            }
        }
    }
    for (const auto buffer : buffers_) lines_ += lines_of(buffer);
}

std::size_t prefetch_stream::lines_of(std::size_t buffer) const {
    const auto& one = k_.buffers[buffer];
    return ceil_div(k_.settings.elements / one.run * one.block * ir::bytes_of(one.element),
                    line_bytes);
}

std::vector<std::string> prefetch_stream::share_of(const ir::task& task) {
    std::vector<std::string> statements;
    if (lines_ == 0) return statements;
    const auto begin = lines_ * work_done_ / work_;
    work_done_ += instructions_of(task);
    const auto end = lines_ * work_done_ / work_;
    const auto& settings = k_.settings;
    const std::size_t vectors = settings.elements / lanes_, turns = vectors * task.items;
    const auto turn = has_vectors_inside(k_, lanes_)
                          ? fmt::format("((u64)item * {} + (u64)(start - tile) / LANES)", vectors)
                          : fmt::format("((u64)(start - tile) / LANES * {} + item)", task.items);
    std::size_t passed = 0;
    for (const auto index : buffers_) {
        const auto first = std::exchange(passed, passed + lines_of(index));
        const auto from = std::max(first, begin), to = std::min(passed, end);
        if (from >= to) continue;
        const auto& buffer = k_.buffers[index];
        const auto start =
            fmt::format("in->slots[{}] + (u64)(tile + {}) / {} * {}",
                        k_.arguments[buffer.origin].index, settings.ahead * settings.elements,
                        buffer.run, buffer.block * ir::bytes_of(buffer.element));
        const auto each_turn = ceil_div(to - from, turns);
        const auto burst = ceil_div(each_turn, max_prefetch_statements);
        for (std::size_t line = 0; line < each_turn; line += burst) {
            statements.push_back(fmt::format("prefetch_lines({}, {} * {} / {} + {}, {});", start,
                                             turn, to - from, turns, from - first + line,
                                             std::min(burst, each_turn - line)));
        }
    }
    return statements;
}

}  // namespace sumac::detail::codegen
