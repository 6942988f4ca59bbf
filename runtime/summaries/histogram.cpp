#include "encode/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "encode/events.hpp"
#include "enqueue/payload.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::int64_t max_buckets = 1'000'000;

void check_edges(const Call& call, std::span<const double> edges) {
  if (edges.size() < 2 || edges.size() > max_buckets + 1) {
    refuse(call, "expected 2 to 1000001 edges, got " + std::to_string(edges.size()));
  }
  if (!std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    refuse(call, "expected finite edges, each greater than the one before");
  }
}

void check_options(const Call& call, const HistogramOptions& options) {
  if (options.buckets < 0 || options.buckets > max_buckets) {
    refuse(call, "expected 1 to 1000000 buckets, got " + std::to_string(options.buckets));
  }
  if (!options.edges.empty()) {
    if (options.buckets != 0) {
      refuse(call, "expected a number of buckets or edges, got both");
    }
    check_edges(call, options.edges);
  }
}

void add_histogram(Encoding& job, const Histogram& histogram) {
  job.non_finite = histogram.moments.non_finite;
  write_histogram(histogram, *add_value(job.event, job.tag).mutable_histogram());
}

}  // namespace

bool record_histogram(const Call& call, const ArrayView& values, const HistogramOptions& options) {
  check_options(call, options);
  return enqueue_payload(
      call, {&values, 1},
      [options](Encoding& job) { add_histogram(job, bin(job.arrays[0], options)); },
      {.captured_bytes = options.edges.size() * sizeof(double)});
}

bool record_histogram(const Call& call, const HistogramCounts& counts) {
  check_edges(call, counts.edges);
  if (counts.counts.size() + 1 != counts.edges.size()) {
    refuse(call, std::to_string(counts.edges.size() - 1) + " counts between the edges",
           counts.counts);
  }
  return enqueue_payload(call, {&counts.counts, 1},
                         [given = counts](Encoding& job) mutable {
                           given.counts = job.arrays[0];
                           add_histogram(job, from_counts(given));
                         },
                         {.captured_bytes = counts.edges.size() * sizeof(double)});
}

}  // namespace ringscribe::detail
