#include "core/shared_library.hpp"

#include <gmock/gmock.h>

namespace sumac::test {
namespace {

TEST(SharedLibrary, CanPreferWhatTheProcessHasLoaded) {
    EXPECT_THAT(detail::resident_first({"libBrokenLocale.so.1", "absent.so", "libc.so.6"}),
                testing::ElementsAre("libc.so.6", "libBrokenLocale.so.1", "absent.so"));
}

}  // namespace
}  // namespace sumac::test
