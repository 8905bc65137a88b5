#include "plan/row_groups.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sumac::detail {
namespace {

/// How many free rows of one column are considered; this keeps dense matrices in linear time.
constexpr std::size_t rows_per_column = 96;

class row_grouper {
public:
    explicit row_grouper(const pattern& a)
        : a_(a),
          by_column_(transposed(a)),
          first_free_(a.cols),
          in_group_(a.cols),
          taken_(a.rows),
          shared_(a.rows) {}

    row_group next_group(int size) {
        row_group group;
        while (static_cast<int>(group.rows.size()) < size) add(best_row(), group);
        for (const int row : neighbours_) shared_[row] = 0;
        neighbours_.clear();
        for (const int column : group.columns) in_group_[column] = 0;
        std::sort(group.columns.begin(), group.columns.end());
        return group;
    }

private:
    /// The free row with the most shared and the fewest new columns, or else the first free one.
    int best_row() {
        int best = -1;
        int best_score = std::numeric_limits<int>::min();
        for (const int row : neighbours_) {
            if (taken_[row]) continue;
            const int score = 2 * shared_[row] - static_cast<int>(a_.row(row).size());
            if (score > best_score || (score == best_score && row < best)) {
                best = row;
                best_score = score;
            }
        }
        while (taken_[next_seed_]) ++next_seed_;
        return best >= 0 ? best : next_seed_;
    }

    void add(int row, row_group& group) {
        taken_[row] = 1;
        group.rows.push_back(row);
        for (const int column : a_.row(row)) {
            if (in_group_[column]) continue;
            in_group_[column] = 1;
            group.columns.push_back(column);
            const auto rows = by_column_.row(column);
            auto& first = first_free_[column];
            while (first < rows.size() && taken_[rows[first]]) ++first;
            const auto last = std::min(rows.size(), first + rows_per_column);
            for (auto i = first; i < last; ++i) {
                if (shared_[rows[i]]++ == 0) neighbours_.push_back(rows[i]);
            }
        }
    }

    const pattern& a_;
    pattern by_column_;
    std::vector<std::size_t> first_free_;
    std::vector<char> in_group_;
    std::vector<char> taken_;
    std::vector<int> shared_;  // columns that a row has in common with the growing group
    std::vector<int> neighbours_;
    int next_seed_ = 0;
};

}  // namespace

std::vector<row_group> group_rows(const pattern& a, int size) {
    row_grouper grouper(a);
    std::vector<row_group> groups;
    for (int left = a.rows; left > 0; left -= size) {
        groups.push_back(grouper.next_group(std::min(size, left)));
    }
    return groups;
}

pattern pattern_of(std::span<const row_group> groups, int cols) {
    pattern result;
    result.rows = static_cast<int>(groups.size());
    result.cols = cols;
    for (const auto& group : groups) {
        result.columns.insert(result.columns.end(), group.columns.begin(), group.columns.end());
        result.starts.push_back(result.columns.size());
    }
    return result;
}

pattern transposed(const pattern& a) {
    pattern result{a.cols, a.rows, std::vector<std::size_t>(a.cols + 1), std::vector<int>(a.nnz())};
    for (const int column : a.columns) ++result.starts[column + 1];
    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    auto next = result.starts;
    for (int row = 0; row < a.rows; ++row) {
        for (const int column : a.row(row)) result.columns[next[column]++] = row;
    }
    return result;
}

std::vector<double> dense_block(const csr_matrix& a, const row_group& group, int height) {
    std::vector<double> block(group.columns.size() * height);
    for (std::size_t i = 0; i < group.rows.size(); ++i) {
        const auto columns = a.row(group.rows[i]);
        const auto values = a.row_values(group.rows[i]);
        for (std::size_t entry = 0, at = 0; entry < columns.size(); ++entry) {
            while (group.columns[at] != columns[entry]) ++at;
            block[at * height + i] = values[entry];
        }
    }
    return block;
}

}  // namespace sumac::detail
