#pragma once

#include <string>
#include <string_view>

#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"

namespace ringscribe::detail {

/// Warns, once for each tag, that it has had `values` which were clipped. It uses the series' memo.
inline void warn_of_clipping(Encoding& job, Series& series, std::string_view values) {
  if (series.memo.exchange(0, std::memory_order_relaxed) != 0) {
    job.warning = "the tag " + quote(series.tag) + " has " + std::string(values) +
                  ", which are clipped: scale them to that range";
  }
}

}  // namespace ringscribe::detail
