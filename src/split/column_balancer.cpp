#include "split/column_balancer.hpp"

#include "core/arithmetic.hpp"

#include <algorithm>
#include <utility>

namespace sumac::detail {
namespace {

/// Keeps every range aligned as the first is.
constexpr std::size_t grain = 64;

}  // namespace

column_balancer::column_balancer(column_range columns, const std::vector<double>& rates)
    : left_(columns), least_(round_up(columns.count / 256 + 1, grain)) {
    for (const double rate : rates) accounts_.push_back({rate});
}

column_range column_balancer::take(std::size_t member, std::size_t most) {
    const std::lock_guard lock(mutex_);
    auto& mine = accounts_[member];
    double others_rate = 0;
    double others_pending = 0;
    for (const auto& other : accounts_) {
        if (&other == &mine || other.rate == 0) continue;
        others_rate += other.rate;
        others_pending += static_cast<double>(other.pending);
    }

    auto count = std::min(left_.count, most);
    if (others_rate > 0) {
        const auto left = static_cast<double>(left_.count);
        const auto share =
            static_cast<std::size_t>(left * mine.rate / (mine.rate + others_rate) / 2);
        count = std::min(count, std::max(round_up(share, grain), least_));
        if (static_cast<double>(mine.pending + count) * others_rate >
            (left + others_pending) * mine.rate) {
            count = 0;
        }
    }
    if (count == 0) mine.rate = 0;
    mine.pending += count;
    left_ = {left_.first + count, left_.count - count};
    return {left_.first - count, count};
}

void column_balancer::finished(std::size_t member, std::size_t columns, double now) {
    const std::lock_guard lock(mutex_);
    auto& mine = accounts_[member];
    mine.pending -= columns;
    mine.done += columns;
    // Averages the times, so that one chunk that seems to take none cannot run away with the rate.
    const double seconds =
        (now - std::exchange(mine.last_finish, now)) / static_cast<double>(columns);
    if (mine.rate > 0) mine.rate = 2 / (1 / mine.rate + seconds);
}

std::vector<std::size_t> column_balancer::columns_done() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::size_t> done;
    done.reserve(accounts_.size());
    for (const auto& member : accounts_) done.push_back(member.done);
    return done;
}

}  // namespace sumac::detail
