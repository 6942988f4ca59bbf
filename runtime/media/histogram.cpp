#include "media/histogram.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "event.pb.h"
#include "media/elements.hpp"
#include "media/exponential_grid.hpp"
#include "media/float_binning.hpp"

namespace ringscribe::detail {
namespace {

constexpr double greatest = std::numeric_limits<double>::max();

template <class Bucket>
void count_values(const ArrayView& values, Histogram& histogram, Bucket bucket) {
  std::vector<std::uint64_t> counts(histogram.right_edges.size());
  for_each_chunk(values, [&](std::span<const double> chunk) {
    for (const double value : chunk) {
      if (std::isfinite(value)) {
        ++counts[bucket(value)];
      }
    }
  });
  histogram.counts.assign(counts.begin(), counts.end());
}

std::size_t search(std::span<const double> edges, double value) noexcept {
  return static_cast<std::size_t>(std::ranges::upper_bound(edges, value) - edges.begin());
}

void bin_between_edges(const ArrayView& values, std::span<const double> edges, Histogram& out) {
  out.right_edges.assign(edges.begin(), edges.end());
  out.right_edges.push_back(greatest);
  count_values(values, out, [edges](double value) {
    return value == edges.back() ? edges.size() - 1 : search(edges, value);
  });
}

void bin_equally(const ArrayView& values, std::size_t buckets, Histogram& out) {
  const double min = out.moments.min;
  const double max = out.moments.max;
  if (min >= max) {
    out.right_edges = {max};
    out.counts = {out.moments.count};
    return;
  }
  // NumPy's edges, unless the range overflows.
  const auto count = static_cast<double>(buckets);
  const double width = (max - min) / count;
  for (std::size_t i = 1; i < buckets; ++i) {
    const auto index = static_cast<double>(i);
    out.right_edges.push_back(std::isfinite(width) ? std::min(min + (index * width), max)
                                                   : std::lerp(min, max, index / count));
  }
  out.right_edges.push_back(max);
  const std::span<const double> inner(out.right_edges.data(), buckets - 1);
  count_values(values, out, [=](double value) {
    const double estimate = (value - min) / width;
    const std::size_t guess = estimate < count ? static_cast<std::size_t>(estimate) : buckets - 1;
    const bool right = (guess == 0 || inner[guess - 1] <= value) &&
                       (guess == inner.size() || value < inner[guess]);
    return right ? guess : search(inner, value);
  });
}

Histogram bin_exponentially(const ArrayView& values) {
  Histogram quick;
  quick.counts.resize(exponential.edges.size());
  const char* const bytes = bytes_of(values).data();
  const std::size_t done =
      values.dtype() == DType::float32 ? bin_floats_quickly(bytes, values.size(), quick) : 0;
  quick.moments.count = static_cast<double>(done - quick.moments.non_finite);
  const ArrayView rest(bytes + (done * sizeof(float)), values.dtype(), values.size() - done);
  Histogram histogram{
      measure(rest), {exponential.edges.begin(), exponential.edges.end()}, {}, true};
  count_values(rest, histogram, [](double value) { return exponential.bucket(value); });
  pool(histogram, quick);
  return histogram;
}

}  // namespace

Moments measure(const ArrayView& values) {
  Moments total;
  for_each_chunk(values, [&total](std::span<const double> chunk) {
    Moments part = total;  // A local copy stays in registers.
    for (const double value : chunk) {
      if (std::isfinite(value)) {
        part.min = std::min(part.min, value);
        part.max = std::max(part.max, value);
        part.sum += value;
        part.sum_squares += value * value;
      } else {
        ++part.non_finite;
      }
    }
    total = part;
  });
  total.count = static_cast<double>(values.size() - total.non_finite);
  return total;
}

Histogram bin(const ArrayView& values, const HistogramOptions& options) {
  if (options.edges.empty() && options.buckets == 0) {
    return bin_exponentially(values);
  }
  Histogram histogram;
  histogram.moments = measure(values);
  if (!options.edges.empty()) {
    bin_between_edges(values, options.edges, histogram);
  } else {
    bin_equally(values, static_cast<std::size_t>(options.buckets), histogram);
  }

  return histogram;
}

Histogram bin_to_write(const ArrayView& values, const HistogramOptions& options) {
  constexpr std::size_t few = 128;
  if (values.size() > few || !options.edges.empty() || options.buckets != 0) {
    return bin(values, options);
  }
  std::array<std::uint16_t, few> buckets;
  auto* end = buckets.data();
  for_each_value(values, nullptr, [&end](double value) {
    if (std::isfinite(value)) {
      *end++ = static_cast<std::uint16_t>(exponential.bucket(value));
    }
  });
  std::sort(buckets.data(), end);
  Histogram histogram{measure(values), {}, {}};
  histogram.right_edges.reserve(2 * values.size());
  histogram.counts.reserve(2 * values.size());
  for (const auto* next = buckets.data(); next != end; ++next) {
    const int gap = next == buckets.data() ? 1 : *next - next[-1];
    for (int before = std::min(gap, 2); before-- != 0;) {
      histogram.right_edges.push_back(exponential.edges[static_cast<std::size_t>(*next - before)]);
      histogram.counts.push_back(0);
    }
    ++histogram.counts.back();
  }
  return histogram;
}

Histogram from_counts(const HistogramCounts& given) {
  Histogram histogram;
  histogram.right_edges.assign(given.edges.begin() + 1, given.edges.end());
  histogram.counts = converted<double>(given.counts);
  Moments& moments = histogram.moments;
  // Viewers draw the outer buckets out to min and max, so those must lie inside them.
  std::size_t first = 0;
  std::size_t last = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    double& count = histogram.counts[i];
    moments.non_finite += std::isfinite(count) && count >= 0 ? 0U : 1U;
    if (!std::isfinite(count) || count <= 0) {
      count = 0;
      continue;
    }
    first = moments.count == 0 ? i : first;
    last = i;
    const double middle = std::midpoint(given.edges[i], given.edges[i + 1]);
    moments.count += count;
    moments.sum += count * middle;
    moments.sum_squares += count * middle * middle;
  }
  const auto finite_or = [&moments](std::optional<double> value, double otherwise) {
    moments.non_finite += value && !std::isfinite(*value) ? 1U : 0U;
    return value && std::isfinite(*value) ? *value : otherwise;
  };
  moments.min = std::min(finite_or(given.min, given.edges[first]), given.edges[first + 1]);
  moments.max =
      std::max({finite_or(given.max, given.edges[last + 1]), given.edges[last], moments.min});
  moments.sum = finite_or(given.sum, moments.sum);
  moments.sum_squares = finite_or(given.sum_squares, moments.sum_squares);
  return histogram;
}

