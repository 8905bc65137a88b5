#pragma once

#include <array>
#include <cstddef>

// The numbers and structs of CUDA's driver API that Sumac uses, so that it builds with no toolkit.
// A test compares them with cuda.h.
namespace sumac::detail::cuda_abi {

enum device_attribute {
    max_threads_per_block = 1,
    warp_size = 10,
    multiprocessor_count = 16,
    l2_cache_size = 38,
    compute_capability_major = 75,
    compute_capability_minor = 76,
    shared_per_multiprocessor = 81,
    registers_per_multiprocessor = 82,
    single_to_double_ratio = 87,
    pageable_memory_access = 88,
    shared_per_block_optin = 97,
};

inline constexpr int max_dynamic_shared = 8;
inline constexpr int pointer_attribute_memory_type = 2;
inline constexpr int pointer_attribute_device_pointer = 3;
inline constexpr int pointer_attribute_is_managed = 8;
inline constexpr int pointer_attribute_device = 9;
inline constexpr int memory_type_device = 2;
inline constexpr int memory_type_unified = 4;

/// CUDA_MEMCPY2D.
struct copy_2d {
    struct side {
        std::size_t x_bytes, y;
        int memory_type;
        const void* host;
        const void* device;
        const void* array;
        std::size_t pitch;
    };

    side source, destination;
    std::size_t width_bytes, height;
};

/// CUDA_KERNEL_NODE_PARAMS_v1.
struct kernel_node {
    void* function;
    std::array<unsigned, 3> blocks, threads;
    unsigned shared_bytes;
    void** arguments;
    void** extra;
};

}  // namespace sumac::detail::cuda_abi
