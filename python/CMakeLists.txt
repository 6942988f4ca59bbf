find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
                                         ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The domain keeps our exception translator away from other nanobind modules, such as JAX's.
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(ringscribe_python ${stable_abi} NB_DOMAIN ringscribe NB_SUPPRESS_WARNINGS
                    native/module.cpp)
target_link_libraries(ringscribe_python PRIVATE ringscribe_objects ringscribe_program_objects rt)
target_compile_definitions(ringscribe_python PRIVATE RINGSCRIBE_VERSION="${PROJECT_VERSION}")
target_link_options(ringscribe_python PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set(package_dir ${CMAKE_CURRENT_BINARY_DIR}/ringscribe)
set_target_properties(ringscribe_python PROPERTIES OUTPUT_NAME _native UNITY_BUILD OFF
                                                   LIBRARY_OUTPUT_DIRECTORY ${package_dir})
foreach(target IN ITEMS nanobind-static nanobind-static-abi3)
  if(TARGET ${target})
    target_compile_options(${target} PRIVATE -w)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endforeach()

if(SKBUILD)
  install(TARGETS ringscribe_python LIBRARY DESTINATION ringscribe)
  if(RINGSCRIBE_BUNDLED_LICENSES)
    set(licenses ${SKBUILD_METADATA_DIR}/licenses/bundled)
    file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
    install(DIRECTORY ${RINGSCRIBE_BUNDLED_LICENSES}/ DESTINATION ${licenses})
    install(FILES ${nanobind_license} DESTINATION ${licenses}/nanobind)
    # Nanobind's hash table has its licence only at the top of its headers.
    install(FILES ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h
            DESTINATION ${licenses}/robin_map)
  endif()
  return()
endif()

# With links to the sources beside the extension, this build folder is a place to import from.
file(MAKE_DIRECTORY ${package_dir})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ringscribe ringscribe/*)
list(REMOVE_ITEM sources __pycache__)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ringscribe/${name} ${package_dir}/${name} SYMBOLIC)
endforeach()

if(RINGSCRIBE_BUILD_TESTS)
  # One process for each folder: only one of them pays for importing torch.
  foreach(suite IN ITEMS core with_torch with_jax)
    add_test(NAME python.${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND ${Python_EXECUTABLE} -m pytest -q tests/python/${suite})
    set_tests_properties(
      python.${suite} PROPERTIES LABELS python ENVIRONMENT
      "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};RINGSCRIBE_BUILD_DIR=${PROJECT_BINARY_DIR}")
  endforeach()
  # The longest tests start first.
  set_tests_properties(python.core python.with_torch PROPERTIES COST 60 TIMEOUT 1500)
endif()
