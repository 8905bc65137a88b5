find_package(fmt REQUIRED)

# The C interface is part of the one shared library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(sumac_c OBJECT ${sources})
set_target_properties(sumac_c PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(sumac_c PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(sumac_c PRIVATE fmt::fmt-header-only)
target_compile_definitions(sumac_c PRIVATE SUMAC_VERSION="${PROJECT_VERSION}")
target_sources(sumac PRIVATE $<TARGET_OBJECTS:sumac_c>)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(sumac PRIVATE "LINKER:--version-script=${exports}")
set_property(TARGET sumac APPEND PROPERTY LINK_DEPENDS "${exports}")

# Relative paths, so that `cmake --install --prefix` works, and an installation can move.
file(RELATIVE_PATH prefix_from_pc_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" prefix_from_pc_folder "${prefix_from_pc_folder}")
file(RELATIVE_PATH libdir_from_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH includedir_from_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(sumac.pc.in sumac.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/sumac.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
