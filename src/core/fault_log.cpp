#include "core/fault_log.hpp"

#include <stdexcept>
#include <utility>

namespace sumac::detail {

fault_log::registration fault_log::add(source one) {
    const std::lock_guard lock(mutex_);
    return sources_.insert(sources_.end(), std::move(one));
}

void fault_log::remove(registration one) noexcept {
    const std::lock_guard lock(mutex_);
    try {
        if (!left_behind_) left_behind_ = (*one)();
    } catch (const std::exception&) {
        // The device has failed, which its next call reports.
    }
    sources_.erase(one);
}

void fault_log::raise() {
    const std::lock_guard lock(mutex_);
    auto fault = std::exchange(left_behind_, nullptr);
    for (auto one = sources_.begin(); !fault && one != sources_.end(); ++one) fault = (*one)();
    if (fault) std::rethrow_exception(fault);
}

}  // namespace sumac::detail
