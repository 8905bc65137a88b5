#include "plan/kernel_cache.hpp"

#include "operator/tuning_database.hpp"
#include "support/environment.hpp"
#include "support/products.hpp"
#include "support/scratch_folder.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <omp.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace sumac::test {
namespace {

namespace fs = std::filesystem;
using detail::kernel_cache;

class KernelCache : public testing::Test {
protected:
    /// Whether it had to compile.
    static bool compiles(const kernel_cache& from, const std::string& compiler,
                         const std::string& source) {
        bool compiled = false;
        const auto binary = compiler + '\0' + source + std::string(1000, 'x');
        EXPECT_EQ(from.get(compiler, source, [&] { return compiled = true, binary; }), binary);
        return compiled;
    }

    scratch_folder folder;
    kernel_cache cache{folder / "cache", 1 << 20};
};

TEST_F(KernelCache, KeepsOneEntryForEachCompilerAndSource) {
    EXPECT_TRUE(compiles(cache, "ab", "c"));
    EXPECT_TRUE(compiles(cache, "a", "bc"));
    EXPECT_TRUE(compiles(cache, "ab", "d"));
    EXPECT_FALSE(compiles(cache, "ab", "c"));
    EXPECT_EQ(std::filesystem::status(folder / "cache").permissions(),
              std::filesystem::perms::owner_all);
}

TEST_F(KernelCache, RecompilesAFileThatIsCutOrChanged) {
    compiles(cache, "a", "b");
    const auto path = cache.files().at(0).path;
    auto flipped = content_of(path);
    flipped[500] ^= 1;
    for (const auto& damaged : {std::string(), content_of(path).substr(0, 20),
                                content_of(path).substr(0, 600), flipped}) {
        std::ofstream(path, std::ios::binary) << damaged;
        EXPECT_TRUE(compiles(cache, "a", "b"));
        EXPECT_FALSE(compiles(cache, "a", "b"));
    }
}

TEST_F(KernelCache, LoadsNothingThatAnotherUserCouldHaveWritten) {
    compiles(cache, "a", "b");
    const auto path = cache.files().at(0).path;
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    EXPECT_TRUE(compiles(cache, "a", "b"));
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    if (chown(path.c_str(), geteuid() + 1, -1) == 0) {  // only root can
        EXPECT_TRUE(compiles(cache, "a", "b"));
    }
    fs::remove(path);
    ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
    EXPECT_TRUE(compiles(cache, "a", "b"));
    EXPECT_FALSE(compiles(cache, "a", "b"));
}

TEST_F(KernelCache, WorksWithNoFolderThatCanBeWritten) {
    const kernel_cache blocked(folder.write("file", "") / "below", 1 << 20);
    const scoped_variable own("SUMAC_CACHE_DIR", nullptr), xdg("XDG_CACHE_HOME", nullptr),
        home("HOME", nullptr);
    for (int i = 0; i < 2; ++i) {
        EXPECT_TRUE(compiles(blocked, "a", "b"));
        EXPECT_TRUE(compiles(kernel_cache(), "a", "b"));
    }
}

TEST_F(KernelCache, StaysNearItsLimit) {
    const kernel_cache small(folder.path(), 10'000);
    for (int i = 0; i < 500; ++i) compiles(small, "a", std::to_string(i));
    EXPECT_LT(small.files().size(), 10);
}

TEST_F(KernelCache, ClearingSparesOtherFilesAndDisturbsNoReader) {
    compiles(cache, "a", "b");
    const auto notes = folder.write("cache/kernels/notes.txt", "mine");
    {
        const std::jthread clearer([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) cache.clear();
        });
        for (int i = 0; i < 300; ++i) compiles(cache, "a", std::to_string(i % 3));
    }
    EXPECT_EQ(content_of(notes), "mine");
}

/// Runs `DISABLED_Worker` in processes of its own, since a process warns only once.
class SharedCache : public KernelCache {
protected:
    pid_t start(std::size_t index, const char* trouble = "") const {
        const scoped_variable kept("SUMAC_TEST_CACHE_DIR", (folder / "cache").c_str()),
            scratch("TMPDIR", folder.path().c_str()), kind("SUMAC_TEST_TROUBLE", trouble);
        // PoCL's own cache does not stand many processes that build one program at once.
        const scoped_variable pocl("POCL_CACHE_DIR",
                                   (folder / ("pocl" + std::to_string(index))).c_str());
        std::array<std::string, 3> words{fs::read_symlink("/proc/self/exe"),
                                         "--gtest_also_run_disabled_tests",
                                         "--gtest_filter=SharedCache.DISABLED_Worker"};
        const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data()};
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, 1, log(index).c_str(),
                                         O_WRONLY | O_CREAT | O_TRUNC, 0600);
        posix_spawn_file_actions_adddup2(&actions, 1, 2);
        pid_t child = 0;
        const int failure =
            posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        if (failure != 0) throw std::system_error(failure, std::generic_category(), "posix_spawn");
        return child;
    }

    /// How many warnings a worker printed, which must have been right.
    int finish(std::size_t index, pid_t child) const {
        int status = -1;
        waitpid(child, &status, 0);
        const auto text = content_of(log(index));
        EXPECT_EQ(status, 0) << text;
        EXPECT_NE(text.find("PASSED  ] 1 test"), std::string::npos) << text;
        int warnings = 0;
        for (auto at = text.find("warning"); at != std::string::npos;
             at = text.find("warning", at + 1))
            ++warnings;
        return warnings;
    }

    int warnings_of_one_run(const char* trouble = "") const { return finish(0, start(0, trouble)); }

    fs::path log(std::size_t index) const { return folder / ("log" + std::to_string(index)); }
};

