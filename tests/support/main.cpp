#include "support/scratch_folder.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    // Never the user's own cache; SUMAC_TEST_CACHE_DIR keeps compiled kernels between runs.
    const sumac::test::scratch_folder cache;
    const char* kept = std::getenv("SUMAC_TEST_CACHE_DIR");
    setenv("SUMAC_CACHE_DIR", kept ? kept : cache.path().c_str(), 1);
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
