#ifdef __x86_64__
#include "backends/omp/x86/spare_registers.hpp"

#include <gtest/gtest.h>

namespace sumac::test {
namespace {

using detail::spare_registers;

/// Loads of constants, for `rounds` times through `constants` of them, each with a new vector of B.
int constant_loads(int registers, int constants, int rounds) {
    std::vector<spare_registers::factors<int>> instructions;
    instructions.reserve(std::size_t(rounds) * constants);
    for (int i = 0; i < rounds * constants; ++i) instructions.push_back({i % constants, -1 - i});
    spare_registers spare(registers);
    spare.expect(instructions);
    int loads = 0;
    for (int i = 0; i < rounds * constants; ++i) {
        const auto [constant, b] = spare.next({false, true});
        EXPECT_FALSE(b.value().slot) << "a vector that is used once needs no register";
        loads += constant.needs_load ? 1 : 0;
    }
    return loads;
}

TEST(SpareRegisters, LoadConstantsThatFitOnce) { EXPECT_EQ(constant_loads(8, 8, 10), 8); }

TEST(SpareRegisters, KeepMostOfARoundThatIsOneTooLong) {
    EXPECT_EQ(constant_loads(8, 9, 10), 9 + (9 * 10 - 9) / 8);  // then one in 8 uses
}

}  // namespace
}  // namespace sumac::test
#endif
