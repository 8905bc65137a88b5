#include "plan/kernel_cache.hpp"

#include "support/environment.hpp"
#include "support/scratch_folder.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace sumac::test {
namespace {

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
    auto flipped = read_file(path);
    flipped[500] ^= 1;
    for (const auto& damaged :
         {std::string(), read_file(path).substr(0, 20), read_file(path).substr(0, 600), flipped}) {
        std::ofstream(path, std::ios::binary) << damaged;
        EXPECT_TRUE(compiles(cache, "a", "b"));
        EXPECT_FALSE(compiles(cache, "a", "b"));
    }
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
    EXPECT_LT(small.files().size(), 100);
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
    EXPECT_EQ(read_file(notes), "mine");
}

}  // namespace
}  // namespace sumac::test
