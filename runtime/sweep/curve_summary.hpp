#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "format/event_parser.hpp"

namespace ringscribe::detail {

/// The statistics of one value from each of some runs. A NaN among them makes each a NaN.
class RunStatistics {
 public:
  void add(double value) noexcept {
    min_ = count_ == 0 || std::isnan(value) ? value : std::min(min_, value);
    max_ = count_ == 0 || std::isnan(value) ? value : std::max(max_, value);
    // Welford's way, which keeps its digits when the values are close together.
    const double before = count_ == 0 ? value : mean();
    sum_ += value;
    ++count_;
    squares_ += (value - before) * (value - mean());
  }

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] double sum() const noexcept { return sum_; }
  [[nodiscard]] double mean() const noexcept { return sum_ / static_cast<double>(count_); }
  [[nodiscard]] double min() const noexcept { return min_; }
  [[nodiscard]] double max() const noexcept { return max_; }
  /// The standard deviation of a sample. One value has none.
  [[nodiscard]] std::optional<double> deviation() const noexcept {
    if (count_ < 2) {
      return std::nullopt;
    }
    return std::sqrt(std::max(squares_, 0.0) / static_cast<double>(count_ - 1));
  }

 private:
  std::size_t count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double min_ = 0;
  double max_ = 0;
};

/// What a comparison needs of a curve, in memory that does not grow with it. Steps must not fall.
class CurveSummary {
 public:
  struct Best {
    double value;
    std::int64_t step;
  };
  /// Consecutive points, for a chart.
  struct Cell {
    std::int64_t first_step;
    std::int64_t last_step;
    double sum;
    std::uint64_t count;
  };

  /// `last` is how many points make the mean. With 0, that is a tenth of them, and at most 100.
  void add(std::size_t last, std::int64_t step, const PointValues& values) {
    const std::size_t kept = last != 0 ? last : most_by_default;
    for (std::uint64_t left = std::min<std::uint64_t>(values.count, kept); left != 0; --left) {
      if (recent_.size() < kept) {
        recent_.push_back(values.mean);
      } else {
        recent_[oldest_] = values.mean;
        oldest_ = oldest_ + 1 == kept ? 0 : oldest_ + 1;
      }
    }
    all_ += values.count;
    if (lowest_ ? values.min < lowest_->value : !std::isnan(values.min)) {
      lowest_ = {values.min, step};
    }
    if (highest_ ? values.max > highest_->value : !std::isnan(values.max)) {
      highest_ = {values.max, step};
    }
    add_cell({step, step, values.mean * static_cast<double>(values.count), values.count});
    while (cells_.size() > most_cells) [[unlikely]] {
      ++shift_;
      for (const Cell& cell : std::exchange(cells_, {})) {
        add_cell(cell);
      }
    }
  }

  /// Call this once, after the last point.
  void finish(std::size_t last) {
    std::vector<double> recent = std::exchange(recent_, {});
    std::ranges::rotate(recent, recent.begin() + static_cast<std::ptrdiff_t>(oldest_));
    count_ = std::min<std::uint64_t>(recent.size(),
                                     last != 0 ? last : std::max<std::uint64_t>(all_ / 10, 1));
    mean_ = std::accumulate(recent.end() - static_cast<std::ptrdiff_t>(count_), recent.end(), 0.0) /
            static_cast<double>(count_);
  }

  [[nodiscard]] double mean() const noexcept { return mean_; }
  /// How many values that is the mean of.
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  /// The first point that has the best value. Absent if all are NaN.
  [[nodiscard]] const std::optional<Best>& best(bool lowest) const noexcept {
    return lowest ? lowest_ : highest_;
  }
  [[nodiscard]] const std::vector<Cell>& cells() const noexcept { return cells_; }

 private:
  static constexpr std::size_t most_by_default = 100;
  static constexpr std::size_t most_cells = 127;

  void add_cell(const Cell& added) {
    if (cells_.empty() || cells_.back().first_step >> shift_ != added.first_step >> shift_) {
      cells_.push_back(added);
      return;
    }
    Cell& cell = cells_.back();
    cell = {cell.first_step, added.last_step, cell.sum + added.sum, cell.count + added.count};
  }

  std::vector<double> recent_;
  std::size_t oldest_ = 0;
  double mean_ = 0;
  std::size_t count_ = 0;
  std::uint64_t all_ = 0;
  std::optional<Best> lowest_;
  std::optional<Best> highest_;
  /// The steps of a cell differ only in this many low bits.
  unsigned shift_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace ringscribe::detail
