#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sweep/curve_merger.hpp"
#include "sweep/groups.hpp"

namespace ringscribe::detail {

/// One tag of one group of runs, thinned for a chart.
struct Band : Measure {
  RunGroup group;
  std::int64_t bin = 1;
  std::vector<MergedPoint> points = {};
  /// Before thinning: all points, those that lack a run, and those that are not finite.
  std::uint64_t all = 0;
  std::uint64_t partial = 0;
  std::uint64_t non_finite = 0;
};

struct BandRequest {
  GroupBy group_by = {};
  /// 0 leaves it to the steps of the runs.
  std::int64_t bin = 0;
  std::size_t most_points = 1000;
  StepRange steps = {};
};

/// Reads each group once, for all of its tags. Adds to the sweep's notes.
std::vector<Band> read_bands(Sweep& sweep, const BandRequest& request, const ReportHandler& report);

}  // namespace ringscribe::detail
