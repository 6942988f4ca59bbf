#include "program/sparkline.hpp"

#include <algorithm>
#include <vector>

#include "program/console.hpp"

namespace ringscribe::program {

void ChartScale::cover(Values values) {
  for (const std::optional<double>& value : values) {
    if (value && std::isfinite(*value)) {
      lowest_ = std::min(lowest_, *value);
      highest_ = std::max(highest_, *value);
    }
  }
}

ChartScale ChartScale::for_most_of(std::span<const Values> charts) {
  std::vector<ChartScale> scales(charts.size());
  for (std::size_t i = 0; i < charts.size(); ++i) {
    scales[i].cover(charts[i]);
  }
  std::erase_if(scales, [](const ChartScale& one) { return one.lowest_ > one.highest_; });
  const auto size_of = [](const ChartScale& one) { return std::max(-one.lowest_, one.highest_); };
  std::ranges::sort(scales, {}, size_of);
  ChartScale all;
  for (const ChartScale& one : scales) {
    const double usual = size_of(scales[(scales.size() - 1) / 2]);
    if (usual == 0 || size_of(one) <= 5 * usual) {
      all.lowest_ = std::min(all.lowest_, one.lowest_);
      all.highest_ = std::max(all.highest_, one.highest_);
    }
  }
  return all;
}

std::string ChartScale::bars(Values values) const {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  // Halved, so that the widest range does not overflow.
  const double range = (highest_ / 2) - (lowest_ / 2);
  std::string line;
  for (const std::optional<double>& value : values) {
    if (!value || !std::isfinite(*value)) {
      line += value ? '!' : ' ';
      continue;
    }
    if (*value < lowest_ || *value > highest_) {
      line += *value < lowest_ ? "↓" : "↑";
      continue;
    }
    const double height = range > 0 ? ((*value / 2) - (lowest_ / 2)) / range : 0;
    line += bars[static_cast<std::size_t>(std::lround(height * 7))];
  }
  return line;
}

std::string ChartScale::label() const {
  if (lowest_ > highest_) {
    return {};
  }
  return ", ▁ is " + rounded_text(lowest_, 4) +
         (highest_ > lowest_ ? " and █ is " + rounded_text(highest_, 4) : "");
}

void Sparkline::next_cell() noexcept {
  in_last_ = 0;
  if (++last_ == width) {
    last_ = width / 2;
    per_cell_ *= 2;
    for (std::size_t i = 0; i < width; ++i) {
      sums_[i] = i < last_ ? sums_[2 * i] + sums_[(2 * i) + 1] : 0;
    }
  }
}

std::string Sparkline::text() const {
  std::vector<std::optional<double>> means(width);
  for (std::size_t i = 0; i <= last_ && in_last_ != 0; ++i) {
    means[i] = sums_[i] / static_cast<double>(i == last_ ? in_last_ : per_cell_);
  }
  ChartScale scale;
  scale.cover(means);
  return scale.bars(means);
}

}  // namespace ringscribe::program
