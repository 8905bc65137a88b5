#include "core/shared_library.hpp"

#include <gmock/gmock.h>

namespace sumac::test {
namespace {

TEST(SharedLibrary, PrefersWhatTheProcessHasLoaded) {
    const detail::shared_library library("a part of glibc", {"libBrokenLocale.so.1", "libm.so.6"});
    EXPECT_THAT(library.path().filename().string(), testing::StartsWith("libm"));
}

}  // namespace
}  // namespace sumac::test
