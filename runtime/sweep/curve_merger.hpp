#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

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
};

using MergedPointHandler = std::function<void(const std::string& tag, const MergedPoint&)>;

/// Reads the curves of some runs of `sweep` again, and gives each tag's bins of `bin` steps in
/// rising order. Returns the number of values that shared their bin with an earlier one of their
/// run. Throws if a run no longer has the points that it had. If `only` is set, it merges that one
/// tag.
std::uint64_t merge_curves(const Sweep& sweep, std::span<const std::size_t> runs, std::int64_t bin,
                           const MergedPointHandler& take, const ReportHandler& report,
                           const std::string* only = nullptr);

}  // namespace ringscribe::detail
