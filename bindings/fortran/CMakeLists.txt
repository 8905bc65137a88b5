option(SUMAC_BUILD_FORTRAN "Build the Fortran module, if there is a compiler" ON)
if(NOT SUMAC_BUILD_FORTRAN OR SKBUILD)
    return()
endif()

# Module files suit one compiler only, so the sources are installed too.
set(sources sumac_handles.f90 sumac.F90 sumac_mpi.f90)
file(GLOB included CONFIGURE_DEPENDS *.inc)
install(FILES ${sources} ${included} DESTINATION "${CMAKE_INSTALL_DATADIR}/sumac/fortran")

include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
    return()
endif()
enable_language(Fortran)

# The project's warnings are for C++.
set_property(DIRECTORY PROPERTY COMPILE_OPTIONS "")
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)

set(modules "${CMAKE_CURRENT_BINARY_DIR}/modules")
set(installed_modules "${CMAKE_INSTALL_INCLUDEDIR}/sumac/fortran")
add_library(sumac_fortran STATIC ${sources})
add_library(Sumac::fortran ALIAS sumac_fortran)
set_target_properties(sumac_fortran PROPERTIES
    EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON Fortran_MODULE_DIRECTORY "${modules}")
target_include_directories(sumac_fortran INTERFACE
    "$<BUILD_INTERFACE:${modules}>" "$<INSTALL_INTERFACE:${installed_modules}>")
target_link_libraries(sumac_fortran PUBLIC sumac)
if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    target_compile_options(sumac_fortran PRIVATE
        -std=f2018 -frecursive -Wall -Wextra $<$<BOOL:${SUMAC_WERROR}>:-Werror>)
endif()
install(TARGETS sumac_fortran EXPORT SumacTargets)
install(DIRECTORY "${modules}/" DESTINATION "${installed_modules}")

file(RELATIVE_PATH modules_from_pc_folder
    "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}/sumac/fortran")
configure_file(sumac-fortran.pc.in sumac-fortran.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/sumac-fortran.pc"
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
