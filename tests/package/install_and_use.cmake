# Installs the build outside the checkout and moves it. Then runs the command, and builds and runs
# examples of each language from folders of their own, with CMake and with pkg-config.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
set(ENV{SUMAC_CACHE_DIR} "${work}/cache")

function(run)
    execute_process(COMMAND ${ARGV} WORKING_DIRECTORY "${folder}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(folder "${work}")
run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${work}/installed" OUTPUT_QUIET)
file(RENAME "${work}/installed" "${work}/prefix")
run("${work}/prefix/bin/sumac" --version)

file(STRINGS "${BUILD}/CMakeCache.txt" libdir REGEX "^CMAKE_INSTALL_LIBDIR:")
string(REGEX REPLACE "^[^=]*=" "" libdir "${libdir}")
set(ENV{PKG_CONFIG_PATH} "${work}/prefix/${libdir}/pkgconfig")
find_program(pkg_config NAMES pkg-config pkgconf)

# Builds with CMake if there is a target, and else with the package for pkg-config.
function(use language example target package)
    file(STRINGS "${BUILD}/CMakeCache.txt" compiler REGEX "^CMAKE_${language}_COMPILER:")
    string(REGEX REPLACE "^[^=]*=" "" compiler "${compiler}")
    if(NOT compiler OR (language STREQUAL "Fortran" AND NOT EXISTS "$ENV{PKG_CONFIG_PATH}/sumac-fortran.pc"))
        message("${language}: Skipped\nthe build has no ${language}")
        return()
    endif()
    cmake_path(GET example FILENAME program)
    set(folder "${work}/${program}.project")
    file(COPY "${SOURCE}/examples/${example}" "${SOURCE}/tests/package/CMakeLists.txt"
         DESTINATION "${folder}")
    if(target)
        run("${CMAKE_COMMAND}" -S . -B build -G Ninja "-DCMAKE_PREFIX_PATH=${work}/prefix"
            "-DLANGUAGE=${language}" "-DPROGRAM=${program}" "-DTARGET=${target}"
            "-DCMAKE_${language}_COMPILER=${compiler}" "-DCMAKE_${language}_FLAGS=${FLAGS} -O0"
            OUTPUT_QUIET)
        run("${CMAKE_COMMAND}" --build build)
        run(build/program)
        return()
    elseif(NOT pkg_config)
        message("${package}.pc: Skipped\npkg-config is not installed")
        return()
    endif()
    execute_process(COMMAND "${pkg_config}" --cflags --libs ${package} OUTPUT_VARIABLE options
                    COMMAND_ERROR_IS_FATAL ANY)
    if(language STREQUAL "CXX")
        string(PREPEND options "-std=c++20 ")
    endif()
    separate_arguments(options UNIX_COMMAND "${FLAGS} -O0 ${options}")
    run("${compiler}" "${program}" ${options} -o program)
    run(./program)
endfunction()

use(CXX first_product.cpp Sumac::sumac "")
use(CXX burgers.cpp "" sumac)
use(C c/first_product.c Sumac::sumac "")
use(C c/burgers.c "" sumac)
use(Fortran fortran/first_product.f90 Sumac::fortran "")
use(Fortran fortran/burgers.f90 "" sumac-fortran)
use(Fortran fortran/shallow_water.f90 "" sumac-fortran)
run("${work}/prefix/bin/sumac-poisson" --device reference --order 2 --elements 2)
if(EXISTS "${work}/prefix/bin/sumac-euler")
    run("${work}/prefix/bin/sumac-euler" --elements 4 --time 0.1)
    use(CXX comm/halo_exchange.cpp Sumac::mpi "")
else()
    message("Sumac::mpi: Skipped\nthe build has no MPI")
endif()
file(REMOVE_RECURSE "${work}")
