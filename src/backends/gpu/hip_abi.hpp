#pragma once

#include <array>
#include <cstddef>

// The numbers and structs of HIP that Sumac uses, so that it builds with no ROCm. A test compares
// them with hip_runtime_api.h.
namespace sumac::detail::hip_abi {

enum device_attribute {
    l2_cache_size = 19,
    max_threads_per_block = 56,
    multiprocessor_count = 63,
    pageable_memory_access = 65,
    shared_per_block = 74,
    warp_size = 87,
};

inline constexpr int copy_default = 4;

/// hipDeviceProp_t, of which only gcnArchName has no attribute. ROCm 6 changed the layout, and
/// gave the call that fills it a new name.
template <std::size_t ArchitectureAt, std::size_t Size>
struct alignas(8) device_record {
    std::array<char, ArchitectureAt> before;
    std::array<char, 256> architecture;
    std::array<char, Size - ArchitectureAt - 256> after;
};

using device_record_5 = device_record<396, 792>;
using device_record_6 = device_record<1160, 1472>;

/// hipPointerAttribute_t. ROCm 6 renumbered the types, so `type` is not used.
struct pointer_record {
    int type, device;
    void* device_pointer;
    void* host_pointer;
    int is_managed;
    unsigned flags;
};

/// hipKernelNodeParams.
struct kernel_node {
    std::array<unsigned, 3> threads;
    void** extra;
    void* function;
    std::array<unsigned, 3> blocks;
    void** arguments;
    unsigned shared_bytes;
};

}  // namespace sumac::detail::hip_abi
