#pragma once

#include "operator/plan.hpp"

#include <cstddef>
#include <functional>
#include <memory>

namespace sumac::detail {

struct column_range {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// Where a member gets its work, and reports it.
struct work_supply {
    /// Up to that many columns; none when the member should stop.
    std::function<column_range(std::size_t most)> take;
    std::function<void(std::size_t columns)> finished;
};

/// One executor's share in a product on host memory.
class Member {
public:
    virtual ~Member() = default;

    /// Computes the ranges that it is given. When it returns or throws, it has left B and C alone.
    virtual void run(const operands& host, const work_supply& supply) = 0;
    virtual bool is_host() const { return true; }
    /// Whether it must first copy these operands to pinned memory.
    virtual bool must_stage(const operands& /*host*/) const { return false; }
};

std::unique_ptr<Member> make_member(std::unique_ptr<const plan> planned);

operands slice(const operands& args, column_range columns, precision type);

}  // namespace sumac::detail
