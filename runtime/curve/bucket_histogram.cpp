#include "curve/bucket_histogram.hpp"

#include <cmath>

#include "event.pb.h"

namespace ringscribe::detail {

void write_buckets(const Cell& cell, unsigned cells_in_one, wire::Histogram& out) {
  out.set_min(cell.min);
  out.set_max(cell.max);
  out.set_count(static_cast<double>(cell.count));
  out.set_sum(cell.sum);
  std::optional<std::uint32_t> end;
  cell.buckets.for_each_cell([&](std::uint32_t number, std::uint64_t count) {
    const std::uint32_t first = number / cells_in_one * cells_in_one;
    if (end && first > *end) {
      out.add_right_edges(Quantiles::lower_edge_of(first));
      out.add_counts(0);
    }
    if (end != first + cells_in_one) {
      end = first + cells_in_one;
      out.add_right_edges(Quantiles::lower_edge_of(*end));
      out.add_counts(0);
    }
    *out.mutable_counts()->rbegin() += static_cast<double>(count);
  });
}

std::optional<Cell> read_buckets(const wire::Histogram& histogram) {
  if (histogram.counts_size() != histogram.right_edges_size()) {
    return std::nullopt;
  }
  Cell cell;
  for (int i = 0; i < histogram.counts_size(); ++i) {
    const double count = histogram.counts(i);
    if (std::isnan(histogram.right_edges(i) + count) || count < 0 || count >= 0x1p63) {
      return std::nullopt;
    }
    cell.buckets.add_cell(Quantiles::cell_of(histogram.right_edges(i)) - 1,
                          static_cast<std::uint64_t>(count));
    cell.count += static_cast<std::uint64_t>(count);
  }
  cell.weight = static_cast<double>(cell.count);
  cell.sum = histogram.sum();
  cell.min = histogram.min();
  cell.max = histogram.max();
  return cell;
}

}  // namespace ringscribe::detail
