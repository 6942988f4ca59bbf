#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "format/tag_map.hpp"

namespace ringscribe::detail {

/// What a run's previews hold of one tag.
struct TagFill {
  std::size_t points = 0;
  std::size_t limit = 0;
  /// The base-2 logarithm of the width of the buckets that it was thinned to.
  unsigned shift = 0;
  std::int64_t last_step = 0;
};

using PreviewFill = TagMap<TagFill>;

inline bool is_within_limits(const PreviewFill& fill) {
  return std::ranges::all_of(fill,
                             [](const auto& tag) { return tag.second.points <= tag.second.limit; });
}

}  // namespace ringscribe::detail
