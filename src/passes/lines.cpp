#include "passes/lines.hpp"

#include "core/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace sumac::detail::passes {
namespace {

/// Each class is code of its own, with an instruction for each entry.
constexpr std::size_t max_classes = 48;
constexpr std::size_t max_class_entries = 8192;
/// A line's sums stay in registers.
constexpr std::size_t max_line_rows = 12;

struct line {
    std::vector<int> rows, cols;
};

/// Those of row `i` from `first` to `last`.
std::span<const int> columns_between(const csr_matrix& a, int i, int first, int last) {
    const auto whole = a.row(i);
    return {std::lower_bound(whole.begin(), whole.end(), first),
            std::lower_bound(whole.begin(), whole.end(), last)};
}

/// Rows join a line if their columns are most of its columns, or the other way round.
std::vector<line> grouped_rows(const csr_matrix& a, int first, int last) {
    std::vector<line> lines;
    std::vector<std::vector<std::size_t>> lines_at(a.cols);
    for (int i = 0; i < a.rows; ++i) {
        const auto cols = columns_between(a, i, first, last);
        std::size_t home = lines.size();
        for (std::size_t n = 0;
             !cols.empty() && n < std::min<std::size_t>(8, lines_at[cols[0]].size()); ++n) {
            const auto other = lines_at[cols[0]].rbegin()[static_cast<std::ptrdiff_t>(n)];
            const bool grows = cols.size() > lines[other].cols.size();
            const std::span<const int> known = lines[other].cols;
            const auto more = grows ? cols : known, fewer = grows ? known : cols;
            if (2 * fewer.size() > more.size() &&
                std::includes(more.begin(), more.end(), fewer.begin(), fewer.end())) {
                home = other;
                break;
            }
        }
        if (home == lines.size()) lines.emplace_back();
        lines[home].rows.push_back(i);
        if (cols.size() <= lines[home].cols.size()) continue;
        lines[home].cols.assign(cols.begin(), cols.end());
        for (const int j : cols) lines_at[j].push_back(home);
    }
    return lines;
}

std::vector<line> with_few_rows(const std::vector<line>& lines) {
    std::vector<line> cut;
    for (const auto& [rows, cols] : lines) {
        const auto parts = (rows.size() + max_line_rows - 1) / max_line_rows;
        const auto start = [&, &all = rows](std::size_t i) {
            return all.begin() + std::ptrdiff_t(all.size() * i / parts);
        };
        for (std::size_t i = 0; i < parts; ++i) cut.push_back({{start(i), start(i + 1)}, cols});
    }
    return cut;
}

/// For a matrix that repeats nothing: each group starts with the longest row left, and takes those
/// that share the most columns with it.
std::vector<line> packed_rows(const csr_matrix& a, int first, int last) {
    std::vector<int> left(a.rows);
    std::iota(left.begin(), left.end(), 0);
    std::vector<line> groups(ceil_div(left.size(), max_line_rows));
    for (std::size_t g = 0; g < groups.size(); ++g) {
        auto& [rows, cols] = groups[g];
        std::vector<char> is_read(a.cols);
        for (auto room = ceil_div(left.size(), groups.size() - g); room > 0; --room) {
            std::pair<int, std::size_t> best{std::numeric_limits<int>::min(), 0};
            for (std::size_t i = 0; i < left.size(); ++i) {
                int score = 0;
                for (const int j : columns_between(a, left[i], first, last))
                    score += rows.empty() || is_read[j] != 0 ? 1 : -2;
                if (score > best.first) best = {score, i};
            }
            rows.push_back(left[best.second]);
            left.erase(left.begin() + std::ptrdiff_t(best.second));
            for (const int j : columns_between(a, rows.back(), first, last)) is_read[j] = 1;
        }
        for (int j = 0; j < a.cols; ++j) {
            if (is_read[j] != 0) cols.push_back(j);
        }
    }
    return groups;
}

std::vector<double> block_of(const csr_matrix& a, const line& one) {
    std::vector<double> block(one.rows.size() * one.cols.size());
    for (std::size_t i = 0; i < one.rows.size(); ++i) {
        for (auto e = a.starts[one.rows[i]]; e < a.starts[one.rows[i] + 1]; ++e) {
            const auto place = std::lower_bound(one.cols.begin(), one.cols.end(), a.columns[e]);
            if (place != one.cols.end() && *place == a.columns[e])
                block[i * one.cols.size() + (place - one.cols.begin())] = a.values[e];
        }
    }
    return block;
}

bool has_same_steps(const std::vector<std::vector<int>>& known, const std::vector<int>& places) {
    for (std::size_t i = 0; i < places.size(); ++i) {
        if (known[i][0] - known[0][0] != places[i] - places[0]) return false;
    }
    return true;
}

bool has_same_values(const line_class& known, const std::vector<double>& block, double tolerance) {
    for (int i = 0; i < known.rows; ++i) {
        const auto row = std::span(block).subspan(std::size_t(i) * known.cols, known.cols);
        double largest = 0;
        for (const double x : row) largest = std::max(largest, std::abs(x));
        if (!std::equal(row.begin(), row.end(),
                        known.values.begin() + std::ptrdiff_t(i) * known.cols,
                        [&](double x, double y) { return std::abs(x - y) <= tolerance * largest; }))
            return false;
    }
    return true;
}

std::optional<std::vector<line_class>> classes_of(const csr_matrix& a,
                                                  const std::vector<line>& lines, double tolerance,
                                                  bool by_steps) {
    std::vector<line_class> classes;
    std::size_t entries = 0;
    for (const auto& one : lines) {
        const int m = static_cast<int>(one.rows.size()), k = static_cast<int>(one.cols.size());
        if (std::size_t(m) * k > max_class_entries) return std::nullopt;
        auto block = block_of(a, one);
        auto home = std::find_if(classes.begin(), classes.end(), [&](const line_class& known) {
            return known.rows == m && known.cols == k && has_same_values(known, block, tolerance) &&
                   (!by_steps || (has_same_steps(known.row_places, one.rows) &&
                                  has_same_steps(known.col_places, one.cols)));
        });
        if (home == classes.end()) {
            entries += block.size();
            if (classes.size() == max_classes || entries > max_class_entries) return std::nullopt;
            home = classes.insert(home, {m, k, std::move(block), std::vector<std::vector<int>>(m),
                                         std::vector<std::vector<int>>(k)});
        }
        for (int i = 0; i < m; ++i) home->row_places[i].push_back(one.rows[i]);
        for (int j = 0; j < k; ++j) home->col_places[j].push_back(one.cols[j]);
    }
    return classes;
}

/// Adds to a class those columns of `b` that lie within its lines, and marks them as taken.
bool take_columns(line_class& lines, const csr_matrix& b, int input, std::vector<int>& entries_left,
                  double tolerance) {
    std::optional<line_class> added;
    for (int index = 0; index < lines.lines(); ++index) {
        line one;
        std::map<int, int> entries;
        for (const auto& places : lines.row_places) {
            one.rows.push_back(places[index]);
            for (const int j : b.row(places[index])) ++entries[j];
        }
        for (const auto& [j, count] : entries) {
            if (entries_left[j] != count) continue;
            entries_left[j] = 0;
            one.cols.push_back(j);
        }
        const int cols = static_cast<int>(one.cols.size());
        const auto block = block_of(b, one);
        if (!added) added = {lines.rows, cols, block, {}, std::vector<std::vector<int>>(cols)};
        if (added->cols != cols || !has_same_values(*added, block, tolerance)) return false;
        for (int j = 0; j < cols; ++j) added->col_places[j].push_back(one.cols[j]);
    }
    for (std::ptrdiff_t i = lines.rows; i > 0; --i)
        lines.values.insert(lines.values.begin() + i * lines.cols,
                            added->values.begin() + (i - 1) * added->cols,
                            added->values.begin() + i * added->cols);
    lines.cols += added->cols;
    lines.col_places.insert(lines.col_places.end(), added->col_places.begin(),
                            added->col_places.end());
    lines.col_inputs.resize(lines.cols, input);
    return lines.values.size() <= max_class_entries;
}

}  // namespace

