enable_language(C)
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "") # the project's warnings are for C++
set(warnings -Wall -Wextra $<$<BOOL:${SUMAC_WERROR}>:-Werror>)

# Each program takes a device: one of the further arguments. It may exit with 77 if that is not here.
function(add_binding_test program source library)
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE ${library})
    # A sanitized library needs its run time in the program.
    string(REGEX MATCHALL "-fsanitize=[a-z,]+" sanitizers "${CMAKE_CXX_FLAGS_RELEASE}")
    target_link_options(${program} PRIVATE ${sanitizers})
    foreach(device IN LISTS ARGN)
        add_test(NAME ${program}.${device} COMMAND ${program} ${device})
        set_tests_properties(${program}.${device} PROPERTIES
            SKIP_RETURN_CODE 77 ENVIRONMENT "SUMAC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
    endforeach()
endfunction()

add_binding_test(c_interface_test c_interface_test.c Sumac::sumac omp opencl cuda hip)
find_package(Threads REQUIRED)
target_link_libraries(c_interface_test PRIVATE Threads::Threads)
set_target_properties(c_interface_test PROPERTIES C_STANDARD 99)
target_compile_options(c_interface_test PRIVATE -O0 -Wpedantic ${warnings})

add_binding_test(c_chain_test c_chain_test.c Sumac::sumac omp cuda hip)
set_target_properties(c_chain_test PROPERTIES C_STANDARD 99)
target_compile_options(c_chain_test PRIVATE -O0 -Wpedantic ${warnings})

add_binding_test(c_column_major "${PROJECT_SOURCE_DIR}/examples/c/column_major.c" Sumac::sumac auto)
target_compile_options(c_column_major PRIVATE ${warnings})

if(TARGET Sumac::fortran)
    enable_language(Fortran)
    add_binding_test(fortran_module_test fortran_module_test.f90 Sumac::fortran omp opencl cuda hip)
    add_binding_test(fortran_chain_test fortran_chain_test.f90 Sumac::fortran
                     reference omp opencl cuda hip)
    set_target_properties(fortran_module_test fortran_chain_test PROPERTIES
        EXPORT_COMPILE_COMMANDS OFF COMPILE_OPTIONS -O0)
    add_test(NAME fortran_module_test.stops_without_stat COMMAND fortran_module_test abacus stop)
    set_tests_properties(fortran_module_test.stops_without_stat PROPERTIES
        PASS_REGULAR_EXPRESSION "sumac: there is no device 'abacus'")
endif()

add_test(NAME Exports COMMAND "${CMAKE_COMMAND}" "-DLIBRARY=$<TARGET_FILE:sumac>" "-DNM=${CMAKE_NM}"
    "-DOBJDUMP=${CMAKE_OBJDUMP}" "-DHEADERS=${PROJECT_SOURCE_DIR}/include/sumac"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake")
