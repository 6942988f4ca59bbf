#pragma once

#define ZLIB_CONST
#include <zlib.h>  // IWYU pragma: export

namespace ringscribe::detail {

/// zlib's `windowBits` for the largest window and a gzip header.
inline constexpr int gzip_window_bits = MAX_WBITS + 16;

}  // namespace ringscribe::detail
