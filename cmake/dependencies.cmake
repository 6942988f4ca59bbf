# The library's dependencies. The build finds them with find_package, and the installed package
# with find_dependency, so `finder` names the command.

macro(ringscribe_find_header_dependencies finder)
  cmake_language(CALL ${finder} Threads ${ARGN})
  cmake_language(CALL ${finder} Boost 1.74 CONFIG ${ARGN})
endmacro()

macro(ringscribe_find_dependencies finder)
  ringscribe_find_header_dependencies(${finder} ${ARGN})
  cmake_language(CALL ${finder} ZLIB ${ARGN})
  cmake_language(CALL ${finder} PNG 1.6.22 ${ARGN})
  cmake_language(CALL ${finder} GIF 5.1 ${ARGN})
  # Protobuf 22 and later need Abseil, which only their own package file knows. Debian has none.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    cmake_language(CALL ${finder} Protobuf ${ARGN})
  endif()
endmacro()
