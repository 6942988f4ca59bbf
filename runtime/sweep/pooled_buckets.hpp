#pragma once

#include <string>
#include <vector>

#include "curve/cell.hpp"
#include "sweep/groups.hpp"

namespace ringscribe::detail {

/// All the values that a group of runs has given a distribution.
struct PooledBuckets {
  RunGroup group;
  Cell total = {};
};

/// Reads the totals of the distribution `tag`, with `notes` for the user. Without `group_by`, each
/// path is a group if there are several. Throws `std::invalid_argument` if no run has its buckets.
std::vector<PooledBuckets> pool_buckets(const TreeEvents& tree, const std::string& tag,
                                        const GroupBy& group_by, std::vector<std::string>& notes,
                                        const ReportHandler& on_report);

}  // namespace ringscribe::detail
