#include "ringscribe/training/layer_stats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "enqueue/payload.hpp"
#include "media/elements.hpp"

namespace ringscribe {
namespace {

struct Magnitudes {
  double sum_squares = 0;
  double greatest = 0;
};

/// A NaN shows in both, which is how a diverged layer is found.
Magnitudes magnitudes_of(const ArrayView& array) {
  detail::check_repeats(array);
  // Several sums, so that no addition waits for the one before.
  std::array<Magnitudes, 8> lanes{};
  detail::for_each_chunk(array, [&lanes](std::span<const double> chunk) {
    std::array<Magnitudes, 8> local = lanes;
    const auto add = [](Magnitudes& lane, double value) {
      lane = {lane.sum_squares + (value * value), std::max(lane.greatest, std::abs(value))};
    };
    for (; chunk.size() >= local.size(); chunk = chunk.subspan(local.size())) {
      for (std::size_t i = 0; i < local.size(); ++i) {
        add(local[i], chunk[i]);
      }
    }
    for (const double value : chunk) {
      add(local[0], value);
    }
    lanes = local;
  });
  Magnitudes all;
  for (const Magnitudes& lane : lanes) {
    all = {all.sum_squares + lane.sum_squares, std::max(all.greatest, lane.greatest)};
  }
  all.greatest = std::isnan(all.sum_squares) ? all.sum_squares : all.greatest;
  return all;
}

std::vector<std::string> names_of(const std::vector<Parameter>& model) {
  std::vector<std::string> names(model.size());
  std::ranges::transform(model, names.begin(), &Parameter::name);
  return names;
}

}  // namespace

std::vector<std::string> detail::layer_tags(const std::vector<std::string>& names) {
  if (names.empty()) {
    throw std::invalid_argument("ringscribe: LayerStats needs a model that has parameters");
  }
  std::vector<std::string> tags;
  for (const char* const statistic : {"weight_norm/", "grad_norm/", "grad_max/"}) {
    for (const std::string& name : names) {
      tags.push_back(statistic + name);
    }
  }
  tags.emplace_back("grad_norm");
  return tags;
}

LayerStats::LayerStats(const Writer& writer, const std::vector<Parameter>& model,
                       const SeriesOptions& options)
    : names_(names_of(model)), row_(writer.row(detail::layer_tags(names_), options)) {}

bool LayerStats::record(const std::vector<Parameter>& model, const Step& step) const {
  const detail::Call call = detail::SeriesAccess::target(row_).admit(step);
  if (!call) {
    return false;
  }
  if (!std::ranges::equal(model, names_, {}, &Parameter::name)) {
    throw std::invalid_argument(
        "ringscribe: LayerStats was given other parameters than it was made for");
  }
  const std::size_t count = model.size();
  std::vector<double> values(row_.size());
  std::vector<std::uint8_t> present(row_.size());
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = std::sqrt(magnitudes_of(model[i].values).sum_squares);
    present[i] = 1;
    if (const OptionalArray& gradient = model[i].gradient) {
      const auto [sum_squares, greatest] = magnitudes_of(*gradient);
      values[count + i] = std::sqrt(sum_squares);
      values[(2 * count) + i] = greatest;
      values.back() += sum_squares;
      present[count + i] = present[(2 * count) + i] = present.back() = 1;
    }
  }
  values.back() = std::sqrt(values.back());
  return detail::record_row(call, values,
                            std::ranges::count(present, 0) != 0 ? present : OptionalArray());
}

}  // namespace ringscribe
