# With two installations of protobuf in reach, CMake may take protoc from one, and the headers or
# the library from the other. So this builds a program with one of our messages.

function(ringscribe_check_protobuf)
  get_target_property(protoc protobuf::protoc LOCATION)
  get_target_property(library protobuf::libprotobuf-lite LOCATION)
  set(found "${protoc};${library};${Boost_DIR};${ZLIB_INCLUDE_DIR};${PNG_PNG_INCLUDE_DIR}")
  list(APPEND found ${GIF_INCLUDE_DIR} ${nlohmann_json_DIR})
  if(found STREQUAL RINGSCRIBE_CHECKED_PROTOBUF)
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/check_protobuf)
  file(WRITE ${folder}/main.cpp "#include \"workers.pb.cc\"\nint main() {}\n")
  execute_process(
    COMMAND ${protoc} -I${PROJECT_SOURCE_DIR}/proto --cpp_out=${folder} workers.proto
    RESULT_VARIABLE failed ERROR_VARIABLE log)
  if(NOT failed)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE EXECUTABLE)
    try_compile(
      built ${folder} ${folder}/main.cpp
      LINK_LIBRARIES ${ringscribe_compile_dependencies} ${ringscribe_link_dependencies}
      OUTPUT_VARIABLE log)
  endif()
  if(failed OR NOT built)
    file(WRITE ${folder}/errors.txt "${log}")
    message(
      FATAL_ERROR
        "ringscribe cannot build with the protobuf that was found. Its parts may come from two "
        "installations, or another dependency may bring the headers of a second one:\n"
        "  protoc: ${protoc}\n  library: ${library}\n  Boost: ${Boost_DIR}\n"
        "  the errors: ${folder}/errors.txt\n"
        "In a new build folder, name one installation of all dependencies with "
        "-DCMAKE_PREFIX_PATH=<prefix>, or hide the other with -DCMAKE_IGNORE_PREFIX_PATH=<prefix>.")
  endif()
  set(RINGSCRIBE_CHECKED_PROTOBUF "${found}" CACHE INTERNAL "")
endfunction()
