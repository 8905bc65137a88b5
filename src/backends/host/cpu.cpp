#include "backends/host/cpu.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace sumac::detail {
namespace {

std::string model_name() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        const auto colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    }
    return "CPU";
}

/// From the kernel, since the C library adds up all the chiplets' caches on AMD, and has none on
/// Arm.
std::size_t cache_bytes(int index, std::size_t otherwise) {
    std::ifstream size("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) +
                       "/size");
    std::size_t kibibytes = 0;
    return size >> kibibytes ? kibibytes << 10 : otherwise;
}

instruction_set widest_instruction_set() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
        return instruction_set::portable;
    }
    return __builtin_cpu_supports("avx512f") ? instruction_set::avx512 : instruction_set::avx2;
#else
    return instruction_set::portable;
#endif
}

cpu_family this_family() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h"))
        return cpu_family::amd_before_zen3;
    if (__builtin_cpu_is("amd")) return cpu_family::amd;
#endif
    return cpu_family::other;
}

}  // namespace

std::string_view name_of(instruction_set isa) {
    return std::array{"portable", "avx2", "avx512"}[static_cast<int>(isa)];
}

instruction_set chosen_instruction_set() {
    const char* wanted = std::getenv("SUMAC_CPU_ISA");
    if (!wanted || !*wanted) return this_cpu().widest;
    std::string offered;
    for (int i = 0; i <= static_cast<int>(this_cpu().widest); ++i) {
        const auto isa = static_cast<instruction_set>(i);
        if (name_of(isa) == wanted) return isa;
        offered.append(i > 0 ? ", " : "").append(name_of(isa));
    }
    throw std::invalid_argument(std::string("SUMAC_CPU_ISA is '") + wanted +
                                "', but this CPU offers " + offered);
}

const cpu_description& this_cpu() {
    static const auto* const cpu = [] {
        const auto l2 = cache_bytes(2, std::size_t{1} << 20);
        const auto memory =
            static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
        return new cpu_description{
            model_name(), memory, l2, cache_bytes(3, l2), widest_instruction_set(), this_family()};
    }();
    return *cpu;
}

}  // namespace sumac::detail
