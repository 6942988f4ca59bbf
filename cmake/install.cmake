include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ringscribe)
get_target_property(library_type ringscribe TYPE)

install(TARGETS ringscribe ringscribe_c EXPORT ringscribe-targets)
install(DIRECTORY include/ringscribe TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT ringscribe-targets NAMESPACE ringscribe:: DESTINATION ${package_dir})

ringscribe_protobuf_release(protobuf_release)
configure_file(cmake/ringscribe-config.cmake.in ringscribe-config.cmake @ONLY)
write_basic_package_version_file(ringscribe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(
  FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/ringscribe-config.cmake
        ${PROJECT_BINARY_DIR}/ringscribe-config-version.cmake
  DESTINATION ${package_dir})

# Only one kind of library is installed, so a static one lists all that it needs without --static.
# It names the very files that it was built with, so that no other protobuf can take their place.
set(pc_libraries "")
if(library_type STREQUAL "STATIC_LIBRARY")
  foreach(target IN ITEMS protobuf::libprotobuf-lite PNG::PNG GIF::GIF ZLIB::ZLIB)
    get_target_property(file ${target} LOCATION)
    list(APPEND pc_libraries ${file})
  endforeach()
  set(system_libraries ${ringscribe_cxx_libraries} ${CMAKE_DL_LIBS})
  list(TRANSFORM system_libraries PREPEND -l)
  list(APPEND pc_libraries ${system_libraries})
  if(TARGET absl::base)
    set(pc_requires protobuf-lite) # Its own file lists the parts of Abseil.
  endif()
endif()
list(APPEND pc_libraries -pthread)
list(JOIN pc_libraries " " pc_libraries)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
set(pc_prefix "\${prefix}")
cmake_path(APPEND pc_prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE pc_includedir)
cmake_path(APPEND pc_prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE pc_libdir)
configure_file(cmake/ringscribe.pc.in ringscribe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ringscribe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
