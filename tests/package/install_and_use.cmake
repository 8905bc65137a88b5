# Installs the build, and runs the command and a program that knows only the installed package.
set(work "${BUILD}/tests/package")
file(REMOVE_RECURSE "${work}")
set(ENV{SUMAC_CACHE_DIR} "${work}/cache")

function(run)
    execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run("${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${work}/prefix")
run("${work}/prefix/bin/sumac" --version)
run("${CMAKE_COMMAND}" -S "${SOURCE}/tests/package" -B "${work}/build" -G Ninja
    "-DCMAKE_PREFIX_PATH=${work}/prefix" "-DCMAKE_CXX_COMPILER=${COMPILER}" "-DCMAKE_CXX_FLAGS=${FLAGS}")
run("${CMAKE_COMMAND}" --build "${work}/build")
run("${work}/build/first_product")
