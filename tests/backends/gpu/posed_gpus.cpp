// Poses as the drivers, compilers and cuBLAS of machines that are not at hand. It refuses what they
// refuse, and runs no kernel. POSED_GPUS lists architectures, as in "sm_70 sm_120" or "gfx950", and
// POSED_CUDA is the driver's version. A copy takes its own version from its file's name: CUDA 11.8,
// 12.4 or 13.0. ROCm is 6.3.

#include "backends/gpu/cuda_abi.hpp"
#include "backends/gpu/hip_abi.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

using namespace sumac::detail;

constexpr int no_binary_for_gpu = 209, invalid_option = 5;
constexpr int cublas_not_initialized = 1, cublas_architecture_mismatch = 8;

thread_local std::vector<std::intptr_t> contexts;  // a device's is its number plus 1

std::vector<std::string> posed(const char* prefix) {
    std::istringstream words(std::getenv("POSED_GPUS"));
    std::vector<std::string> found;
    for (std::string word; words >> word;) {
        if (word.starts_with(prefix)) found.push_back(word);
    }
    return found;
}

int number_in(const std::string& target) { return std::stoi(target.substr(target.find('_') + 1)); }
int capability(std::intptr_t device) { return number_in(posed("sm_").at(device)); }
int driver_version() { return std::stoi(std::getenv("POSED_CUDA")); }

int own_major() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(own_major), &self);
    const std::string file = self.dli_fname;
    return std::stoi(file.substr(file.rfind(".so.") + 4));
}

std::vector<int> known_capabilities() {
    if (own_major() == 13) return {75, 80, 86, 89, 90, 100, 103, 110, 120, 121};
    if (own_major() == 12) return {50, 60, 70, 75, 80, 86, 89, 90};
    return {35, 37, 50, 60, 70, 75, 80, 86, 89, 90};
}

bool knows(int wanted) { return std::ranges::count(known_capabilities(), wanted) > 0; }

template <typename T, typename Value>
int answer(T* result, Value value) {
    *result = static_cast<T>(value);
    return 0;
}

int write_text(char* to, const std::string& text) {
    std::memcpy(to, text.c_str(), text.size() + 1);
    return 0;
}

/// A program is its target, and so is its output, which is empty if it is of the other kind.
std::string output(const std::string* program, const char* kind) {
    return program->starts_with(kind) ? *program : "";
}

int multiply() { return knows(capability(0)) ? 0 : cublas_architecture_mismatch; }

}  // namespace

#define SUCCEEDS(name) \
    int name() { return 0; }
#define BOTH(cuda, hip) SUCCEEDS(cuda) SUCCEEDS(hip)

