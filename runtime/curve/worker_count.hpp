#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "curve/point_writer.hpp"

namespace ringscribe::detail {

/// Writes how many processes took part in a job's points, whenever that changes. It goes by the
/// first tag that has had the most, since one that only rank 0 records says nothing of the others.
/// A tag whose steps are far higher than another's, as counts of tokens are, gives way to that.
class WorkerCount {
 public:
  static constexpr std::string_view tag = "ringscribe/workers";

  /// For a point that has been written.
  void add(EventSink& sink, const std::string& of_tag, const FoldedPoint& point,
           std::uint32_t processes) {
    if (processes > 1 || most_ > 1) [[unlikely]] {
      add_of_job(sink, of_tag, point, processes);
    }
  }

 private:
  void add_of_job(EventSink& sink, const std::string& of_tag, const FoldedPoint& point,
                  std::uint32_t processes) {
    if (processes > most_ || (processes == most_ && point.step < step_ / 16)) {
      most_ = processes;
      witness_ = of_tag;
    }
    if (of_tag == witness_ && (processes != shown_ || point.step <= step_)) {
      const Totals totals{.count = 1, .time = point.totals.time};
      PointWriter({std::string(tag)}, false)
          .write(sink, {.position = point.step,
                        .step = point.step,
                        .number = static_cast<double>(processes),
                        .totals = totals,
                        .replaces = point.step <= step_});
      shown_ = processes;
      step_ = point.step;
    }
  }

  std::uint32_t most_ = 1;
  std::string witness_;
  std::uint32_t shown_ = 0;
  std::int64_t step_ = lowest_step;
};

}  // namespace ringscribe::detail
