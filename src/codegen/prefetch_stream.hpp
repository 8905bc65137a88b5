#pragma once

#include "ir/kernel.hpp"

#include <set>

namespace sumac::detail::codegen {

/// Whether a task's inner loop goes over a tile's vectors, and not over its items. Vectors that
/// share cache lines then use all of each while it is there.
bool has_vectors_inside(const ir::kernel& k, int lanes);

/// Spreads the prefetches for a later tile evenly over all of a CPU's tasks. Were they where the
/// accesses are, memory would idle during the tasks that only compute.
class prefetch_stream {
public:
    prefetch_stream(const ir::kernel& k, int lanes);

    /// Those that have a tile in one piece.
    const std::set<std::size_t>& buffers() const { return buffers_; }
    /// The statements for one turn of a task's loops. Takes each task once, in their order.
    std::vector<std::string> share_of(const ir::task& task);

private:
    std::size_t lines_of(std::size_t buffer) const;

    const ir::kernel& k_;
    int lanes_;
    std::set<std::size_t> buffers_;
    std::size_t lines_ = 0, work_ = 0, work_done_ = 0;
};

}  // namespace sumac::detail::codegen
