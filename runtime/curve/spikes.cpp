#include "curve/spikes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace ringscribe::detail {
namespace {

/// Ranges are judged in blocks of about this many.
constexpr std::size_t block_size = 64;
/// Neighbours lie this far apart, so that a burst of spikes does not hide itself.
constexpr std::size_t spacing = 3;

double median_of_five(double a, double b, double c, double d, double e) noexcept {
  const double lower = std::max(std::min(a, b), std::min(c, d));
  const double upper = std::min(std::max(a, b), std::max(c, d));
  return std::max(std::min(lower, upper), std::min(std::max(lower, upper), e));
}

/// How far each extreme lies outside the median of its neighbours, which follows any trend.
std::vector<double> excesses_of(std::span<const Extremes> ranges, bool high) {
  const std::size_t last = ranges.size() - 1;
  const std::size_t near = std::min(spacing, last / 4);
  const auto at = [&](std::size_t index) {
    return high ? double{ranges[index].high} : -double{ranges[index].low};
  };
  std::vector<double> excesses(ranges.size());
  for (std::size_t i = 0; i <= last; ++i) {
    // At the ends, those beyond are mirrored.
    const auto before = [&](std::size_t by) { return at(i >= by ? i - by : i + by); };
    const auto after = [&](std::size_t by) { return at(i + by <= last ? i + by : i - by); };
    excesses[i] =
        at(i) - median_of_five(before(2 * near), before(near), after(near), after(2 * near), at(i));
  }
  return excesses;
}

template <class Read>
double quantile_of(std::size_t first, std::size_t end, double share, Read read) {
  std::array<double, 2 * block_size> values;
  for (std::size_t i = first; i < end; ++i) {
    values[i - first] = read(i);
  }
  auto* const wanted = &values[static_cast<std::size_t>(static_cast<double>(end - first) * share)];
  std::nth_element(values.data(), wanted, values.data() + (end - first));
  return *wanted;
}

/// Judges the ranges from `first` up to `end` in two ways. An extreme may lie outside those of its
/// neighbours. Or its range may be wider than the others, which also finds a burst of spikes that
/// are each other's neighbours, and a glitch within the swing of a slow wave.
void judge_block(std::span<const Extremes> ranges,
                 const std::array<std::vector<double>, 2>& excesses, std::size_t first,
                 std::size_t end, double least_score, std::vector<Spike>& spikes) {
  const auto width = [&](std::size_t i) { return double{ranges[i].high} - ranges[i].low; };
  const double usual = quantile_of(first, end, 0.5, width);
  // For normal noise, this puts a spike about 8 standard deviations from the level.
  const auto far_for = [&](auto excess) {
    const double jitter =
        quantile_of(first, end, 0.75, [&](auto i) { return std::abs(excess(i)); });
    return std::max((usual / 4) + (8 * jitter), 1e-60);
  };
  const double far_wider = far_for([&](std::size_t i) { return width(i) - usual; });
  for (const bool high : {false, true}) {
    const std::vector<double>& excess = excesses[high ? 1 : 0];
    const double far = far_for([&](std::size_t i) { return excess[i]; });
    for (std::size_t i = first; i < end; ++i) {
      const Extremes& range = ranges[i];
      const bool is_farther = (range.high - range.sample > range.sample - range.low) == high;
      const double score =
          std::max(excess[i] / far, is_farther ? (width(i) - usual) / far_wider : 0);
      if (score > least_score) {
        spikes.push_back({i, high, score});
      }
    }
  }
}

}  // namespace

std::vector<Spike> find_spikes(std::span<const Extremes> ranges, double least_score) {
  std::vector<Spike> spikes;
  if (ranges.empty()) {
    return spikes;
  }
  const std::array excesses{excesses_of(ranges, false), excesses_of(ranges, true)};
  const std::size_t blocks = std::max<std::size_t>(ranges.size() / block_size, 1);
  for (std::size_t block = 0; block < blocks; ++block) {
    judge_block(ranges, excesses, ranges.size() * block / blocks,
                ranges.size() * (block + 1) / blocks, least_score, spikes);
  }
  std::ranges::sort(
      spikes, {}, [](const Spike& one) { return std::tuple(-one.score, one.range, one.is_high); });
  return spikes;
}

void drop_common_spikes(std::vector<Spike>& spikes, std::size_t ranges) {
  if (const std::size_t common = std::max<std::size_t>(ranges / 5, 2); spikes.size() > common) {
    const double usual = spikes[common].score;
    spikes.erase(std::find_if(spikes.begin() + 1, spikes.end(),
                              [usual](const Spike& one) { return one.score < 2 * usual; }),
                 spikes.end());
  }
}

}  // namespace ringscribe::detail