/// SUMAC_TEST_CACHE_DEVICE names a device whose real compiler also fills the cache.
TEST_F(SharedCache, DISABLED_Worker) {
    const char* device = std::getenv("SUMAC_TEST_CACHE_DEVICE");
    const auto exec = make_executor(device ? device : "reference");
    const char* given = std::getenv("SUMAC_TEST_TROUBLE");
    const std::string trouble = given ? given : "";
    omp_get_max_threads();  // LLVM's OpenMP writes a file as it starts
    if (trouble == "read-only" && geteuid() == 0) {
        ASSERT_EQ(seteuid(65534), 0);
    }
    if (trouble == "full" || trouble == "killed") {
        // A write past the limit fails, and raises this signal half-way through a kernel.
        std::signal(
            SIGXFSZ, trouble == "full" ? SIG_IGN : +[](int) { std::raise(SIGKILL); });
        const rlimit limit{1000, 1000};
        ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    }
    for (int i = 0; i < 20; ++i) compiles(kernel_cache(), "a", std::to_string(i % 4));
    const auto a = random_matrix<double>(3, 4, 0.8, 0);
    const Operator<double> op(exec, a, 1, 1, {.columns = 64, .tuning_budget = 1e-6});
    EXPECT_TRUE(computes<double>(op, a, 1, 1, {64}));
    ASSERT_EQ(seteuid(getuid()), 0);  // for the leak checker
}

TEST_F(SharedCache, SixtyFourProcessesAreRightWhileSomeAreKilledAndOneClears) {
    const std::jthread clearer([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            EXPECT_NO_THROW(cache.clear());
            EXPECT_NO_THROW(detail::tuning_database(folder / "cache/tuning.db").clear());
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    });
    std::array<pid_t, 64> children{};
    for (std::size_t i = 0; i < children.size(); ++i) {
        children[i] = start(i, i % 8 == 4 ? "killed" : "");
        if (i % 8 == 7) kill(children[i - 7], SIGKILL);
    }
    for (std::size_t i = 0; i < children.size(); ++i) {
        if (i % 4 == 0) {
            waitpid(children[i], nullptr, 0);
        } else {
            EXPECT_LE(finish(i, children[i]), 1);
        }
    }
}

TEST_F(SharedCache, AKilledWriterLeavesNothingToLoad) {
    int status = 0;
    waitpid(start(0, "killed"), &status, 0);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
    EXPECT_EQ(cache.files().at(0).bytes, 1000);
    EXPECT_EQ(warnings_of_one_run(), 0);
}

TEST_F(SharedCache, DamageCostsOneWarningAndIsMended) {
    EXPECT_EQ(warnings_of_one_run(), 0);
    for (const auto& file : cache.files()) fs::resize_file(file.path, 500);
    fs::resize_file(folder / "cache/tuning.db", 5000);
    EXPECT_EQ(warnings_of_one_run(), 1);
    EXPECT_EQ(warnings_of_one_run(), 0);
}

TEST_F(SharedCache, AFullOrReadOnlyFolderCostsOneWarning) {
    EXPECT_EQ(warnings_of_one_run("full"), 1);
    EXPECT_TRUE(cache.files().empty());
    fs::remove_all(folder / "cache");
    fs::create_directory(folder / "cache");
    fs::permissions(folder / "cache", fs::perms::owner_read | fs::perms::owner_exec);
    EXPECT_EQ(warnings_of_one_run("read-only"), 1);
}

}  // namespace
}  // namespace sumac::test
