# Stands in for ROCm on an NVIDIA GPU, so that HipExecutor can run the contract suite:
#   LD_LIBRARY_PATH=build/release/hip_on_cuda build/release/bin/sumac_tests --gtest_filter='*hip*:GpuExecutorTest/1.*'
add_library(hip_on_cuda SHARED hip_on_cuda.cpp)
set(folder "${PROJECT_BINARY_DIR}/hip_on_cuda")
set_target_properties(hip_on_cuda PROPERTIES
    OUTPUT_NAME amdhip64 SUFFIX .so.5 LIBRARY_OUTPUT_DIRECTORY "${folder}" SKIP_BUILD_RPATH ON)
target_include_directories(hip_on_cuda SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
target_link_libraries(hip_on_cuda PRIVATE CUDA::cuda_driver CUDA::nvrtc)
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK libamdhip64.so.5 "${folder}/libamd_comgr.so.2" SYMBOLIC)
