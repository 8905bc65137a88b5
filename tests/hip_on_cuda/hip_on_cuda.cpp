// The part of HIP that Sumac calls, defined against the real headers and forwarded to CUDA. It
// poses as a gfx1100, whose kernels use no instruction that only AMD has.

#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <cuda.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <nvrtc.h>

#include <cstring>
#include <map>
#include <string>

namespace {

/// HIP needs no context, so each call runs in the primary one. The statuses that Sumac tells apart
/// have the same numbers in both.
template <typename... Parameters, typename... Arguments>
hipError_t forward(CUresult (*function)(Parameters...), Arguments... arguments) {
    static CUcontext primary = [] {
        CUcontext context = nullptr;
        if (cuInit(0) == CUDA_SUCCESS) cuDevicePrimaryCtxRetain(&context, 0);
        return context;
    }();
    if (const auto status = cuCtxPushCurrent(primary)) return static_cast<hipError_t>(status);
    const auto status = function((Parameters)arguments...);
    cuCtxPopCurrent(nullptr);
    return static_cast<hipError_t>(status);
}

template <typename... Parameters, typename... Arguments>
hiprtcResult forward(nvrtcResult (*function)(Parameters...), Arguments... arguments) {
    return static_cast<hiprtcResult>(function((Parameters)arguments...));
}

CUDA_KERNEL_NODE_PARAMS for_cuda(const hipKernelNodeParams& given) {
    return {static_cast<CUfunction>(given.func),
            given.gridDim.x,
            given.gridDim.y,
            given.gridDim.z,
            given.blockDim.x,
            given.blockDim.y,
            given.blockDim.z,
            given.sharedMemBytes,
            given.kernelParams,
            given.extra};
}

int attribute(CUdevice_attribute name) {
    int value = 0;
    return forward(cuDeviceGetAttribute, &value, name, 0) == hipSuccess ? value : -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

hipError_t hipGetDeviceCount(int* count) { return *count = 1, forward(cuInit, 0); }
hipError_t hipGetDevice(int* device) { return *device = 0, hipSuccess; }
hipError_t hipSetDevice(int device) { return device == 0 ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipRuntimeGetVersion(int* version) { return *version = 50'000'000, hipSuccess; }
hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipDeviceSynchronize() { return forward(cuCtxSynchronize); }
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
    return forward(cuDeviceGetName, name, length, device);
}
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
    return forward(cuDeviceTotalMem, bytes, device);
}

const char* hipGetErrorString(hipError_t status) {
    const char* text = "unknown";
    cuGetErrorString(static_cast<CUresult>(status), &text);
    return text;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t name, int /*device*/) {
    const std::map<int, int> values{
        {hipDeviceAttributeL2CacheSize, attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)},
        {hipDeviceAttributeMultiprocessorCount,
         attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)},
        {hipDeviceAttributeMaxThreadsPerBlock, 1024},
        {hipDeviceAttributePageableMemoryAccess, 0},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, 48 << 10},
        {hipDeviceAttributeWarpSize, 32}};
    if (!values.contains(name)) return hipErrorInvalidValue;
    return *value = values.at(name), hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* record, int /*device*/) {
    *record = {};
    std::strncpy(record->gcnArchName, "gfx1100:xnack-", sizeof record->gcnArchName);
    return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* record, const void* pointer) {
    *record = {};
    // These two fail for memory that has no such attribute, and then leave it zero.
    static_cast<void>(forward(cuPointerGetAttribute, &record->hostPointer,
                              CU_POINTER_ATTRIBUTE_HOST_POINTER, pointer));
    static_cast<void>(forward(cuPointerGetAttribute, &record->isManaged,
                              CU_POINTER_ATTRIBUTE_IS_MANAGED, pointer));
    return forward(cuPointerGetAttribute, &record->devicePointer,
                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pointer);
}

