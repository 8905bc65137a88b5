# Sumac::mpi. tests/comm/second_mpi adds this folder too, so no path here starts at the project's.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(NOT MPI_FOUND)
    return()
endif()
find_package(Threads REQUIRED)
cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")

file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*)
list(APPEND kernel_files "${root}/include/sumac/detail/drequest.hpp")
set(embedded_header "${CMAKE_CURRENT_BINARY_DIR}/comm/embedded.hpp")
add_custom_command(
    OUTPUT "${embedded_header}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded_header}" "-DFILES=${kernel_files}"
            -P "${root}/cmake/embed.cmake"
    DEPENDS ${kernel_files} "${root}/cmake/embed.cmake"
    VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sumac_mpi SHARED ${sources} "${embedded_header}")
set_source_files_properties(c_interface.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # Python has none
add_library(Sumac::mpi ALIAS sumac_mpi)
set_target_properties(sumac_mpi PROPERTIES
    EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN"
    INSTALL_RPATH_USE_LINK_PATH ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(sumac_mpi PRIVATE "${root}/src" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sumac_mpi PUBLIC Sumac::sumac PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(sumac_mpi PRIVATE -fno-sanitize=vptr) # the core hides its types' identities
target_link_options(sumac_mpi PRIVATE "LINKER:-z,nodelete") # its thread never ends

# MPICH has one mpi.h for both of its libraries, and FindMPI loses the macro that chooses.
if(MPI_CXX_LIBRARIES MATCHES "libmpi_abi")
    list(APPEND MPI_CXX_COMPILE_DEFINITIONS MPI_ABI)
endif()

include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
foreach(call IN ITEMS MPI_Allreduce_init MPI_Isendrecv MPI_Send_c) # see mpi_calls.hpp
    check_cxx_symbol_exists(${call} mpi.h SUMAC_HAS_${call})
    if(SUMAC_HAS_${call})
        target_compile_definitions(sumac_mpi PRIVATE SUMAC_HAS_${call})
    endif()
endforeach()

# The library works with this one MPI, so the package names it and does not search again.
target_include_directories(sumac_mpi SYSTEM PUBLIC ${MPI_CXX_INCLUDE_DIRS})
target_compile_definitions(sumac_mpi PUBLIC ${MPI_CXX_COMPILE_DEFINITIONS})
list(FILTER MPI_CXX_LIBRARIES EXCLUDE REGEX "cxx\\.[^/]*$") # the C++ bindings
target_link_libraries(sumac_mpi PUBLIC ${MPI_CXX_LIBRARIES})

add_library(sumac_chosen_mpi INTERFACE) # for Python's module, which does not link libsumac
target_include_directories(sumac_chosen_mpi SYSTEM INTERFACE ${MPI_CXX_INCLUDE_DIRS})
target_compile_definitions(sumac_chosen_mpi INTERFACE ${MPI_CXX_COMPILE_DEFINITIONS})
target_link_libraries(sumac_chosen_mpi INTERFACE ${MPI_CXX_LIBRARIES})

# It replaces some of MPI's calls, so it goes first even if a user lists MPI before it.
set(first LINKER:--push-state LINKER:--no-as-needed "$<TARGET_FILE:Sumac::mpi>" LINKER:--pop-state)
target_link_options(sumac_mpi INTERFACE "$<HOST_LINK:${first}>")
install(TARGETS sumac_mpi EXPORT SumacTargets)
