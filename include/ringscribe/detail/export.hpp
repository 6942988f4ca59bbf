#pragma once

// The library is built with hidden symbols, so that its protobuf and Asio code cannot collide with
// another copy in the process. This marks what stays visible.
#define RINGSCRIBE_API __attribute__((visibility("default")))