hipError_t hipMalloc(void** pointer, size_t bytes) { return forward(cuMemAlloc, pointer, bytes); }
hipError_t hipFree(void* pointer) { return forward(cuMemFree, pointer); }
hipError_t hipMallocAsync(void** pointer, size_t bytes, hipStream_t stream) {
    return forward(cuMemAllocAsync, pointer, bytes, stream);
}
hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
    return forward(cuMemFreeAsync, pointer, stream);
}
hipError_t hipMallocManaged(void** pointer, size_t bytes, unsigned flags) {
    return forward(cuMemAllocManaged, pointer, bytes, flags);
}
hipError_t hipHostMalloc(void** pointer, size_t bytes, unsigned flags) {
    return forward(cuMemHostAlloc, pointer, bytes, flags);
}
hipError_t hipHostFree(void* pointer) { return forward(cuMemFreeHost, pointer); }
hipError_t hipHostRegister(void* pointer, size_t bytes, unsigned flags) {
    return forward(cuMemHostRegister, pointer, bytes, flags);
}
hipError_t hipHostGetDevicePointer(void** on_device, void* pointer, unsigned flags) {
    return forward(cuMemHostGetDevicePointer, on_device, pointer, flags);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t data, unsigned char value, size_t bytes,
                            hipStream_t stream) {
    return forward(cuMemsetD8Async, data, value, bytes, stream);
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
    return kind == hipMemcpyDefault ? forward(cuMemcpyAsync, to, from, bytes, stream)
                                    : hipErrorInvalidValue;
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t bytes, size_t rows, hipMemcpyKind kind, hipStream_t stream) {
    const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = reinterpret_cast<CUdeviceptr>(from),
                             .srcPitch = from_pitch,
                             .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .dstDevice = reinterpret_cast<CUdeviceptr>(to),
                             .dstPitch = to_pitch,
                             .WidthInBytes = bytes,
                             .Height = rows};
    return kind == hipMemcpyDefault ? forward(cuMemcpy2DAsync, &copy, stream)
                                    : hipErrorInvalidValue;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return forward(cuStreamCreate, stream, flags);
}
hipError_t hipStreamDestroy(hipStream_t stream) { return forward(cuStreamDestroy, stream); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return forward(cuStreamSynchronize, stream); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
    return forward(cuStreamWaitEvent, stream, event, flags);
}
hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
    return forward(cuStreamAddCallback, stream, reinterpret_cast<void*>(callback), data, flags);
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
    return forward(cuStreamIsCapturing, stream, status);
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    return forward(cuThreadExchangeStreamCaptureMode, mode);
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
    return forward(cuGraphCreate, graph, flags);
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return forward(cuGraphDestroy, graph); }
hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* before, size_t count,
                                 const hipKernelNodeParams* given) {
    const auto kernel = for_cuda(*given);
    return forward(cuGraphAddKernelNode, node, graph, before, count, &kernel);
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* made, hipGraph_t graph,
                                        unsigned long long flags) {
    return forward(cuGraphInstantiateWithFlags, made, graph, flags);
}
hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t graph, hipGraphNode_t node,
                                           const hipKernelNodeParams* given) {
    const auto kernel = for_cuda(*given);
    return forward(cuGraphExecKernelNodeSetParams, graph, node, &kernel);
}
hipError_t hipGraphLaunch(hipGraphExec_t graph, hipStream_t stream) {
    return forward(cuGraphLaunch, graph, stream);
}
hipError_t hipGraphExecDestroy(hipGraphExec_t graph) { return forward(cuGraphExecDestroy, graph); }

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
    return forward(cuEventCreate, event, flags);
}
hipError_t hipEventDestroy(hipEvent_t event) { return forward(cuEventDestroy, event); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    return forward(cuEventRecord, event, stream);
}
hipError_t hipEventQuery(hipEvent_t event) { return forward(cuEventQuery, event); }
hipError_t hipEventSynchronize(hipEvent_t event) { return forward(cuEventSynchronize, event); }
hipError_t hipEventElapsedTime(float* time, hipEvent_t start, hipEvent_t stop) {
    return forward(cuEventElapsedTime, time, start, stop);
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    return forward(cuModuleLoadData, module, image);
}
hipError_t hipModuleUnload(hipModule_t module) { return forward(cuModuleUnload, module); }
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    return forward(cuModuleGetFunction, function, module, name);
}
hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
    return forward(cuFuncGetAttribute, value, attribute, function);
}
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, hipFunction_t function,
                                                              int threads, size_t shared) {
    return forward(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, threads, shared);
}
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared, hipStream_t stream,
                                 void** values, void** extra) {
    return forward(cuLaunchKernel, function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                   shared, stream, values, extra);
}

const char* hiprtcGetErrorString(hiprtcResult status) {
    return nvrtcGetErrorString(static_cast<nvrtcResult>(status));
}
hiprtcResult hiprtcVersion(int* major, int* minor) { return forward(nvrtcVersion, major, minor); }
hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
    return forward(nvrtcDestroyProgram, program);
}
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t* size) {
    return forward(nvrtcGetProgramLogSize, program, size);
}
hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
    return forward(nvrtcGetProgramLog, program, log);
}
hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* size) {
    return forward(nvrtcGetCUBINSize, program, size);
}
hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
    return forward(nvrtcGetCUBIN, program, code);
}

/// Hides `__CUDA_ARCH__`, so that the kernels take the paths that they take on AMD.
hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* name,
                                 int count, const char** headers, const char** names) {
    const auto text = std::string("#undef __CUDA_ARCH__\n") + source;
    return forward(nvrtcCreateProgram, program, text.c_str(), name, count, headers, names);
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int /*count*/, const char** /*options*/) {
    const auto target =
        "--gpu-architecture=sm_" +
        std::to_string(10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    const char* option = target.c_str();
    return forward(nvrtcCompileProgram, program, 1, &option);
}

int amd_comgr_get_isa_count(size_t* count) { return *count = 1, 0; }
int amd_comgr_get_isa_name(size_t /*index*/, const char** name) {
    return *name = "amdgcn-amd-amdhsa--gfx1100", 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
