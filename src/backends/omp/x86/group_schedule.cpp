#include "backends/omp/x86/group_schedule.hpp"

#include <algorithm>
#include <numeric>

namespace sumac::detail {
namespace {

constexpr std::size_t shortest_loop = 8;

}  // namespace

int scheduled_group::non_zeros(int column) const {
    const auto first = values.begin() + static_cast<std::ptrdiff_t>(column * rows.size());
    return static_cast<int>(
        std::count_if(first, first + std::ssize(rows), [](double x) { return x != 0; }));
}

std::size_t scheduled_group::multiplications() const {
    std::size_t count = looped.size() * rows.size();
    for (const int column : straight) count += non_zeros(column);
    return count;
}

std::vector<scheduled_group> schedule_groups(const csr_matrix& a, int rows, bool loops) {
    std::vector<scheduled_group> groups;
    std::size_t straight_entries = 0;
    for (auto& plain : group_rows(a, rows)) {
        auto& group = groups.emplace_back(scheduled_group{std::move(plain)});
        const int height = static_cast<int>(group.rows.size());
        group.values = dense_block(a, group, height);
        for (int column = 0; column < std::ssize(group.columns); ++column) {
            const bool nearly_full = 5 * group.non_zeros(column) >= 4 * height;
            (loops && nearly_full ? group.looped : group.straight).push_back(column);
        }
        if (group.looped.size() < shortest_loop) {
            group.looped.clear();
            group.straight.resize(group.columns.size());
            std::iota(group.straight.begin(), group.straight.end(), 0);
        }
        straight_entries += group.multiplications() - group.looped.size() * height;
    }
    if (straight_entries > most_straight_entries) {
        for (auto& group : groups) {
            group.straight.clear();
            group.looped.resize(group.columns.size());
            std::iota(group.looped.begin(), group.looped.end(), 0);
        }
    }
    return groups;
}

}  // namespace sumac::detail
