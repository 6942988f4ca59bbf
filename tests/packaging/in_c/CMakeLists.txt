# A project that has no C++ compiler. The test copies the C example here.
cmake_minimum_required(VERSION 3.22)
project(in_c LANGUAGES C)

find_package(ringscribe REQUIRED)
add_executable(bandit bandit.c)
target_link_libraries(bandit PRIVATE ringscribe::c)
