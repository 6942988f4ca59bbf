include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ringscribe)
get_target_property(library_type ringscribe TYPE)

install(TARGETS ringscribe EXPORT ringscribe-targets)
install(DIRECTORY include/ringscribe TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT ringscribe-targets NAMESPACE ringscribe:: DESTINATION ${package_dir})

configure_file(cmake/ringscribe-config.cmake.in ringscribe-config.cmake @ONLY)
write_basic_package_version_file(ringscribe-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(
  FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/ringscribe-config.cmake
        ${PROJECT_BINARY_DIR}/ringscribe-config-version.cmake
  DESTINATION ${package_dir})
