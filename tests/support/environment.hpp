#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace sumac::test {

#ifdef SUMAC_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// The size of a test that can also run for long.
inline std::size_t count_from(const char* variable, std::size_t usual) {
    const char* text = std::getenv(variable);
    return text ? std::stoul(text) : usual;
}

/// Sets an environment variable, or removes it for null, until this object dies.
class scoped_variable {
public:
    scoped_variable(const char* name, const char* value) : name_(name) {
        if (const char* old = std::getenv(name)) old_ = old;
        set(value);
    }

    scoped_variable(const scoped_variable&) = delete;
    scoped_variable& operator=(const scoped_variable&) = delete;
    ~scoped_variable() { set(old_ ? old_->c_str() : nullptr); }

private:
    void set(const char* value) const { value ? setenv(name_, value, 1) : unsetenv(name_); }

    const char* name_;
    std::optional<std::string> old_;
};

}  // namespace sumac::test
