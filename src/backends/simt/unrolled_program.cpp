#include "backends/simt/unrolled_program.hpp"

#include "core/arithmetic.hpp"
#include "plan/row_groups.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sumac::detail {
namespace {

using step = unrolled_step;

std::vector<step> additions(const pattern& a, std::span<const int> rows) {
    std::vector<step> steps;
    for (const int row : rows) {
        for (auto entry = a.starts[row]; entry < a.starts[row + 1]; ++entry) {
            steps.push_back({step::add, row, a.columns[entry], entry});
        }
    }
    std::stable_sort(steps.begin(), steps.end(),
                     [](const step& x, const step& y) { return x.column < y.column; });
    return steps;
}

std::vector<step> unroll_slice(const pattern& a, std::span<const int> rows, bool reads_c,
                               std::size_t batch, int ahead) {
    std::vector<std::pair<int, step>> timed;  // with the number of additions that come before
    std::vector<char> loaded(a.cols);
    int now = 0;
    while (!rows.empty()) {
        const auto summed = rows.first(batch == 0 ? rows.size() : std::min(batch, rows.size()));
        rows = rows.subspan(summed.size());
        for (const int row : summed) {
            if (reads_c) timed.push_back({now - ahead, {step::fetch, row}});
        }
        for (const int row : summed) timed.push_back({now, {step::start, row}});
        for (const step& add : additions(a, summed)) {
            if (!std::exchange(loaded[add.column], 1)) {
                timed.push_back({now - ahead, {step::load, 0, add.column}});
            }
            timed.emplace_back(now++, add);
        }
        for (const int row : summed) timed.push_back({now, {step::store, row}});
    }
    std::stable_sort(timed.begin(), timed.end(),
                     [](const auto& x, const auto& y) { return x.first < y.first; });
    std::vector<step> steps;
    steps.reserve(timed.size());
    for (const auto& entry : timed) steps.push_back(entry.second);
    return steps;
}

}  // namespace

unrolled_program unroll(const pattern& a, bool reads_c, const kernel_spec& spec) {
    unrolled_program program;
    for (const auto& slice : group_rows(a, ceil_div(a.rows, spec["slices"]))) {
        program.push_back(unroll_slice(a, slice.rows, reads_c, spec["batch"], spec["ahead"]));
    }
    return program;
}

std::string program_text(const unrolled_program& program,
                         const std::function<std::string(const unrolled_step&)>& arguments) {
    constexpr std::array names{"FETCH", "LOAD", "START", "ADD", "STORE"};
    std::string text = "#define PROGRAM";
    for (std::size_t slice = 0; slice < program.size(); ++slice) {
        text += " \\\n  SLICE(" + std::to_string(slice) + ") {";
        for (const step& next : program[slice]) {
            text.append(" \\\n    ").append(names[next.what]).append("(" + arguments(next) + ")");
        }
        text += " }";
    }
    return text + "\n";
}

}  // namespace sumac::detail
