#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "format/tag_map.hpp"
#include "query/parallel_jobs.hpp"
#include "sweep/curve_summary.hpp"
#include "sweep/sweep.hpp"

namespace ringscribe::detail {

struct MergedPoint {
  /// The first of its bin.
  std::int64_t step = 0;
  /// The latest of its values.
  double wall_time = 0;
  /// Of one number from each run that has values in the bin, which is their mean.
  RunStatistics runs = {};
  /// Whether all its values only show a stall.
  bool idle = true;
};

using MergedPointHandler = std::function<void(const std::string& tag, const MergedPoint&)>;

/// The tags to merge, each with the number of steps in its bins.
using Bins = TagMap<std::int64_t>;

/// Reads the curves of some runs of `sweep` again, and gives each tag's bins in rising order.
/// Returns the number of values that shared a bin of one step with an earlier one of their run.
/// Throws if a run no longer has the points that it had.
std::uint64_t merge_curves(const Sweep& sweep, std::span<const std::size_t> runs, const Bins& bins,
                           const MergedPointHandler& take, const ReportHandler& report);

}  // namespace ringscribe::detail
