cmake_minimum_required(VERSION 3.22)
project(Sumac VERSION 0.1.0 DESCRIPTION "Small constant operators on millions of columns" LANGUAGES CXX)

option(SUMAC_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(SUMAC_BUILD_BENCH "Build the comparisons in bench/" ${PROJECT_IS_TOP_LEVEL})
option(SUMAC_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release)
endif()
# One unit for each target is far less work. Turn it off for quick incremental builds.
if(PROJECT_IS_TOP_LEVEL)
    option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${SUMAC_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict) # false alarms in std::string: GCC bug 105329
endif()

# A compiler with a sysroot of its own, as conda's has, cannot use the system's headers.
if(NOT "/usr/include" IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    list(APPEND CMAKE_IGNORE_PATH /usr/include)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
    add_compile_options(-Wno-subobject-linkage) # it takes each source file for a header
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_subdirectory(src)
add_subdirectory(src/comm)
add_subdirectory(apps)
if(TARGET Sumac::mpi)
    add_subdirectory(examples/euler)
endif()
add_subdirectory(bindings/c)
add_subdirectory(bindings/fortran)
add_subdirectory(bindings/python)
if(SUMAC_BUILD_BENCH)
    add_subdirectory(bench)
    add_subdirectory(bench/comm)
endif()
if(SUMAC_BUILD_TESTS)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tests)
    add_subdirectory(tests/bindings)
    add_subdirectory(tests/comm)
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Sumac")
write_basic_package_version_file(SumacConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT SumacTargets NAMESPACE Sumac:: DESTINATION "${package_folder}")
install(FILES cmake/SumacConfig.cmake "${PROJECT_BINARY_DIR}/SumacConfigVersion.cmake"
        DESTINATION "${package_folder}")
