find_package(benchmark CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(benchmarks ${sources})
# The baseline writer uses the library's generated messages and its CRC.
target_link_libraries(benchmarks PRIVATE ringscribe_objects benchmark::benchmark spdlog::spdlog)
