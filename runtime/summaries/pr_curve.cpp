#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "enqueue/payload.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "media/elements.hpp"
#include "plugins.pb.h"
#include "ringscribe/detail/record.hpp"
#include "summaries/clipping.hpp"

namespace ringscribe::detail {
namespace {

/// A probability that is out of its range by no more than this is worth no warning.
constexpr double rounding = 1e-5;

/// The weight of the samples whose prediction reaches one threshold and not the next.
struct ThresholdBin {
  double positive = 0;
  double negative = 0;
};

/// The job's arrays are the labels, the predictions and, maybe, the weights.
std::vector<ThresholdBin> bin_predictions(Encoding& job, Series& series, std::size_t thresholds) {
  bool clipped = false;
  std::vector<ThresholdBin> bins(thresholds);
  std::size_t first = 0;
  std::vector<double> labels;
  std::vector<double> weights;
  for_each_chunk(job.arrays[1], [&](std::span<const double> predictions) {
    labels.resize(predictions.size());
    weights.assign(predictions.size(), 1);
    read_doubles(job.arrays[0], first, labels);
    if (job.arrays.size() > 2) {
      read_doubles(job.arrays[2], first, weights);
    }
    first += predictions.size();
    for (std::size_t i = 0; i < predictions.size(); ++i) {
      if (weights[i] == 0) {
        continue;  // Padding may hold anything.
      }
      if (!std::isfinite(predictions[i]) || !std::isfinite(labels[i]) ||
          !std::isfinite(weights[i])) {
        ++job.non_finite;
        continue;
      }
      const double probability = std::clamp(predictions[i], 0.0, 1.0);
      clipped = clipped || std::abs(probability - predictions[i]) > rounding;
      const double place = probability * static_cast<double>(thresholds - 1);
      ThresholdBin& bin = bins[static_cast<std::size_t>(place)];
      (labels[i] > 0 ? bin.positive : bin.negative) += weights[i];
    }
  });
  if (clipped) {
    warn_of_clipping(job, series, "predictions outside 0 to 1");
  }
  return bins;
}

/// Rows of true and false positives, true and false negatives, precision and recall.
std::vector<float> curve_rows(std::vector<ThresholdBin> bins) {
  for (std::size_t i = bins.size() - 1; i-- > 0;) {
    bins[i].positive += bins[i + 1].positive;
    bins[i].negative += bins[i + 1].negative;
  }
  std::vector<float> rows(6 * bins.size());
  const ThresholdBin all = bins.front();
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const auto [hits, false_alarms] = bins[i];
    const std::array column{hits,
                            false_alarms,
                            all.negative - false_alarms,
                            all.positive - hits,
                            share(hits, hits + false_alarms),
                            share(hits, all.positive)};
    for (std::size_t row = 0; row < column.size(); ++row) {
      rows[(row * bins.size()) + i] = static_cast<float>(column[row]);
    }
  }
  return rows;
}

}  // namespace

bool record_pr_curve(const Call& call, const PrCurve& curve) {
  if (curve.thresholds < 2 || curve.thresholds > 100'000) {
    refuse(call, "expected 2 to 100000 thresholds, got " + std::to_string(curve.thresholds));
  }
  std::vector arrays{curve.labels, curve.predictions};
  if (curve.weights) {
    arrays.push_back(*curve.weights);
  }
  for (const ArrayView& array : arrays) {
    if (array.size() != curve.labels.size()) {
      refuse(call, "as many predictions and weights as the labels " + describe(curve.labels),
             array);
    }
  }
  const auto thresholds = static_cast<std::uint32_t>(curve.thresholds);
  return enqueue_payload(call, arrays, [thresholds, series = call.series](Encoding& job) {
    wire::PrCurveContent content;
    content.set_thresholds(thresholds);
    wire::Value& value = add_value(job.event, job.tag);
    set_plugin(value, plugin_of(Kind::pr_curve), content.SerializeAsString());
    set_tensor(value, {curve_rows(bin_predictions(job, *series, thresholds)), {6, thresholds}});
  });
}

}  // namespace ringscribe::detail
