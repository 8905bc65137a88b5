#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace sumac::detail {

/// A library loaded at run time. It is never unloaded, since objects may die after any owner.
class shared_library {
public:
    /// Loads the first of `files` that is on the loader's path or in one of `folders`. Throws
    /// std::runtime_error, naming `title`, if there is none.
    shared_library(std::string title, const std::vector<std::string>& files,
                   const std::vector<std::filesystem::path>& folders = {});

    /// Null if the library has no such symbol.
    template <typename Signature>
    Signature* optional_function(const char* name) const {
        return reinterpret_cast<Signature*>(find(name));
    }

    /// Throws std::runtime_error if the library has no such symbol.
    template <typename Signature>
    Signature* function(const char* name) const {
        if (auto* found = optional_function<Signature>(name)) return found;
        throw std::runtime_error(title_ + " is too old: it has no " + name);
    }

    /// The file that was loaded, with links resolved.
    std::filesystem::path path() const;

private:
    void* find(const char* name) const;

    std::string title_;
    void* handle_ = nullptr;
};

/// Puts first those that the process has loaded: a second version of a runtime would not know the
/// application's memory or streams.
std::vector<std::string> resident_first(std::vector<std::string> files);

/// Where a CUDA or ROCm installation keeps its libraries, if they are not on the loader's path.
std::vector<std::filesystem::path> cuda_folders();
std::vector<std::filesystem::path> rocm_folders();

/// The process's one `Api`, loaded on first use and never destroyed. If loading throws, every call
/// throws std::runtime_error with that message.
template <typename Api, typename... Arguments>
const Api& loaded(Arguments... arguments) {
    struct outcome {
        const Api* api = nullptr;
        std::string failure;
    };
    static const outcome* const result = [&] {
        try {
            return new outcome{new Api(arguments...), {}};
        } catch (const std::runtime_error& error) {
            return new outcome{nullptr, error.what()};
        }
    }();
    if (!result->api) throw std::runtime_error(result->failure);
    return *result->api;
}

/// Null where `loaded` throws.
template <typename Api>
const Api* loaded_if_present() {
    try {
        return &loaded<Api>();
    } catch (const std::runtime_error&) {
        return nullptr;
    }
}

}  // namespace sumac::detail
