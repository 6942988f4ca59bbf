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

struct GateRules {
  /// A share of the first path's mean.
  double margin = 0;
  /// Whether the user has chosen the tags, so that none may be passed over.
  bool all_wanted = false;
  /// Whether the user has said that all runs of a path are repetitions, whatever their settings.
  bool pools_settings = false;
};

/// The comparison must be grouped by its two paths.
Judgement judge_gate(const Comparison& comparison, const GateRules& rules);

}  // namespace ringscribe::detail
