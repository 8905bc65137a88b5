find_package(GTest REQUIRED)
find_package(CUDAToolkit QUIET)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)

add_executable(sumac_exit core/exit_program.cpp)
target_link_libraries(sumac_exit PRIVATE Sumac::sumac)

# The versions of NVRTC and cuBLAS are copies, since the loader takes links for one library.
set(posed "${PROJECT_BINARY_DIR}/posed_gpus")
add_library(posed_gpus MODULE backends/gpu/posed_gpus.cpp)
set_target_properties(posed_gpus PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${posed}")
target_compile_options(posed_gpus PRIVATE -O0)
target_include_directories(posed_gpus PRIVATE "${PROJECT_SOURCE_DIR}/src")
file(MAKE_DIRECTORY "${posed}")
foreach(name IN ITEMS nvrtc.so.11.2 nvrtc.so.12 nvrtc.so.13 cublas.so.11 cublas.so.12 cublas.so.13)
    add_custom_command(TARGET posed_gpus POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:posed_gpus>" "${posed}/lib${name}")
endforeach()
foreach(name IN ITEMS nvrtc-builtins.so.11.8 nvrtc-builtins.so.12.4 nvrtc-builtins.so.13.0
                      amdhip64.so.7 hiprtc.so.6 amd_comgr.so.3)
    file(CREATE_LINK libcuda.so.1 "${posed}/lib${name}" SYMBOLIC)
endforeach()

# The library's tests, which scripts/sanitize can build without the applications.
file(GLOB_RECURSE library_tests CONFIGURE_DEPENDS *_test.cpp support/*.cpp emulation/*.cpp)
set(SUMAC_UNBUILT_TESTS "" CACHE STRING "Folders of tests to leave out, for a quicker build")
foreach(folder IN ITEMS apps bindings comm LISTS SUMAC_UNBUILT_TESTS)
    list(FILTER library_tests EXCLUDE REGEX "/tests/${folder}/")
endforeach()
add_library(sumac_test_objects OBJECT ${library_tests})
target_include_directories(sumac_test_objects PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
# Tests compare Sumac's declarations with whichever vendors' headers are here.
target_include_directories(sumac_test_objects SYSTEM PRIVATE
    ${CUDAToolkit_INCLUDE_DIRS} $<$<BOOL:${HIP_INCLUDE_DIR}>:${HIP_INCLUDE_DIR}>)
target_compile_definitions(sumac_test_objects PUBLIC
    SUMAC_TEST_COMPILER="${CMAKE_CXX_COMPILER}" SUMAC_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(sumac_test_objects PUBLIC -O0)
target_link_libraries(sumac_test_objects PUBLIC sumac_internal GTest::gtest GTest::gmock)

add_executable(sumac_library_tests EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sumac_test_objects>)
target_link_libraries(sumac_library_tests PRIVATE sumac_internal GTest::gtest GTest::gmock)
add_dependencies(sumac_library_tests posed_gpus sumac_exit)

file(GLOB application_tests CONFIGURE_DEPENDS apps/*_test.cpp)
add_executable(sumac_tests ${application_tests})
target_link_libraries(sumac_tests PRIVATE sumac_test_objects sumac_benchmark)
add_dependencies(sumac_tests sumac_command sumac-poisson posed_gpus sumac_exit)

set(mpiexec "")
if(TARGET sumac-euler)
    add_dependencies(sumac_tests sumac-euler)
    set(mpiexec "'${MPIEXEC_EXECUTABLE}' ${MPIEXEC_NUMPROC_FLAG}")
endif()
target_compile_definitions(sumac_tests PRIVATE "SUMAC_TEST_MPIEXEC=\"${mpiexec}\"")

# One process for each suite rather than each test: starting a GPU takes a second.
foreach(group IN ITEMS Executor Operator Chain Euler Poisson Emulation Compilers)
    add_test(NAME ${group} COMMAND sumac_tests "--gtest_filter=*${group}Test*")
    string(APPEND others ":*${group}Test*")
endforeach()
add_test(NAME Language COMMAND sumac_tests "--gtest_filter=Language*")
add_test(NAME Units COMMAND sumac_tests "--gtest_filter=-Language*${others}")

set_tests_properties(Units Operator Chain Language PROPERTIES COST 100) # the longest start first
# PoCL's optimiser takes six minutes over the operators' large kernels. Chains keep it.
set_tests_properties(Units Operator PROPERTIES ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
include("${PROJECT_SOURCE_DIR}/cmake/mpi_test_environment.cmake")
set_tests_properties(Euler Poisson PROPERTIES ENVIRONMENT "${SUMAC_MPI_TEST_ENVIRONMENT}")

add_subdirectory(fuzz)
if(CUDAToolkit_FOUND AND TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND HIP_INCLUDE_DIR)
    add_subdirectory(hip_on_cuda)
endif()

add_test(NAME Package COMMAND "${CMAKE_COMMAND}"
    "-DBUILD=${PROJECT_BINARY_DIR}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS_RELEASE}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package/install_and_use.cmake")
set_tests_properties(Package PROPERTIES ENVIRONMENT "${SUMAC_MPI_TEST_ENVIRONMENT}")
