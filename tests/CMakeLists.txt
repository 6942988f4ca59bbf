find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG QUIET)
if(NOT Eigen3_FOUND)
  find_package(Eigen3 5 CONFIG REQUIRED)
endif()
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ringscribe_objects GTest::gmock_main rapidcheck)

function(add_test_program name)
  add_executable(${name} ${ARGN} $<TARGET_OBJECTS:ringscribe_objects>)
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS cpp)
endfunction()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "/hot_path_test.cpp$")
add_test_program(unit_tests ${test_sources} fuzz/targets.cpp)
target_link_libraries(unit_tests PRIVATE Eigen3::Eigen)
target_compile_definitions(unit_tests PRIVATE RINGSCRIBE_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimizing the tests' own code, or checking its arithmetic, takes far longer than running it.
target_compile_options(unit_tests PRIVATE -O0 -fno-sanitize=undefined,float-cast-overflow)

# A program of its own, because it replaces the allocator and wraps the mutex.
add_test_program(hot_path_tests enqueue/hot_path_test.cpp)
target_compile_options(hot_path_tests PRIVATE -Wno-mismatched-new-delete)
target_link_options(hot_path_tests PRIVATE LINKER:--wrap=pthread_mutex_lock)

# What the unit tests run in processes of their own, and a plugin for one of those to load.
file(GLOB child_sources CONFIGURE_DEPENDS children/*.cpp)
add_executable(children ${child_sources} $<TARGET_OBJECTS:ringscribe_objects>)
target_link_libraries(children PRIVATE test_support)
add_library(plugin MODULE plugin/plugin.cpp)
target_link_libraries(plugin PRIVATE ringscribe::ringscribe)
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(test_support PRIVATE RINGSCRIBE_EMULATED)
else()
  add_dependencies(unit_tests children plugin)
endif()
foreach(target IN ITEMS children plugin)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

add_custom_target(cpp_tests DEPENDS unit_tests hot_path_tests ringscribe_program ${ringscribe_examples})

# The manual's C++ must compile.
file(GLOB manual CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(
  OUTPUT snippets.cpp
  COMMAND awk -f ${CMAKE_CURRENT_SOURCE_DIR}/manual/snippets.awk ${manual} > snippets.cpp
  DEPENDS manual/snippets.awk ${manual}
  VERBATIM)
add_library(manual OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
target_include_directories(manual PRIVATE .)
target_link_libraries(manual PRIVATE ringscribe::ringscribe)
target_compile_options(manual PRIVATE -O0 -Wno-shadow -Wno-unused)

# The whole-project tests: examples, outside builds and TensorBoard.
foreach(example IN LISTS ringscribe_examples)
  add_test(NAME example.${example} COMMAND ${example} ${CMAKE_CURRENT_BINARY_DIR}/runs/${example})
  set_tests_properties(example.${example} PROPERTIES LABELS cpp FIXTURES_REQUIRED no_old_runs)
endforeach()
set_tests_properties(example.map_benchmark PROPERTIES ENVIRONMENT PATH=${PROJECT_BINARY_DIR}
                     PASS_REGULAR_EXPRESSION "total/p99 .*(better|worse|no clear difference)")
add_test(NAME example.clean COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/runs)
set_tests_properties(example.clean PROPERTIES FIXTURES_SETUP no_old_runs)

add_test(NAME packaging COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/outside_builds.sh
                                ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
set_tests_properties(packaging PROPERTIES LABELS packaging RUN_SERIAL ON TIMEOUT 1800)

file(GLOB scenario_sources CONFIGURE_DEPENDS tensorboard/*.cpp)
add_executable(scenarios ${scenario_sources})
target_compile_options(scenarios PRIVATE -Og)
target_link_libraries(scenarios PRIVATE ringscribe::ringscribe)

set(RINGSCRIBE_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python
    CACHE FILEPATH "A Python that has the packages of tests/tensorboard/requirements.txt")
file(GLOB python_tests CONFIGURE_DEPENDS tensorboard/test_*.py)
foreach(file IN LISTS python_tests)
  cmake_path(GET file STEM name)
  add_test(NAME tensorboard.${name} COMMAND ${RINGSCRIBE_TEST_PYTHON} -m pytest -q ${file})
  set_tests_properties(
    tensorboard.${name} PROPERTIES LABELS tensorboard
                                   ENVIRONMENT RINGSCRIBE_BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(tensorboard.test_long_runs PROPERTIES COST 100) # So it starts early.
