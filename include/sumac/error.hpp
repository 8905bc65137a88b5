#pragma once

#include <sumac/export.hpp>

#include <new>
#include <stdexcept>
#include <string>

// Besides these, Sumac throws std::invalid_argument for a caller's mistake, and std::runtime_error
// for a bad file or a missing library.
namespace sumac {

/// A call into CUDA, HIP, OpenCL or one of their compilers failed.
class SUMAC_API VendorError : public std::runtime_error {
public:
    VendorError(const std::string& call, int code, const std::string& text);

    /// The vendor's function, such as "cuLaunchKernel".
    const char* call() const noexcept { return call_.what(); }
    /// The status that it returned.
    int code() const noexcept { return code_; }

private:
    std::runtime_error call_;  // a string whose copy cannot throw
    int code_;
};

/// Memory ran out, or a size cannot be counted in bytes. Every object stays usable.
class SUMAC_API AllocationError : public std::bad_alloc {
public:
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): the member only holds the text
    explicit AllocationError(const std::string& message) : message_(message) {}

    const char* what() const noexcept override { return message_.what(); }

private:
    std::runtime_error message_;
};

}  // namespace sumac
