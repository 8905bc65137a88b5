#include <sumac/logger.hpp>

#include "core/shared_library.hpp"

#include <array>
#include <cstdio>

namespace sumac {
namespace {

class RangeLogger final : public Logger {
public:
    RangeLogger(const detail::shared_library& library, const char* push, const char* pop)
        : push_(library.function<int(const char*)>(push)), pop_(library.function<int()>(pop)) {}

    // Both calls return the depth of nesting, which is negative whenever no profiler listens.
    void on_start(const activity& started) noexcept override {
        std::array<char, 256> label{};
        std::snprintf(label.data(), label.size(), "sumac %.*s",
                      static_cast<int>(started.name.size()), started.name.data());
        push_(label.data());
    }

    void on_finish(const activity& /*finished*/) noexcept override { pop_(); }

private:
    int (*push_)(const char*);
    int (*pop_)();
};

}  // namespace

std::shared_ptr<Logger> make_nvtx_logger() {
    const detail::shared_library nvtx("NVTX", {"libnvtx3interop.so.1", "libnvToolsExt.so.1"},
                                      detail::cuda_folders());
    return std::make_shared<RangeLogger>(nvtx, "nvtxRangePushA", "nvtxRangePop");
}

std::shared_ptr<Logger> make_roctx_logger() {
    const detail::shared_library roctx(
        "ROCTX", {"librocprofiler-sdk-roctx.so.1", "libroctx64.so.4"}, detail::rocm_folders());
    return std::make_shared<RangeLogger>(roctx, "roctxRangePushA", "roctxRangePop");
}

}  // namespace sumac