std::optional<line_lists> with_columns_of(line_lists lists, const csr_matrix& b, int input,
                                          double tolerance) {
    std::vector<int> entries_left(b.cols);
    for (const int j : b.columns) ++entries_left[j];
    for (auto& classes : lists) {
        for (auto& one : classes) {
            if (!take_columns(one, b, input, entries_left, tolerance)) return std::nullopt;
        }
    }
    if (std::count(entries_left.begin(), entries_left.end(), 0) < b.cols) return std::nullopt;
    return lists;
}

std::optional<std::vector<line_class>> lines_of(const csr_matrix& a, int first, int last,
                                                double tolerance) {
    const auto lines = with_few_rows(grouped_rows(a, first, last));
    // Lines of one direction have their values at the same distances, and so need no tables.
    auto by_values = classes_of(a, lines, tolerance, false);
    const bool repeats = by_values && (2 * by_values->size() <= lines.size() ||
                                       by_values->size() <= ceil_div(a.rows + 0ul, max_line_rows));
    if (!repeats && a.nnz() <= max_class_entries &&
        std::cmp_less_equal(a.rows, max_classes * max_line_rows)) {
        if (auto packed = classes_of(a, packed_rows(a, first, last), tolerance, false))
            return packed;
    }
    if (!by_values) return std::nullopt;
    auto by_steps = classes_of(a, lines, tolerance, true);
    return by_steps && by_steps->size() <= 4 * by_values->size() ? by_steps : by_values;
}

}  // namespace sumac::detail::passes
