cmake_minimum_required(VERSION 3.22)
project(libtorch_tests LANGUAGES CXX)

add_subdirectory(../../../examples/libtorch example)
find_package(ringscribe REQUIRED)
find_package(Torch REQUIRED)
add_executable(tensors tensors.cpp)
target_link_libraries(tensors PRIVATE ringscribe::ringscribe ${TORCH_LIBRARIES})
