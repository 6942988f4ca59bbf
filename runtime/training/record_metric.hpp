#pragma once

#include <cstdint>
#include <string_view>

#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// Records an admitted metric, with the size of its array as its weight.
bool record_metric(const Call& call, const Metric& metric);

/// The same, for a value that replaces the calling worker's earlier one of the step, as that of an
/// epoch replaces that of its last batch. Several workers' values still make their mean.
void record_latest_metric(const Writer& writer, std::string_view tag, const Metric& metric,
                          std::int64_t step);

}  // namespace ringscribe::detail