// clang-format off
extern "C" {

BOTH(cuMemAllocAsync, hipMallocAsync) BOTH(cuMemFreeAsync, hipFreeAsync)
BOTH(cuMemAllocManaged, hipMallocManaged) BOTH(cuMemHostAlloc, hipHostMalloc)
BOTH(cuMemFreeHost, hipHostFree) BOTH(cuMemHostRegister_v2, hipHostRegister)
BOTH(cuMemHostGetDevicePointer_v2, hipHostGetDevicePointer) BOTH(cuMemsetD8Async, hipMemsetD8Async)
BOTH(cuCtxSynchronize, hipDeviceSynchronize) BOTH(cuStreamCreate, hipStreamCreateWithFlags)
BOTH(cuStreamDestroy_v2, hipStreamDestroy) BOTH(cuStreamSynchronize, hipStreamSynchronize)
BOTH(cuStreamWaitEvent, hipStreamWaitEvent) BOTH(cuEventCreate, hipEventCreateWithFlags)
BOTH(cuEventDestroy_v2, hipEventDestroy) BOTH(cuEventRecord, hipEventRecord)
BOTH(cuEventQuery, hipEventQuery) BOTH(cuEventSynchronize, hipEventSynchronize)
BOTH(cuEventElapsedTime, hipEventElapsedTime) BOTH(cuModuleUnload, hipModuleUnload)
BOTH(cuModuleGetFunction, hipModuleGetFunction) BOTH(cuLaunchKernel, hipModuleLaunchKernel)
BOTH(cuOccupancyMaxActiveBlocksPerMultiprocessor, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)
BOTH(cuFuncGetAttribute, hipFuncGetAttribute) BOTH(cuStreamIsCapturing, hipStreamIsCapturing)
BOTH(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode)
BOTH(cuMemAlloc_v2, hipMalloc) BOTH(cuMemFree_v2, hipFree) BOTH(cuMemcpyAsync, hipMemcpyAsync)
BOTH(cuMemcpy2DAsync_v2, hipMemcpy2DAsync) BOTH(cuDeviceTotalMem_v2, hipDeviceTotalMem)
BOTH(cuPointerGetAttributes, hipPointerGetAttributes) BOTH(cuCtxGetDevice, hipGetDevice)
BOTH(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize) BOTH(nvrtcGetProgramLog, hiprtcGetProgramLog)
SUCCEEDS(cuInit) SUCCEEDS(cuPointerGetAttribute) SUCCEEDS(cuMemcpyPeerAsync) SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(hipGetLastError) SUCCEEDS(hipSetDevice) SUCCEEDS(hipModuleLoadData) SUCCEEDS(hiprtcVersion)
SUCCEEDS(hiprtcCreateProgram) SUCCEEDS(hiprtcDestroyProgram) SUCCEEDS(hiprtcCompileProgram)
SUCCEEDS(hiprtcGetCodeSize) SUCCEEDS(hiprtcGetCode)
SUCCEEDS(cublasDestroy_v2) SUCCEEDS(cublasSetStream_v2) SUCCEEDS(cublasSetWorkspace_v2)

int cuGetErrorString(int /*status*/, const char** text) { return answer(text, "refused"); }
const char* nvrtcGetErrorString() { return "refused"; }
const char* hiprtcGetErrorString() { return "refused"; }
const char* cublasGetStatusString() { return "refused"; }

int cuDriverGetVersion(int* version) { return answer(version, driver_version()); }
int cuDeviceGetCount(int* count) { return answer(count, posed("sm_").size()); }
int cuDeviceGetName(char* name) { return write_text(name, "posed"); }
int cuDevicePrimaryCtxRetain(std::intptr_t* context, int device) { return answer(context, device + 1); }
int cuCtxGetCurrent(std::intptr_t* context) { return answer(context, contexts.empty() ? 0 : contexts.back()); }
int cuStreamGetCtx(void* /*stream*/, std::intptr_t* context) { return cuCtxGetCurrent(context); }
int cuCtxPushCurrent_v2(std::intptr_t context) { return contexts.push_back(context), 0; }
int cuCtxPopCurrent_v2() { return contexts.pop_back(), 0; }

int nvrtcGetNumSupportedArchs(int* count) { return answer(count, known_capabilities().size()); }
int nvrtcGetSupportedArchs(int* all) { return std::ranges::copy(known_capabilities(), all), 0; }
int nvrtcCreateProgram(std::string** program) { return answer(program, new std::string); }
int nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
int nvrtcGetCUBINSize(std::string* program, std::size_t* size) { return answer(size, output(program, "sm_").size() + 1); }
int nvrtcGetCUBIN(std::string* program, char* to) { return write_text(to, output(program, "sm_")); }
int nvrtcGetPTXSize(std::string* program, std::size_t* size) { return answer(size, output(program, "compute_").size() + 1); }
int nvrtcGetPTX(std::string* program, char* to) { return write_text(to, output(program, "compute_")); }

int cublasSgemm_v2() { return multiply(); }
int cublasDgemm_v2() { return multiply(); }

int hipRuntimeGetVersion(int* version) { return answer(version, 60'342'134); }
int hipGetDeviceCount(int* count) { return answer(count, posed("gfx").size()); }
int hipDeviceGetName(char* name) { return write_text(name, "posed"); }
int hipDeviceGetAttribute(int* value) { return answer(value, 64); }
int amd_comgr_get_isa_count(std::size_t* count) { return answer(count, 1); }
int amd_comgr_get_isa_name(std::size_t /*index*/, const char** name) { return answer(name, "amdgcn-amd-amdhsa--gfx942"); }
// clang-format on

int hipGetDevicePropertiesR0600(hip_abi::device_record_6* record, int device) {
    return write_text(record->architecture.data(), posed("gfx").at(device) + ":sramecc+:xnack-");
}

int cuDeviceGetAttribute(int* value, int name, int device) {
    using namespace cuda_abi;
    const int own = capability(device);
    const bool has_fast_f64 = own == 70 || own == 80 || own == 90 || own == 100;
    if (name == compute_capability_major) return answer(value, own / 10);
    if (name == compute_capability_minor) return answer(value, own % 10);
    if (name == single_to_double_ratio) return answer(value, has_fast_f64 ? 2 : 64);
    if (name == max_threads_per_block) return answer(value, 1024);
    if (name == warp_size || name == multiprocessor_count) return answer(value, 32);
    if (name == registers_per_multiprocessor) return answer(value, 64 << 10);
    return answer(value, name == pageable_memory_access ? 0 : 96 << 10);
}

int cuModuleLoadData(void** /*module*/, const char* image) {
    const std::string target = image;
    const int own = capability(contexts.back() - 1);
    const bool runs = (target.starts_with("sm_") && number_in(target) == own) ||
                      (target.starts_with("compute_") && number_in(target) <= own);
    return runs ? 0 : no_binary_for_gpu;
}

int nvrtcVersion(int* major, int* minor) {
    *major = own_major();
    return answer(minor, *major == 13 ? 0 : *major == 12 ? 4 : 8);
}

int nvrtcCompileProgram(std::string* program, int /*count*/, const char** options) {
    *program = std::strchr(options[0], '=') + 1;
    return knows(number_in(*program)) ? 0 : invalid_option;
}

int cublasCreate_v2(void** /*handle*/) {
    const bool starts =
        own_major() <= driver_version() / 1000 && capability(0) >= known_capabilities().front();
    return starts ? 0 : cublas_not_initialized;
}

}  // extern "C"
