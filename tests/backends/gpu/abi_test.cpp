#include "backends/gpu/cuda_abi.hpp"
#include "backends/gpu/driver.hpp"
#include "backends/gpu/hip_abi.hpp"
#include "support/executors.hpp"
#include "support/signatures.hpp"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif
#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#endif

namespace sumac::test {
namespace {

using namespace detail;

TEST(Declarations, MatchCudasHeader) {
#if __has_include(<cuda.h>)
    using namespace cuda_abi;
    for (const auto& [ours, theirs] : std::initializer_list<std::pair<int, int>>{
             {max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
             {warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
             {multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
             {l2_cache_size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
             {compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
             {compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
             {shared_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
             {registers_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
             {single_to_double_ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
             {pageable_memory_access, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS},
             {shared_per_block_optin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
             {max_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
             {pointer_attribute_device_pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER},
             {pointer_attribute_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
             {pointer_attribute_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED},
             {pointer_attribute_device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
             {memory_type_device, CU_MEMORYTYPE_DEVICE},
             {memory_type_unified, CU_MEMORYTYPE_UNIFIED},
             {gpu_constant::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
             {gpu_constant::not_ready, CUDA_ERROR_NOT_READY},
             {gpu_constant::function_registers, CU_FUNC_ATTRIBUTE_NUM_REGS},
             {gpu_constant::non_blocking_stream, CU_STREAM_NON_BLOCKING},
             {gpu_constant::attach_global, CU_MEM_ATTACH_GLOBAL},
             {gpu_constant::portable_and_mapped,
              CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP},
             {gpu_constant::portable_and_mapped,
              CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP},
             {gpu_constant::relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED},
             {offsetof(kernel_node, threads), offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX)},
             {offsetof(kernel_node, extra), offsetof(CUDA_KERNEL_NODE_PARAMS, extra)},
             {sizeof(copy_2d), sizeof(CUDA_MEMCPY2D)},
             {offsetof(copy_2d, source.device), offsetof(CUDA_MEMCPY2D, srcDevice)},
             {offsetof(copy_2d, destination.pitch), offsetof(CUDA_MEMCPY2D, dstPitch)}}) {
        EXPECT_EQ(ours, theirs);
    }
    EXPECT_SIGNATURE(Driver::allocate_async, cuMemAllocAsync);
    EXPECT_SIGNATURE(Driver::pin, cuMemHostRegister);
    EXPECT_SIGNATURE(Driver::address_on_device, cuMemHostGetDevicePointer);
    EXPECT_SIGNATURE(Driver::set_bytes, cuMemsetD8Async);
    EXPECT_SIGNATURE(Driver::get_function_attribute, cuFuncGetAttribute);
    EXPECT_SIGNATURE(Driver::resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor);
    EXPECT_SIGNATURE(Driver::launch, cuLaunchKernel);
#else
    GTEST_SKIP() << "cuda.h is not installed";
#endif
}

TEST(Declarations, MatchHipsHeader) {
#if __has_include(<hip/hip_runtime_api.h>)
    using namespace hip_abi;
    using record = std::conditional_t<HIP_VERSION_MAJOR >= 6, device_record_6, device_record_5>;
    for (const auto& [ours, theirs] : std::initializer_list<std::pair<int, int>>{
             {l2_cache_size, hipDeviceAttributeL2CacheSize},
             {max_threads_per_block, hipDeviceAttributeMaxThreadsPerBlock},
             {multiprocessor_count, hipDeviceAttributeMultiprocessorCount},
             {pageable_memory_access, hipDeviceAttributePageableMemoryAccess},
             {shared_per_block, hipDeviceAttributeMaxSharedMemoryPerBlock},
             {warp_size, hipDeviceAttributeWarpSize},
             {copy_default, hipMemcpyDefault},
             {gpu_constant::out_of_memory, hipErrorOutOfMemory},
             {gpu_constant::not_ready, hipErrorNotReady},
             {gpu_constant::non_blocking_stream, hipStreamNonBlocking},
             {gpu_constant::attach_global, hipMemAttachGlobal},
             {gpu_constant::function_registers, HIP_FUNC_ATTRIBUTE_NUM_REGS},
             {gpu_constant::portable_and_mapped, hipHostMallocPortable | hipHostMallocMapped},
             {gpu_constant::portable_and_mapped, hipHostRegisterPortable | hipHostRegisterMapped},
             {offsetof(pointer_record, is_managed), offsetof(hipPointerAttribute_t, isManaged)},
             {gpu_constant::relaxed_capture, hipStreamCaptureModeRelaxed},
             {offsetof(kernel_node, function), offsetof(hipKernelNodeParams, func)},
             {offsetof(kernel_node, blocks), offsetof(hipKernelNodeParams, gridDim)},
             {offsetof(kernel_node, arguments), offsetof(hipKernelNodeParams, kernelParams)},
             {sizeof(kernel_node), sizeof(hipKernelNodeParams)},
             {sizeof(record), sizeof(hipDeviceProp_t)},
             {offsetof(record, architecture), offsetof(hipDeviceProp_t, gcnArchName)},
             {sizeof(pointer_record), sizeof(hipPointerAttribute_t)},
             {offsetof(pointer_record, device_pointer),
              offsetof(hipPointerAttribute_t, devicePointer)}}) {
        EXPECT_EQ(ours, theirs);
    }
    EXPECT_SIGNATURE(Driver::allocate, hipMalloc);
    EXPECT_SIGNATURE(Driver::free, hipFree);
    EXPECT_SIGNATURE(Driver::free_async, hipFreeAsync);
    EXPECT_SIGNATURE(Driver::allocate_managed, hipMallocManaged);
    EXPECT_SIGNATURE(Driver::allocate_pinned, hipHostMalloc);
    EXPECT_SIGNATURE(Driver::free_pinned, hipHostFree);
    EXPECT_SIGNATURE(Driver::pin, hipHostRegister);
    EXPECT_SIGNATURE(Driver::address_on_device, hipHostGetDevicePointer);
    EXPECT_SIGNATURE(Driver::set_bytes, hipMemsetD8Async);
    EXPECT_SIGNATURE(Driver::synchronize_device, hipDeviceSynchronize);
    EXPECT_SIGNATURE(Driver::create_stream, hipStreamCreateWithFlags);
    EXPECT_SIGNATURE(Driver::destroy_stream, hipStreamDestroy);
    EXPECT_SIGNATURE(Driver::synchronize_stream, hipStreamSynchronize);
    EXPECT_SIGNATURE(Driver::wait_for_event, hipStreamWaitEvent);
    EXPECT_SIGNATURE(Driver::create_event, hipEventCreateWithFlags);
    EXPECT_SIGNATURE(Driver::destroy_event, hipEventDestroy);
    EXPECT_SIGNATURE(Driver::record_event, hipEventRecord);
    EXPECT_SIGNATURE(Driver::query_event, hipEventQuery);
    EXPECT_SIGNATURE(Driver::synchronize_event, hipEventSynchronize);
    EXPECT_SIGNATURE(Driver::elapsed_milliseconds, hipEventElapsedTime);
    EXPECT_SIGNATURE(Driver::load_module, hipModuleLoadData);
    EXPECT_SIGNATURE(Driver::unload_module, hipModuleUnload);
    EXPECT_SIGNATURE(Driver::get_function, hipModuleGetFunction);
    EXPECT_SIGNATURE(Driver::get_function_attribute, hipFuncGetAttribute);
    EXPECT_SIGNATURE(Driver::resident_blocks, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
    EXPECT_SIGNATURE(Driver::launch, hipModuleLaunchKernel);
    // The header overloads this one; the cast picks the function that the library exports.
    EXPECT_TRUE(
        (same_signature<
            decltype(Driver::allocate_async),
            std::remove_pointer_t<decltype(static_cast<hipError_t (*)(void**, size_t, hipStream_t)>(
                hipMallocAsync))>>));
#else
    GTEST_SKIP() << "hip_runtime_api.h is not installed";
#endif
}

TEST(Declarations, NameEntryPointsThatHipsRuntimeHas) {
    try {
        EXPECT_GT(driver_of(vendor::hip{}).device_count(), 0);
    } catch (const std::runtime_error& error) {
        const std::string reason = error.what();
        if (reason.find("not installed") != std::string::npos) GTEST_SKIP() << reason;
        // Counting the devices comes after every entry point has been found.
        EXPECT_THAT(reason, testing::AnyOf(testing::HasSubstr("hipGetDeviceCount"),
                                           testing::HasSubstr("no device")));
    }
}

}  // namespace
}  // namespace sumac::test
