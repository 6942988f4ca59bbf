# A project of its own, because it needs libtorch. Put that and ringscribe on CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.22)
project(ensemble LANGUAGES CXX)

find_package(ringscribe REQUIRED)
find_package(Torch REQUIRED)
add_executable(ensemble ensemble.cpp)
target_link_libraries(ensemble PRIVATE ringscribe::ringscribe ${TORCH_LIBRARIES})
