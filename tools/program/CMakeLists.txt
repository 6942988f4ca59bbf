find_package(CLI11 2 CONFIG REQUIRED)

# All of the program but its entry point, so that the Python package can hold it too.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(ringscribe_program_objects OBJECT ${sources})
target_include_directories(ringscribe_program_objects PUBLIC ..)
target_link_libraries(ringscribe_program_objects PUBLIC ringscribe_objects
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(ringscribe_program_objects PRIVATE RINGSCRIBE_VERSION="${PROJECT_VERSION}")
target_compile_options(ringscribe_program_objects PRIVATE -fno-fast-math)
set_target_properties(
  ringscribe_program_objects
  PROPERTIES POSITION_INDEPENDENT_CODE ON
             CXX_VISIBILITY_PRESET hidden
             VISIBILITY_INLINES_HIDDEN ON
             UNITY_BUILD ${RINGSCRIBE_UNITY_BUILD}
             UNITY_BUILD_BATCH_SIZE 0)
# Optimizing the argument parser takes longer than building all the rest.
set_source_files_properties(program.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(ringscribe_program main.cpp)
target_link_libraries(ringscribe_program PRIVATE ringscribe_program_objects ringscribe_objects)
set_target_properties(ringscribe_program PROPERTIES OUTPUT_NAME ringscribe
                                                    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(RINGSCRIBE_INSTALL)
  install(TARGETS ringscribe_program)
endif()
