find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*.cuh kernels/*.cl)
list(APPEND kernel_files "${PROJECT_SOURCE_DIR}/include/sumac/detail/drequest.hpp")
set(embedded_header "${CMAKE_CURRENT_BINARY_DIR}/kernels/embedded.hpp")
add_custom_command(
    OUTPUT "${embedded_header}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${embedded_header}" "-DFILES=${kernel_files}"
            -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS ${kernel_files} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
    VERBATIM)

# Each folder, with its subfolders, includes only those before it: scripts/check-layers checks that.
set(folders core kernels ir language passes codegen plan io backends/host backends/reference
            backends/omp backends/simt backends/gpu backends/opencl measure operator emit chain
            split devices comm)
list(REMOVE_ITEM folders comm) # a library of its own
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
    list(APPEND folders backends/omp/x86)
endif()
list(TRANSFORM folders APPEND "/*.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${folders})

# Everything, with nothing hidden: for the command line, the benchmarks and the tests.
add_library(sumac_internal STATIC ${sources} "${embedded_header}")
set_target_properties(sumac_internal PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(sumac_internal PUBLIC
    "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(sumac_internal SYSTEM PRIVATE
    ${XXHASH_INCLUDE_DIR} ${HIGHWAY_INCLUDE_DIR} ${XBYAK_INCLUDE_DIR} ${HWLOC_INCLUDE_DIR}
    ${ZIP_INCLUDE_DIR})
target_include_directories(sumac_internal SYSTEM PUBLIC ${OPENCL_INCLUDE_DIR} ${ZIP_INCLUDE_DIR})
set(libraries OpenMP::OpenMP_CXX SQLite::SQLite3 Threads::Threads ZLIB::ZLIB ${HWLOC_LIBRARY}
              ${ZIP_LIBRARY} ${CMAKE_DL_LIBS})
target_link_libraries(sumac_internal PUBLIC fmt::fmt-header-only ${libraries})
# Three units, which build side by side.
set_target_properties(sumac_internal PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
    set(group runtime)
    if(source MATCHES "/src/(ir|language)/[^/]*$")
        set(group front_end)
    elseif(source MATCHES "/src/(passes|codegen|chain)/[^/]*$")
        set(group compiler)
    endif()
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
endforeach()
# Fused where the target can, as the loop that measures the FMA ceiling must be.
set_source_files_properties(backends/host/host_probe.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-ffp-contract=fast")

add_library(sumac SHARED $<TARGET_OBJECTS:sumac_internal>)
add_library(Sumac::sumac ALIAS sumac)
set_target_properties(sumac PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_compile_features(sumac PUBLIC cxx_std_20)
target_include_directories(sumac PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(sumac PRIVATE ${libraries})
install(TARGETS sumac EXPORT SumacTargets)
