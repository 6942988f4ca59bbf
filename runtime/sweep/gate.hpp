#pragma once

#include <string>
#include <vector>

#include "sweep/comparison.hpp"

namespace ringscribe::detail {

/// Whether the runs under the second path are worse than those under the first.
struct Judgement {
  /// The measures that are, by more than the margin and beyond doubt.
  std::vector<std::string> worse;
  /// Why it cannot tell, a line each.
  std::vector<std::string> obstacles;
  /// The measures that it has passed over, because their names do not tell their direction.
  std::vector<std::string> undirected;
  std::size_t judged = 0;
};

/// The comparison must be grouped by its two paths. `margin` is a share of the first one's mean.
/// With `all_wanted`, the user has chosen the tags, and none may be passed over.
Judgement judge_gate(const Comparison& comparison, double margin, bool all_wanted);

}  // namespace ringscribe::detail
