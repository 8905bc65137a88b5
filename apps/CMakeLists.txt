find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What `sumac bench` shares with the comparisons in bench/.
file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmark/*.cpp)
add_library(sumac_benchmark STATIC ${benchmark_sources})
target_include_directories(sumac_benchmark PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(sumac_benchmark PUBLIC sumac_internal CLI11::CLI11 nlohmann_json::nlohmann_json)

file(GLOB command_sources CONFIGURE_DEPENDS sumac/*.cpp)
add_executable(sumac_command ${command_sources})
set_target_properties(sumac_command PROPERTIES OUTPUT_NAME sumac)
target_compile_definitions(sumac_command PRIVATE SUMAC_VERSION="${PROJECT_VERSION}")
target_link_libraries(sumac_command PRIVATE sumac_benchmark)
install(TARGETS sumac_command)
