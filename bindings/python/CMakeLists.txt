option(SUMAC_BUILD_PYTHON "Build the Python package, in python/ of the build folder" OFF)
if(NOT SUMAC_BUILD_PYTHON)
    return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package "${PROJECT_BINARY_DIR}/python/sumac")
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(sumac_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(sumac_python PROPERTIES
    OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_compile_definitions(sumac_python PRIVATE SUMAC_VERSION="${PROJECT_VERSION}")
target_link_libraries(sumac_python PRIVATE sumac_internal)

# Where there is an MPI: the objects of Sumac::mpi, on the core that `_core` has already.
add_custom_target(sumac_python_package)
add_dependencies(sumac_python_package sumac_python)
if(TARGET sumac_mpi)
    nanobind_add_module(sumac_python_mpi NB_SUPPRESS_WARNINGS mpi/module.cpp
        "$<FILTER:$<TARGET_OBJECTS:sumac_mpi>,EXCLUDE,/c_interface\\.cpp>")
    set_target_properties(sumac_python_mpi PROPERTIES
        OUTPUT_NAME _mpi LIBRARY_OUTPUT_DIRECTORY "${package}" BUILD_RPATH "$ORIGIN"
        INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
    target_include_directories(sumac_python_mpi PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
    target_link_options(sumac_python_mpi PRIVATE "LINKER:-z,nodelete") # its thread never ends
    target_link_libraries(sumac_python_mpi PRIVATE sumac_chosen_mpi 
        "-L$<TARGET_FILE_DIR:sumac_python>" "-l:$<TARGET_FILE_NAME:sumac_python>")
    add_dependencies(sumac_python_mpi sumac_python)
    add_dependencies(sumac_python_package sumac_python_mpi)
endif()

if(SKBUILD)
    # dlopen searches these, and so finds NVRTC where NVIDIA's wheels put it.
    set(packages "$ORIGIN/../lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages")
    foreach(folder nvidia/cu13/lib nvidia/cuda_nvrtc/lib)
        set_property(TARGET sumac_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../${folder}")
        set_property(TARGET sumac_command APPEND PROPERTY INSTALL_RPATH
            "${packages}/${folder}" "$ORIGIN/../${folder}") # auditwheel moves it beside the packages
    endforeach()
    install(TARGETS sumac_python DESTINATION sumac COMPONENT wheel)
    if(TARGET sumac_python_mpi)
        install(TARGETS sumac_python_mpi DESTINATION sumac COMPONENT wheel)
    endif()
    install(TARGETS sumac_command DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT wheel)
else()
    file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/sumac" sumac/*)
    file(MAKE_DIRECTORY "${package}")
    foreach(module IN LISTS modules)
        file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/sumac/${module}" "${package}/${module}" SYMBOLIC)
    endforeach()
endif()
