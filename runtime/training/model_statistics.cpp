#include "ringscribe/training/model_statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "format/events.hpp"
#include "media/elements.hpp"
#include "media/histogram.hpp"
#include "ringscribe/training/metric.hpp"

namespace ringscribe {
namespace {

using detail::Series;

/// The max, min, mean and sample deviation. Unlike a histogram they show a NaN, which is how a
/// diverged layer is found.
std::array<double, 4> statistics_of(const ArrayView& values) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const double mean = Metric(values).value();
  double max = -std::numeric_limits<double>::infinity();
  double min = -max;
  double squares = 0;
  bool undefined = values.size() == 0;
  detail::for_each_chunk(values, [&](std::span<const double> chunk) {
    for (const double value : chunk) {
      undefined = undefined || std::isnan(value);
      max = std::max(max, value);
      min = std::min(min, value);
      squares += (value - mean) * (value - mean);
    }
  });
  if (undefined) {
    return {nan, nan, nan, nan};
  }
  return {max, min, mean, std::sqrt(squares / static_cast<double>(values.size() - 1))};
}

/// The scalar's series; or a histogram's for each array, and then those of the statistics.
std::vector<Series*> series_of(const detail::WriterHead* caller, detail::WriterState& writer,
                               const Parameter& parameter, std::size_t number) {
  const std::string prefix = "layer" + std::to_string(number) + '-' + parameter.name + '/';
  const auto resolve = [&](const char* name, Kind kind) {
    return &writer.series.resolve(detail::ThreadState::scoped(caller, prefix + name), kind);
  };
  if (parameter.values.size() == 1) {
    return {resolve("value", Kind::scalar)};
  }
  std::vector series{resolve("param", Kind::histogram)};
  if (parameter.gradient) {
    series.push_back(resolve("grad", Kind::histogram));
  }
  for (const char* const name : {"max", "min", "mean", "std"}) {
    series.push_back(resolve(name, Kind::scalar));
  }
  return series;
}

bool record_parameter(const detail::Call& call, const Parameter& parameter,
                      const std::vector<Series*>& series) {
  if (parameter.values.size() == 1) {
    return detail::record_scalar(call, Metric(parameter.values).value());
  }
  std::vector arrays{parameter.values};
  if (parameter.gradient) {
    arrays.push_back(*parameter.gradient);
  }
  const auto encode = [series](detail::Encoding& job) {
    auto next = series.begin();
    for (const ArrayView& array : job.arrays) {
      const detail::Histogram histogram = detail::bin(array, {});
      (next == series.begin() ? job.non_finite : job.more_non_finite.emplace_back()) +=
          histogram.moments.non_finite;
      detail::write_histogram(histogram,
                              *detail::add_value(job.event, (*next++)->tag).mutable_histogram());
    }
    for (const double statistic : statistics_of(job.arrays[0])) {
      detail::add_value(job.event, (*next++)->tag).set_simple_value(static_cast<float>(statistic));
    }
  };
  return detail::enqueue_payload(call, arrays, encode,
                                 {.more_series = {series.begin() + 1, series.end()}});
}

}  // namespace

bool log_model_statistics(const Writer& writer, const std::vector<Parameter>& parameters,
                          const Step& step) {
  return detail::log_model_statistics(writer, parameters, step,
                                      [&](std::size_t index) { return parameters[index]; });
}

bool detail::log_model_statistics(const Writer& writer, const std::vector<Parameter>& outlines,
                                  const Step& step,
                                  const std::function<Parameter(std::size_t)>& fetch) {
  detail::Call call;
  const bool admitted = detail::admit_several(detail::WriterAccess::head(writer), step, call);
  if (!call) {
    return false;
  }
  detail::WriterState& state = detail::state_of(call);

  bool all = admitted;
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    const std::vector<Series*> series =
        series_of(detail::WriterAccess::head(writer), state, outlines[i], i + 1);
    if (admitted) {
      all = record_parameter(detail::call_on(call, *series.front()), fetch(i), series) && all;
      continue;
    }
    for (const Series* const skipped : series) {
      detail::count_skip(state, static_cast<detail::CountedLane&>(*call.lane), *skipped);
    }
  }
  return all;
}

}  // namespace ringscribe
