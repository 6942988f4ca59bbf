#include "summaries/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/captions.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "media/histogram.hpp"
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

void add_histogram(Encoding& job, const Series& series, Histogram histogram) {
  job.non_finite += histogram.moments.non_finite;
  wire::Value& value = add_value(job.event, job.tag);
  set_caption(value, series.caption, plugin_of(Kind::histogram), DataClass::tensor);
  wire::Histogram& out = *value.mutable_histogram();
  if (series.reduced()) {
    job.histogram = std::make_unique<Histogram>(std::move(histogram));
  } else {
    write_histogram(histogram, out);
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
  HistogramOptions used =
      reduced ? HistogramOptions{.edges = call.series->options->edges} : options;
  const std::size_t bytes = used.edges.size() * sizeof(double);
  return enqueue_payload(call, {&values, 1},
                         [used = std::move(used), series = call.series](Encoding& job) {
                           add_histogram(job, *series, bin(job.arrays[0], used));
                         },
                         {.captured_bytes = bytes, .reducible = true});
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
