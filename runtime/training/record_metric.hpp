#pragma once

#include <cstdint>
#include <string_view>

#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// Records an admitted metric, with the size of its array as its weight.
bool record_metric(const Call& call, const Metric& metric);

/// For a helper that counts its own steps. Several workers that each have one record the same
/// steps, so a tag that a worker is the first to use takes their mean, as it would across
/// processes.
void record_counted_metric(const Writer& writer, std::string_view tag, const Metric& metric,
                           std::int64_t step);

}  // namespace ringscribe::detail
