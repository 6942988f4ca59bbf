# The libraries that ringscribe links. The build finds them with find_package, and an installed
# static library with find_dependency, so `finder` names the command.

macro(ringscribe_find_dependencies finder)
  cmake_language(CALL ${finder} ZLIB ${ARGN})
  cmake_language(CALL ${finder} PNG 1.6.22 ${ARGN})
  cmake_language(CALL ${finder} GIF 5.1 ${ARGN})
  # Protobuf 22 and later need Abseil, which only their own package file knows. Debian has none.
  if(NOT TARGET protobuf::libprotobuf-lite OR NOT Protobuf_VERSION)
    find_package(Protobuf CONFIG QUIET)
    if(NOT Protobuf_FOUND)
      cmake_language(CALL ${finder} Protobuf ${ARGN})
    endif()
  endif()
endmacro()

# Sets `result` to such as 21.12. Protobuf's versions have a first number for each language, which
# some ways of finding it give and some leave out.
function(ringscribe_protobuf_release result)
  string(REGEX REPLACE "^[0-9]\\." "" release "${Protobuf_VERSION}")
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" release "${release}")
  set(${result} "${release}" PARENT_SCOPE)
endfunction()
