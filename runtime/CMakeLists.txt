set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/*.proto)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM name)
  add_custom_command(
    OUTPUT ${generated_dir}/${name}.pb.cc ${generated_dir}/${name}.pb.h
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto --cpp_out=${generated_dir} ${schema}
    DEPENDS ${schema}
    VERBATIM)
  list(APPEND generated_sources ${generated_dir}/${name}.pb.cc)
endforeach()
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS -w)
add_custom_target(ringscribe_schemas DEPENDS ${generated_sources})

set(header_dependencies Boost::headers Threads::Threads)
set(link_dependencies protobuf::libprotobuf-lite ZLIB::ZLIB PNG::PNG GIF::GIF ${CMAKE_DL_LIBS})

# The library's code with its private headers. Tests and benchmarks link this to reach inside.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ringscribe_objects OBJECT ${sources} ${generated_sources})
# Each folder is compiled as one file, which parses the dependencies' headers a tenth as often.
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_source_files_properties(${generated_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(ringscribe_objects PROPERTIES UNITY_BUILD ${RINGSCRIBE_UNITY_BUILD}
                                                    UNITY_BUILD_MODE GROUP)
add_dependencies(ringscribe_objects ringscribe_schemas)
target_include_directories(ringscribe_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(ringscribe_objects SYSTEM PUBLIC ${generated_dir})
target_link_libraries(ringscribe_objects PUBLIC ${header_dependencies} ${link_dependencies}
                      PRIVATE nlohmann_json::nlohmann_json)
# A parent project's -ffast-math would remove the checks for NaN.
target_compile_options(ringscribe_objects PRIVATE -fno-fast-math -ffp-contract=off)
target_compile_definitions(ringscribe_objects PRIVATE BOOST_ASIO_DISABLE_VISIBILITY)
set_target_properties(
  ringscribe_objects
  PROPERTIES POSITION_INDEPENDENT_CODE ON
             CXX_VISIBILITY_PRESET hidden
             VISIBILITY_INLINES_HIDDEN ON)

add_library(ringscribe $<TARGET_OBJECTS:ringscribe_objects>)
add_library(ringscribe::ringscribe ALIAS ringscribe)
target_compile_features(ringscribe PUBLIC cxx_std_20)
target_include_directories(ringscribe PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ringscribe PUBLIC ${header_dependencies} PRIVATE ${link_dependencies})
# The version script hides the template code of dependencies.
target_link_options(ringscribe PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Inline code shares struct layouts with the library, so each minor version has its own soname.
set_target_properties(
  ringscribe PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
