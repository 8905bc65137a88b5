# Added by tests/comm, which defines the two functions. Each example checks its own result.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")

add_executable(halo_exchange halo_exchange.cpp)
target_link_libraries(halo_exchange PRIVATE Sumac::mpi)
add_mpi_test(example.halo_exchange 4 halo_exchange)

enable_language(C)
add_executable(ring_c ring.c)
set_target_properties(ring_c PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra") # the project's are for C++
target_link_libraries(ring_c PRIVATE Sumac::mpi)
add_mpi_test(example.ring_c 3 ring_c)

if(TARGET Sumac::fortran)
    enable_language(Fortran)
    find_package(MPI QUIET COMPONENTS Fortran)
endif()
if(MPI_Fortran_HAVE_F08_MODULE)
    add_executable(ring_fortran ring.f90)
    set_target_properties(ring_fortran PROPERTIES EXPORT_COMPILE_COMMANDS OFF COMPILE_OPTIONS -Wall)
    target_link_libraries(ring_fortran PRIVATE Sumac::fortran Sumac::mpi MPI::MPI_Fortran)
    add_mpi_test(example.ring_fortran 3 ring_fortran)
endif()

if(CUDAToolkit_NVCC_EXECUTABLE)
    add_executable(ping_pong)
    target_link_libraries(ping_pong PRIVATE Sumac::mpi)
    sumac_add_cuda_source(ping_pong ping_pong.cu)
    add_mpi_test(example.ping_pong 2 ping_pong)
endif()
