find_package(benchmark CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(quill 7 CONFIG QUIET)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(benchmarks ${sources})
# Baselines use the library's generated messages and its CRC.
target_link_libraries(benchmarks PRIVATE ringscribe_objects benchmark::benchmark spdlog::spdlog)
# Compiled in batches, one measurement's inlining would depend on another's.
set_target_properties(benchmarks PROPERTIES UNITY_BUILD OFF)
if(quill_FOUND)
  target_sources(benchmarks PRIVATE peers/quill.cpp)
  target_include_directories(benchmarks PRIVATE .)
  target_link_libraries(benchmarks PRIVATE quill::quill)
endif()

# What is measured in a process of its own. It links the library's code as a shared object.
add_library(ringscribe_shared SHARED $<TARGET_OBJECTS:ringscribe_objects>)
target_link_libraries(ringscribe_shared PRIVATE ringscribe_objects)
target_include_directories(ringscribe_shared PUBLIC ${PROJECT_SOURCE_DIR}/include)
add_executable(probe probe/probe.cpp)
target_include_directories(probe PRIVATE .)
target_link_libraries(probe PRIVATE ringscribe_shared)

add_dependencies(benchmarks probe ringscribe_program)
target_compile_definitions(
  benchmarks
  PRIVATE PROBE="$<TARGET_FILE:probe>" PROGRAM="$<TARGET_FILE:ringscribe_program>"
          PYTHON="${PROJECT_SOURCE_DIR}/build/venv/bin/python")
