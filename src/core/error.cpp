#include <sumac/error.hpp>

namespace sumac {

VendorError::VendorError(const std::string& call, int code, const std::string& text)
    : std::runtime_error(call + " failed with code " + std::to_string(code) + ": " + text),
      call_(call),
      code_(code) {}

}  // namespace sumac
