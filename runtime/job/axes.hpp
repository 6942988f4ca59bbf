#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "curve/declaration.hpp"
#include "format/tag_map.hpp"

namespace ringscribe::detail {

/// When a run reached the step of a restart. `Moment` in workers.proto explains the members.
struct Moment {
  double time = 0;
  std::int64_t step = 0;
  std::int64_t highest = 0;
  double began = 0;
  bool reached = false;
  /// Whether it comes from a tag with so few points that it may be an evaluator's, which lags.
  bool seldom = false;
};

/// What a restart abandons.
struct Verdict {
  /// The step from which it abandons the tag's values.
  [[nodiscard]] std::int64_t cut_for(std::string_view tag) const {
    const auto found = other_axes.find(tag);
    return found != other_axes.end() ? found->second : step;
  }
  [[nodiscard]] std::int64_t cut_for(const Declaration& series) const {
    return series.options.of_system ? highest_step : cut_for(series.tag);
  }

  std::int64_t step = 0;
  TagMap<std::int64_t> other_axes = {};
  std::optional<Moment> moment = {};
};

/// How far a tag had got at each time. The further back, the coarser it is.
class Trace {
 public:
  struct Point {
    std::int64_t step;
    double time;
  };

  void add(std::int64_t step, double time) {
    if (points_.empty() || step > points_.back().step) {
      dense_ = dense_ || (!points_.empty() && step == points_.back().step + 1);
      points_.push_back({step, time});
      if (points_.size() == most_points) [[unlikely]] {
        thin();
      }
    }
  }
  void cut(std::int64_t step);

  [[nodiscard]] const std::vector<Point>& points() const noexcept { return points_; }
  /// Whether it has ever gone up by 1, which no count of samples or tokens does.
  [[nodiscard]] bool dense() const noexcept { return dense_; }

 private:
  static constexpr std::size_t most_points = 512;

  void thin();

  std::vector<Point> points_;
  bool dense_ = false;
};

/// Decides a restart from `step` on the tags' traces, and cuts them. A tag is on another axis if it
/// was half as far again as the run both when that reached the step and in the end. The run's own
/// axis is that of the tag that got least far, but at least half way. Beside one that is `seldom`,
/// no tag that goes up by 1 is on another axis. `given` stands in for it.
Verdict judge_restart(std::int64_t step, const std::optional<Moment>& given,
                      const std::vector<std::pair<std::string_view, Trace*>>& traces);

}  // namespace ringscribe::detail
