# A project outside the checkout. HOW says how it gets ringscribe.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(HOW STREQUAL "find_package")
  find_package(ringscribe 0.1 REQUIRED)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory(${CHECKOUT} _deps/ringscribe-build)
else()
  include(FetchContent)
  FetchContent_Declare(ringscribe SOURCE_DIR ${CHECKOUT})
  FetchContent_MakeAvailable(ringscribe)
endif()

foreach(target IN ITEMS unit_tests benchmarks data_parallel ringscribe_program)
  if(TARGET ${target})
    message(FATAL_ERROR "ringscribe added ${target} to its parent project")
  endif()
endforeach()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ringscribe::ringscribe)
target_compile_options(consumer PRIVATE -O2 -ffast-math -Wall -Wextra -Werror)

# The library brings no Boost. This program has its own, with other settings.
find_package(Boost CONFIG REQUIRED)
add_executable(own_asio own_asio.cpp)
target_link_libraries(own_asio PRIVATE ringscribe::ringscribe Boost::headers)
