#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "encode/scalar_event.hpp"
#include "order/draft_marks.hpp"
#include "order/point.hpp"
#include "order/tag_options.hpp"
#include "order/window_totals.hpp"

namespace ringscribe::detail {

/// The tag of a distribution's total, whose other tags are beside this one and not below it.
inline std::string total_tag(const std::string& tag) { return tag + "/total/mean"; }

/// Such as `p50` or `p99.9`.
std::string quantile_name(double share);

/// Writes totals as one event: the mean, `/min`, `/max` and `/count`, and what else the tag's
/// options ask for. Totals of no values give only a count and a rate of 0.
class WindowEvents {
 public:
  /// `mean` is the entry of the tag itself.
  WindowEvents(const TagOptions& options, const std::string& tag, ScalarEntry mean, bool exact,
               DraftMarks& sink);

  struct Head {
    double wall_time;
    std::int64_t step;
    /// Those that count as written with the event.
    std::uint64_t calls;
  };
  void write(const Head& at, double mean, const WindowTotals& totals);
  [[nodiscard]] DraftMarks& marks() const noexcept { return sink_; }

 private:
  DraftMarks& sink_;
  ScalarEntry mean_;
  ScalarEntry min_;
  ScalarEntry max_;
  ScalarEntry count_;
  std::vector<std::pair<double, ScalarEntry>> quantiles_;
  /// Only a distribution has these two.
  std::optional<ScalarEntry> rate_;
  std::optional<ScalarEntry> non_finite_;
  /// What else an event says, with values and without.
  std::string fields_;
  std::string idle_fields_;
  /// The entries of the event that is being written, and their numbers.
  std::vector<std::pair<const ScalarEntry*, double>> shown_;
};

}  // namespace ringscribe::detail
