#include "summaries/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "enqueue/payload.hpp"
#include "enqueue/push_cargo.hpp"
#include "enqueue/series_table.hpp"
#include "media/histogram.hpp"
#include "pipeline/small_encoders.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

void check_edges(std::string_view tag, std::span<const double> edges) {
  if (edges.size() < 2 || edges.size() > max_buckets + 1) {
    refuse(Kind::histogram, tag,
           "expected 2 to 1000001 edges, got " + std::to_string(edges.size()));
  }
  if (!std::ranges::all_of(edges, [](double edge) { return std::isfinite(edge); }) ||
      std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    refuse(Kind::histogram, tag, "expected finite edges, each greater than the one before");
  }
}

}  // namespace

void check_histogram_options(std::string_view tag, const HistogramOptions& options, bool reduced) {
  if (options.buckets < 0 || options.buckets > max_buckets) {
    refuse(Kind::histogram, tag,
           "expected 1 to 1000000 buckets, got " + std::to_string(options.buckets));
  }
  if (options.buckets != 0 && !options.edges.empty()) {
    refuse(Kind::histogram, tag, "expected a number of buckets or edges, got both");
  }
  if (options.buckets != 0 && reduced) {
    refuse(Kind::histogram, tag,
           "equal buckets differ from thread to thread, so they cannot be merged: give edges, or "
           "use the default buckets");
  }
  if (!options.edges.empty()) {
    check_edges(tag, options.edges);
  }
}

bool record_histogram(const Call& call, const ArrayView& values, const HistogramOptions& options) {
  const bool reduced = call.series->reduced();
  check_histogram_options(call.series->tag, options, reduced);
  if (reduced && !options.edges.empty() && options.edges != call.series->options->edges) {
    refuse(call, "expected the edges that its series was made with");
  }
  // More buckets would be too much work for the writer's strand.
  if (constexpr std::int64_t most = 1024;
      options.edges.empty() && options.buckets <= most && is_small_cargo(call, values)) {
    note_user(call);
    return push_small_cargo(call, values, Cargo::Of::histogram,
                            static_cast<std::uint16_t>(options.buckets));
  }
  return enqueue_payload(
      call, {&values, 1},
      [options, series = call.series](Encoding& job) { encode_histogram(job, *series, options); },
      {.captured_bytes = options.edges.size() * sizeof(double), .reducible = true});
}

bool record_histogram(const Call& call, const HistogramCounts& counts) {
  check_edges(call.series->tag, counts.edges);
  if (counts.counts.size() + 1 != counts.edges.size()) {
    refuse(call, std::to_string(counts.edges.size() - 1) + " counts between the edges",
           counts.counts);
  }
  return enqueue_payload(call, {&counts.counts, 1},
                         [given = counts, series = call.series](Encoding& job) mutable {
                           given.counts = job.arrays[0];
                           add_histogram(job, *series, from_counts(given));
                         },
                         {.captured_bytes = counts.edges.size() * sizeof(double)});
}

}  // namespace ringscribe::detail
