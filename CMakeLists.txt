cmake_minimum_required(VERSION 3.22)
project(
  ringscribe
  VERSION 0.3.0
  DESCRIPTION "Writes TensorBoard logs from many threads without slowing them"
  LANGUAGES CXX)

option(RINGSCRIBE_BUILD_PROGRAM "Build the ringscribe program" ${PROJECT_IS_TOP_LEVEL})
option(RINGSCRIBE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(RINGSCRIBE_BUILD_TESTS "Build the tests" OFF)
option(RINGSCRIBE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(RINGSCRIBE_BUILD_FUZZERS "Build the fuzzers" OFF)
option(RINGSCRIBE_BUILD_PYTHON "Build the Python package" OFF)
option(RINGSCRIBE_UNITY_BUILD "Compile each folder of the library as one file" ON)
option(RINGSCRIBE_INSTALL "Add the install rules" ON)
option(RINGSCRIBE_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

if(PROJECT_IS_TOP_LEVEL
   AND NOT CMAKE_BUILD_TYPE
   AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/check_protobuf.cmake)
find_package(Threads REQUIRED)
ringscribe_find_dependencies(find_package REQUIRED)
# These two are only headers, so an installed package needs neither.
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
set(ringscribe_compile_dependencies Boost::headers nlohmann_json::nlohmann_json)
set(ringscribe_link_dependencies protobuf::libprotobuf-lite ZLIB::ZLIB PNG::PNG GIF::GIF
                                 Threads::Threads ${CMAKE_DL_LIBS})
ringscribe_check_protobuf()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    $<$<BOOL:${RINGSCRIBE_WARNINGS_AS_ERRORS}>:-Werror>)

# GCC 12 sees overlapping copies and overruns in ordinary std::string and std::vector code.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-array-bounds>")

add_subdirectory(runtime)
if(RINGSCRIBE_BUILD_PROGRAM
   OR RINGSCRIBE_BUILD_PYTHON
   OR RINGSCRIBE_BUILD_TESTS
   OR RINGSCRIBE_BUILD_BENCHMARKS)
  add_subdirectory(tools/program)
endif()
if(RINGSCRIBE_BUILD_EXAMPLES OR RINGSCRIBE_BUILD_TESTS)
  enable_language(C)
  add_subdirectory(examples)
endif()
if(RINGSCRIBE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RINGSCRIBE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(RINGSCRIBE_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
if(RINGSCRIBE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(RINGSCRIBE_INSTALL)
  include(cmake/install.cmake)
endif()
