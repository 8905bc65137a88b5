// The stream's side of a queue, after drequest.hpp. All blocks take the operations in order, and
// share the copy of each; but short ones are waited for side by side, a block for each.

namespace kt = sumac::detail::kt;

KERNEL(THREADS, 1) void sumac_queue_start(const kt::batch operations) {
    for (unsigned i = 0; i < operations.count; ++i) {
        kt::start_block(operations.requests[i], block_id(), block_count());
    }
}

KERNEL(THREADS, 1) void sumac_queue_wait(const kt::batch operations) {
    if (operations.is_divided) {
        kt::wait_block(operations.requests[block_id()], 0, 1, operations.retires);
        return;
    }
    for (unsigned i = 0; i < operations.count; ++i) {
        kt::wait_block(operations.requests[i], block_id(), block_count(), operations.retires);
    }
}
