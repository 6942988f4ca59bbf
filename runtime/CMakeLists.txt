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

# The linker keeps one copy of each inline function of a name, and a program's Boost may have
# another version or other macros than ours. So ours gets a namespace of its own, by a macro. That
# also changes the paths in Boost's computed includes, which this link makes good.
find_path(RINGSCRIBE_BOOST_INCLUDE_DIR boost/version.hpp HINTS ${Boost_INCLUDE_DIRS} REQUIRED)
file(CREATE_LINK ${RINGSCRIBE_BOOST_INCLUDE_DIR}/boost ${generated_dir}/ringscribe_boost SYMBOLIC)

# These two are only headers, and are often installed without a CMake package. The links keep
# whatever lies beside them off the include path.
find_path(RINGSCRIBE_PROTOZERO_DIR pbf_reader.hpp PATH_SUFFIXES protozero REQUIRED)
file(CREATE_LINK ${RINGSCRIBE_PROTOZERO_DIR} ${generated_dir}/protozero SYMBOLIC)
find_path(RINGSCRIBE_UTFCPP_DIR utf8/unchecked.h PATH_SUFFIXES utf8cpp REQUIRED)
file(CREATE_LINK ${RINGSCRIBE_UTFCPP_DIR} ${generated_dir}/utf8cpp SYMBOLIC)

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
target_link_libraries(ringscribe_objects PUBLIC ${ringscribe_compile_dependencies}
                                                ${ringscribe_link_dependencies})
# A parent project's -ffast-math would remove the checks for NaN.
target_compile_options(ringscribe_objects PRIVATE -fno-fast-math -ffp-contract=off)
target_compile_definitions(
  ringscribe_objects
  PUBLIC boost=ringscribe_boost protozero=ringscribe_protozero
  PRIVATE BOOST_ASIO_DISABLE_VISIBILITY nlohmann=ringscribe_json utf8=ringscribe_utf8
          RINGSCRIBE_VERSION="${PROJECT_VERSION}")
set_target_properties(
  ringscribe_objects
  PROPERTIES POSITION_INDEPENDENT_CODE ON
             CXX_VISIBILITY_PRESET hidden
             VISIBILITY_INLINES_HIDDEN ON)

add_library(ringscribe $<TARGET_OBJECTS:ringscribe_objects>)
add_library(ringscribe::ringscribe ALIAS ringscribe)
set_target_properties(ringscribe PROPERTIES LINKER_LANGUAGE CXX)
target_compile_features(ringscribe PUBLIC cxx_std_20)
set(public_headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(ringscribe PUBLIC ${public_headers})
target_link_libraries(ringscribe PUBLIC Threads::Threads PRIVATE ${ringscribe_link_dependencies})
# The version script hides the template code of dependencies.
target_link_options(ringscribe PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Inline code shares struct layouts with the library, so each minor version has its own soname.
set_target_properties(
  ringscribe PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The same library for the C interface. It asks for no C++20, and can be linked by a C compiler.
add_library(ringscribe_c INTERFACE)
add_library(ringscribe::c ALIAS ringscribe_c)
set(ringscribe_cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER ringscribe_cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
set(ringscribe_cxx_libraries ${ringscribe_cxx_libraries} PARENT_SCOPE)
set_target_properties(ringscribe_c PROPERTIES EXPORT_NAME c)
target_include_directories(ringscribe_c INTERFACE ${public_headers})
target_link_libraries(ringscribe_c INTERFACE $<LINK_ONLY:ringscribe::ringscribe> Threads::Threads
                                             ${ringscribe_cxx_libraries})
