if(NOT TARGET Sumac::mpi)
    add_test(NAME mpi COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: MPI was not found")
    set_tests_properties(mpi PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
    return()
endif()
find_package(GTest REQUIRED)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")

include("${root}/cmake/mpi_test_environment.cmake")
set(mpi_environment ${SUMAC_MPI_TEST_ENVIRONMENT} "SUMAC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")

# add_mpi_test(NAME RANKS TARGET [ARGUMENT...] [ENVIRONMENT NAME=VALUE...])
function(add_mpi_test name ranks target)
    cmake_parse_arguments(PARSE_ARGV 3 test "" "" ENVIRONMENT)
    add_test(NAME ${name} COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks}
             "$<TARGET_FILE:${target}>" ${test_UNPARSED_ARGUMENTS})
    set_tests_properties(${name} PROPERTIES
        PROCESSORS 2 TIMEOUT 180 ENVIRONMENT "${mpi_environment};${test_ENVIRONMENT}")
endfunction()

add_executable(sumac_mpi_tests
    ranks.cpp drequest_test.cpp collectives_test.cpp failures_test.cpp halo_test.cpp queue_test.cpp
    replaced_calls_test.cpp chain_test.cpp)
target_compile_options(sumac_mpi_tests PRIVATE -O0)
target_link_libraries(sumac_mpi_tests PRIVATE Sumac::mpi GTest::gtest ${CMAKE_DL_LIBS})

set(emulation "${CMAKE_CURRENT_BINARY_DIR}/cuda_on_cpu")
add_library(cuda_on_cpu MODULE cuda_on_cpu.cpp)
set_target_properties(cuda_on_cpu PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${emulation}")
target_compile_options(cuda_on_cpu PRIVATE -O0)
target_include_directories(cuda_on_cpu PRIVATE "${root}/src")
target_compile_definitions(cuda_on_cpu PRIVATE
    "BUILD_KERNEL=\"'${CMAKE_CXX_COMPILER}' -std=c++17 -w -Wno-psabi -shared -fPIC -I'${root}/tests/emulation'\"")
target_link_libraries(cuda_on_cpu PRIVATE Sumac::mpi)
file(MAKE_DIRECTORY "${emulation}")
foreach(name IN ITEMS libnvrtc.so.13 libnvrtc-builtins.so.13.0)
    file(CREATE_LINK libcuda.so.1 "${emulation}/${name}" SYMBOLIC)
endforeach()

foreach(name IN ITEMS cleanup unfinished)
    add_executable(sumac_mpi_${name} ${name}_program.cpp)
    target_compile_options(sumac_mpi_${name} PRIVATE -O0)
    target_link_libraries(sumac_mpi_${name} PRIVATE Sumac::mpi)
endforeach()
add_dependencies(sumac_mpi_tests cuda_on_cpu sumac_mpi_cleanup sumac_mpi_unfinished)

set(emulated ENVIRONMENT "LD_LIBRARY_PATH=${emulation}:$ENV{LD_LIBRARY_PATH}")
# Each rank compiles a chain's kernels, so only two ranks of one MPI do.
set(compiled_chains "Chain*/host:Chain*/opencl")
if(TARGET sumac_internal)
    add_mpi_test(mpi.2 2 sumac_mpi_tests --gtest_filter=-Chain*.R*/opencl:Chain*.Names*/opencl)
else()
    add_mpi_test(mpi.2 2 sumac_mpi_tests --gtest_filter=-${compiled_chains})
endif()
add_mpi_test(mpi.4 4 sumac_mpi_tests --gtest_filter=-*/opencl:${compiled_chains})
add_mpi_test(mpi.emulated.2 2 sumac_mpi_tests --gtest_filter=-*/cpu_host:*/opencl:Chain* ${emulated})
add_mpi_test(mpi.emulated.4 4 sumac_mpi_tests --gtest_filter=*/kernel_device:*/device-Chain* ${emulated})
add_mpi_test(mpi.emulated.aware 2 sumac_mpi_tests --gtest_filter=*/kernel_async:*/async ${emulated}
             SUMAC_MPI_GPU_AWARE=1)
add_mpi_test(mpi.emulated.pairs 2 sumac_mpi_tests
             --gtest_filter=*Blocks/kernel_device:*Permutes*/device:*Ring*/device:*HostWait*/unified ${emulated}
             CUDA_ON_CPU_PAIRS=1)
add_mpi_test(mpi.cleanup 2 sumac_mpi_cleanup omp)
add_mpi_test(mpi.emulated.cleanup 2 sumac_mpi_cleanup cuda ${emulated})
add_mpi_test(mpi.finalize 2 sumac_mpi_unfinished finalize)
if(EXISTS /usr/share/i18n/locales/de_DE)
    add_custom_command(TARGET sumac_mpi_unfinished POST_BUILD
        COMMAND localedef -i de_DE -f ISO-8859-1 "${CMAKE_CURRENT_BINARY_DIR}/de_DE")
    set(decimal_comma "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}" LC_ALL=de_DE)
endif()
add_mpi_test(mpi.timeout 2 sumac_mpi_unfinished ENVIRONMENT SUMAC_MPI_TIMEOUT=0.1 ${decimal_comma})
set_tests_properties(mpi.finalize PROPERTIES PASS_REGULAR_EXPRESSION
    "tag 41 is still in flight.*tag 42 is still in flight.*(both gave MPI_ERR_PENDING|this rank ends)")
set_tests_properties(mpi.timeout PROPERTIES FAIL_REGULAR_EXPRESSION "went on" PASS_REGULAR_EXPRESSION
    "rank 0: the receive from rank 1 with tag 41 is still pending, [0-9]+\\.[0-9]+ s.*send to rank 1 with tag 42")

if(NOT TARGET sumac_internal) # this is second_mpi
    return()
endif()

add_mpi_test(mpi.emulated.chains 2 sumac_mpi_tests --gtest_filter=Chain*Graph*/device:Chain*Sends*/device ${emulated})

include("${root}/cmake/nvcc.cmake")
if(CUDAToolkit_NVCC_EXECUTABLE)
    sumac_add_cuda_source(sumac_mpi_tests script.cu)
    target_compile_definitions(sumac_mpi_tests PRIVATE SUMAC_TEST_NVCC)
endif()
add_subdirectory("${root}/examples/comm" examples)

add_executable(sumac_mpi_amd amd_program.cpp)
target_compile_options(sumac_mpi_amd PRIVATE -O0)
target_link_libraries(sumac_mpi_amd PRIVATE sumac_internal)
add_test(NAME mpi.amd COMMAND sumac_mpi_amd)
# hipRTC lacks the two standard headers that mpi.h includes.
set(headers "${CMAKE_CURRENT_BINARY_DIR}/amd_headers")
file(WRITE "${headers}/stddef.h" "typedef __PTRDIFF_TYPE__ ptrdiff_t;\n")
file(WRITE "${headers}/stdint.h" "")
set(folders "${headers};${CMAKE_CURRENT_SOURCE_DIR};${root}/src;$<TARGET_PROPERTY:sumac_mpi,INTERFACE_INCLUDE_DIRECTORIES>")
set_tests_properties(mpi.amd PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "SUMAC_CACHE_DIR=/dev/null;CPATH=$<JOIN:${folders},:>")

# Builds Sumac::mpi and these tests again, if the compiler wrapper is on the path.
function(add_second_mpi name compiler launcher)
    find_program(SUMAC_MPICXX_${name} ${compiler})
    cmake_path(GET SUMAC_MPICXX_${name} PARENT_PATH folder)
    find_program(SUMAC_MPIEXEC_${name} ${launcher} PATHS "${folder}" NO_DEFAULT_PATH)
    if(NOT SUMAC_MPICXX_${name} OR NOT SUMAC_MPIEXEC_${name})
        add_test(NAME mpi.${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: there is no ${compiler}")
        set_tests_properties(mpi.${name} PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
        return()
    endif()
    add_test(NAME mpi.${name} COMMAND "${CMAKE_CTEST_COMMAND}"
        --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/second_mpi" "${CMAKE_CURRENT_BINARY_DIR}/${name}"
        --build-generator "${CMAKE_GENERATOR}" --build-noclean
        --build-options "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCORE_LIBRARY=$<TARGET_FILE:sumac>"
            "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS_RELEASE} -O0"
            "-DMPI_CXX_COMPILER=${SUMAC_MPICXX_${name}}" "-DMPIEXEC_EXECUTABLE=${SUMAC_MPIEXEC_${name}}"
        --test-command "${CMAKE_CTEST_COMMAND}" --output-on-failure)
    set_tests_properties(mpi.${name} PROPERTIES PROCESSORS 2)
endfunction()

# Debian installs Open MPI and MPICH side by side.
if(MPI_CXX_HEADER_DIR MATCHES "mpich")
    add_second_mpi(openmpi mpicxx.openmpi mpiexec.openmpi)
else()
    add_second_mpi(mpich mpicxx.mpich mpiexec.mpich)
endif()
add_second_mpi(abi mpicxx_abi mpiexec)
