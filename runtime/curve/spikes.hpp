#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ringscribe::detail {

/// The finite extremes of a range of steps.
struct Extremes {
  float low;
  float high;
};

struct Spike {
  std::size_t range;
  bool is_high;
  /// How many times as far out it is as it would have to be.
  double score;
};

/// Finds the extremes that stand far outside those of the ranges around them, the farthest first.
/// "Far" grows with how much neighbouring extremes differ anyway, so a heavy tail has few spikes.
/// Nor has a curve in which they are common, apart from those that dwarf the rest.
std::vector<Spike> find_spikes(std::span<const Extremes> ranges);

}  // namespace ringscribe::detail
