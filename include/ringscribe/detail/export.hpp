#pragma once

// Every public header includes this one.
#if __cplusplus < 202002L
#error \
    "ringscribe's C++ headers need C++20. Compile with -std=c++20, or use <ringscribe/ringscribe.h>."
#endif

// The library is built with hidden symbols, so that its protobuf and Asio code cannot collide with
// another copy in the process. This marks what stays visible.
#define RINGSCRIBE_API __attribute__((visibility("default")))
