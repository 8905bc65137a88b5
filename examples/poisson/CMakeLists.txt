find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(sumac-poisson main.cpp)
target_link_libraries(sumac-poisson PRIVATE Sumac::sumac CLI11::CLI11 nlohmann_json::nlohmann_json)
file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(sumac-poisson PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
install(TARGETS sumac-poisson)
