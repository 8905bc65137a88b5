#include "backends/host/c_module.hpp"

#include <sumac/error.hpp>

#include "core/atomic_file.hpp"
#include "plan/kernel_cache.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace sumac::detail {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded, const std::string& what) {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot " + what);
}

std::vector<std::string> compile_command(instruction_set isa) {
    const char* chosen = std::getenv("SUMAC_CC");
    std::vector<std::string> command{chosen && *chosen ? chosen : "cc",
                                     "-std=gnu11",
                                     "-O3",
                                     "-fPIC",
                                     "-shared",
                                     "-w",
                                     "-fno-math-errno",
                                     "-fno-trapping-math",
                                     "-Wl,--no-undefined"};
    if (isa != instruction_set::portable) command.insert(command.end(), {"-mavx2", "-mfma"});
    if (isa == instruction_set::avx512) command.emplace_back("-mavx512f");
    return command;
}

std::shared_ptr<std::FILE> memory_file() {
    const int descriptor = memfd_create("sumac-chain", MFD_CLOEXEC);
    std::FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
    require(file != nullptr, "create a file in memory");
    return {file, std::fclose};
}

std::string path_of(std::FILE* file) { return fmt::format("/proc/self/fd/{}", fileno(file)); }

struct program_result {
    int status;
    std::string log;
};

/// Runs a program, with no shell.
program_result run_program(std::vector<std::string> command) {
    const auto log = memory_file();
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (auto& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    require((errno = posix_spawn_file_actions_init(&actions)) == 0, "start the C compiler");
    pid_t child = 0;
    int failure = posix_spawn_file_actions_adddup2(&actions, fileno(log.get()), STDERR_FILENO);
    if (failure == 0)
        failure = posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    require(
        (errno = failure) == 0,
        "run '" + command.front() + "', which chains need on a CPU (set SUMAC_CC to a C compiler)");
    int status = 0;
    while (waitpid(child, &status, 0) < 0) require(errno == EINTR, "wait for the C compiler");
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1,
            read_file(path_of(log.get())).value_or("")};
}

std::string compile(std::vector<std::string> command, const std::string& source) {
    auto name = (fs::temp_directory_path() / "sumac-XXXXXX").string();
    require(mkdtemp(name.data()) != nullptr, "create " + name);
    const fs::path folder = name;
    const std::shared_ptr<void> cleanup(nullptr, [&](void*) {
        std::error_code ignored;
        fs::remove_all(folder, ignored);
    });
    atomic_file file(folder / "chain.c");
    file.write(source);
    file.commit();
    command.insert(command.end(), {folder / "chain.c", "-o", folder / "chain.so", "-lm"});
    if (const auto [status, log] = run_program(command); status != 0) {
        throw VendorError(command.front(), status, "the build failed\n" + log);
    }
    return read_file(folder / "chain.so").value_or("");
}

}  // namespace

c_module::c_module(const std::string& source, instruction_set isa) {
    const auto command = compile_command(isa);
    // Nodes of several kinds may share one cache. `-v` names the compiler's version and target.
    const auto identity =
        fmt::format("{} {}", fmt::join(command, " "), run_program({command.front(), "-v"}).log);
    const auto binary =
        kernel_cache().get(identity, source, [&] { return compile(command, source); });

    // From memory, since the cache may be absent, or on a file system that runs no code.
    file_ = memory_file();
    require(std::fwrite(binary.data(), 1, binary.size(), file_.get()) == binary.size() &&
                std::fflush(file_.get()) == 0,
            "write a file in memory");
    void* library = dlopen(path_of(file_.get()).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        throw std::runtime_error(std::string("cannot load a compiled chain: ") + dlerror());
    library_ = {library, dlclose};
}

void* c_module::find(const char* name) const {
    void* symbol = dlsym(library_.get(), name);
    if (!symbol) throw std::runtime_error(std::string("a compiled chain has no ") + name);
    return symbol;
}

}  // namespace sumac::detail
