#pragma once

#include "split/member.hpp"

#include <cstddef>
#include <mutex>
#include <vector>

namespace sumac::detail {

/// Deals the columns of one product to members of unequal and changing speed, so that they finish
/// together. Times are seconds since the start. Safe from many threads.
class column_balancer {
public:
    /// `rates` are columns a second, as last measured; a member with 0 takes no part.
    column_balancer(column_range columns, const std::vector<double>& rates);

    /// Half of the member's fair share of what is left, up to `most`. Once it gets none, because
    /// the others would be done before it, it must not ask again.
    column_range take(std::size_t member, std::size_t most);
    void finished(std::size_t member, std::size_t columns, double now);

    std::vector<std::size_t> columns_done() const;

private:
    struct account {
        double rate;
        std::size_t pending = 0;
        std::size_t done = 0;
        double last_finish = 0;
    };

    mutable std::mutex mutex_;
    column_range left_;
    std::size_t least_;
    std::vector<account> accounts_;
};

}  // namespace sumac::detail
