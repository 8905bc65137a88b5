#include "placement.hpp"

#include "fork.hpp"

#include <stdexcept>

namespace sumac::python {

std::string location::name() const {
    return is_host() ? "the host" : std::string(runtime) + ":" + std::to_string(device);
}

placement::placement(std::string_view device)
    : first_(start_executor(device)), follows_arrays_(device == "auto") {}

location placement::home() const {
    const auto space = detail::backend_of(*first_).space();
    return space.runtime == "opencl" ? location{} : location{space.runtime, space.device};
}

std::shared_ptr<const Executor> placement::executor_for(location arrays) const {
    if (arrays == home() || (arrays.is_host() && !follows_arrays_)) {
        require_not_lost(detail::backend_of(*first_));
        return first_;
    }
    if (arrays.is_host()) return first_->get_master();
    if (follows_arrays_) return start_executor(arrays.name());
    throw std::invalid_argument("the arrays are on " + arrays.name() + ", but the device is " +
                                detail::backend_of(*first_).name() +
                                "; move them, or use device=\"auto\"");
}

void wait_for_all_streams(const detail::Backend& backend) noexcept {
    if (const auto* gpu = dynamic_cast<const detail::GpuBackend*>(&backend)) {
        release_on(gpu->driver(), gpu->device(), [&] { gpu->driver().synchronize_device(); });
    }
}

}  // namespace sumac::python