void pool(Histogram& into, const Histogram& other) {
  std::ranges::transform(into.counts, other.counts, into.counts.begin(), std::plus());
  into.moments.min = std::min(into.moments.min, other.moments.min);
  into.moments.max = std::max(into.moments.max, other.moments.max);
  into.moments.count += other.moments.count;
  into.moments.sum += other.moments.sum;
  into.moments.sum_squares += other.moments.sum_squares;
  into.moments.non_finite += other.moments.non_finite;
}

void write_histogram(const Histogram& histogram, wire::Histogram& out) {
  const std::vector<double>& counts = histogram.counts;
  std::size_t first = 0;
  std::size_t end = counts.size();
  while (first < end && counts[first] == 0) {
    ++first;
  }
  while (first < end && counts[end - 1] == 0) {
    --end;
  }
  if (first == end) {
    return;
  }
  // The Python loader narrows edges to float32, and cannot draw an infinite one.
  const auto drawable = [](double edge) {
    constexpr double limit = std::numeric_limits<float>::max();
    return std::clamp(edge, -limit, limit);
  };
  out.set_min(drawable(histogram.moments.min));
  out.set_max(drawable(histogram.moments.max));
  out.set_count(histogram.moments.count);
  out.set_sum(histogram.moments.sum);
  out.set_sum_squares(histogram.moments.sum_squares);
  if (!histogram.sparse) {
    out.mutable_right_edges()->Reserve(static_cast<int>(end - first));
    out.mutable_counts()->Reserve(static_cast<int>(end - first));
  }
  for (std::size_t i = first; i < end; ++i) {
    const bool joins_next = histogram.sparse && counts[i] == 0 && counts[i + 1] == 0;
    if (!joins_next) {
      out.add_right_edges(drawable(histogram.right_edges[i]));
      out.add_counts(counts[i]);
    }
  }
}

}  // namespace ringscribe::detail
