#pragma once

// A distribution's buckets as a histogram of TensorBoard's, and back.

#include <optional>

#include "curve/cell.hpp"

namespace ringscribe::wire {
class Histogram;
}

namespace ringscribe::detail {

/// Each bucket stands for `cells_in_one`, which is a power of two up to 64.
void write_buckets(const Cell& cell, unsigned cells_in_one, wire::Histogram& out);
/// Of one that was written with a bucket for each cell.
std::optional<Cell> read_buckets(const wire::Histogram& histogram);

}  // namespace ringscribe::detail
