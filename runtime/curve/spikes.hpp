#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ringscribe::detail {

/// The finite extremes of a range of steps.
struct Extremes {
  float low;
  float high;
  /// The value of its sample.
  float sample = 0;
};

struct Spike {
  std::size_t range;
  bool is_high;
  /// How many times as far out it is as it would have to be.
  double score;
};

/// Finds the extremes that stand far outside those of the ranges around them, the farthest first.
/// "Far" grows with how much neighbouring extremes differ anyway, so a heavy tail has few spikes.
/// It gives those whose score is above `least_score`.
std::vector<Spike> find_spikes(std::span<const Extremes> ranges, double least_score);

/// Where spikes are common, a sample shows them, and more would raise the level. This leaves only
/// those that dwarf the rest.
void drop_common_spikes(std::vector<Spike>& spikes, std::size_t ranges);

}  // namespace ringscribe::detail
