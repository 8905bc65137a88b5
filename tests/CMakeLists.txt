find_package(GTest REQUIRED)
find_package(CUDAToolkit QUIET)
find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)

add_executable(sumac_exit core/exit_program.cpp)
target_link_libraries(sumac_exit PRIVATE Sumac::sumac)

# The library's tests, which scripts/sanitize can build without the applications.
file(GLOB_RECURSE library_tests CONFIGURE_DEPENDS *_test.cpp support/*.cpp emulation/*.cpp)
list(FILTER library_tests EXCLUDE REGEX "/tests/(apps|bindings|comm)/")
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
add_dependencies(sumac_library_tests sumac_exit)

file(GLOB application_tests CONFIGURE_DEPENDS apps/*_test.cpp)
add_executable(sumac_tests ${application_tests})
target_link_libraries(sumac_tests PRIVATE sumac_test_objects sumac_benchmark)
add_dependencies(sumac_tests sumac_command sumac_exit)

set(mpiexec "")
if(TARGET sumac-euler)
    add_dependencies(sumac_tests sumac-euler)
    set(mpiexec "'${MPIEXEC_EXECUTABLE}' ${MPIEXEC_NUMPROC_FLAG}")
endif()
target_compile_definitions(sumac_tests PRIVATE "SUMAC_TEST_MPIEXEC=\"${mpiexec}\"")

# One process for each suite rather than each test: starting a GPU takes a second.
foreach(group IN ITEMS Executor Operator Chain Euler Emulation Compilers)
    add_test(NAME ${group} COMMAND sumac_tests "--gtest_filter=*${group}Test*")
    string(APPEND others ":*${group}Test*")
endforeach()
add_test(NAME Units COMMAND sumac_tests "--gtest_filter=-${others}")

set_tests_properties(Units Operator PROPERTIES COST 100) # the longest start first
include("${PROJECT_SOURCE_DIR}/cmake/mpi_test_environment.cmake")
set_tests_properties(Euler PROPERTIES ENVIRONMENT "${SUMAC_MPI_TEST_ENVIRONMENT}")

add_subdirectory(fuzz)
if(CUDAToolkit_FOUND AND TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND HIP_INCLUDE_DIR)
    add_subdirectory(hip_on_cuda)
endif()

add_test(NAME Package COMMAND "${CMAKE_COMMAND}"
    "-DBUILD=${PROJECT_BINARY_DIR}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS_RELEASE}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package/install_and_use.cmake")
set_tests_properties(Package PROPERTIES ENVIRONMENT "${SUMAC_MPI_TEST_ENVIRONMENT}")
