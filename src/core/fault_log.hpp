#pragma once

#include <exception>
#include <functional>
#include <list>
#include <mutex>

namespace sumac::detail {

/// What has gone wrong in a back end's queue, such as an index out of range or a failed message.
class fault_log {
public:
    /// Gives a fault of finished kernels, or null, and forgets that fault.
    using source = std::function<std::exception_ptr()>;
    using registration = std::list<source>::iterator;

    registration add(source one);
    /// What the source still has is reported later all the same.
    void remove(registration one) noexcept;
    /// Throws a fault, once. Call it after the queue has finished.
    void raise();

private:
    std::mutex mutex_;
    std::list<source> sources_;
    std::exception_ptr left_behind_;
};

}  // namespace sumac::detail
