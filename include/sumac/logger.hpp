#pragma once

#include <sumac/export.hpp>

#include <cstddef>
#include <memory>
#include <string_view>

namespace sumac {

/// One thing that an executor does on the host.
struct activity {
    enum class kind { allocate, free, copy, plan, launch };

    kind what;
    /// The kernel's name for a launch, otherwise the kind in words. Valid during the call only.
    std::string_view name;
    /// Bytes allocated or copied, or the least that a launch moves; otherwise 0.
    std::size_t bytes = 0;
};

/// Observes an executor. Calls come from the thread that does the work, and nest.
class SUMAC_API Logger {
public:
    virtual ~Logger() = default;

    virtual void on_start(const activity& /*started*/) noexcept {}
    /// Called when the host's part has ended, also after a failure; a device may still be working.
    virtual void on_finish(const activity& /*finished*/) noexcept {}
};

/// A logger that shows each activity as an NVTX range. Throws if NVTX is not installed.
SUMAC_API std::shared_ptr<Logger> make_nvtx_logger();
/// A logger that shows each activity as a ROCTX range. Throws if ROCTX is not installed.
SUMAC_API std::shared_ptr<Logger> make_roctx_logger();

}  // namespace sumac
