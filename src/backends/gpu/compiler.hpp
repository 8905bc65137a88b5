#pragma once

#include "backends/simt/simt_backend.hpp"
#include "core/vendor_call.hpp"

#include <string>
#include <vector>

namespace sumac::detail {

/// NVRTC or hipRTC. Compiling needs no GPU, and is safe from many threads.
class Compiler {
public:
    Compiler(const Compiler&) = delete;
    Compiler& operator=(const Compiler&) = delete;
    virtual ~Compiler() = default;

    /// Differs between any two versions.
    const std::string& identity() const { return identity_; }

    /// The binary for a target such as "sm_90", through the kernel cache. Throws VendorError with
    /// the compiler's log.
    std::string binary(const kernel_source& source, const std::string& target) const;

protected:
    enum class spelling { nvrtc, hiprtc };

    Compiler(shared_library library, spelling names);

    /// Throws if the compiler must not be run for this target.
    virtual void require_target(const std::string& /*target*/) const {}

    vendor_library vendor_;
    std::vector<std::string> options_{"-std=c++17"};
    int version_ = 0;  // 100 * major + minor

private:
    std::string compile(const std::string& text, const std::string& target) const;

    using program = void*;
    vendor_call<program*, const char*, const char*, int, const char* const*, const char* const*>
        create_;
    vendor_call<program*> destroy_;
    vendor_call<program, int, const char* const*> compile_;
    vendor_call<program, std::size_t*> log_size_, binary_size_;
    vendor_call<program, char*> log_, binary_;
    const char* (*error_text_)(int) = nullptr;
    std::string identity_;
};

/// The newest NVRTC whose binaries a driver of that major version loads, as of the first call.
/// Throws std::runtime_error if there is none.
const Compiler& nvrtc(int driver_major);

/// Throws std::runtime_error if it is not installed.
const Compiler& hiprtc();

}  // namespace sumac::detail
