#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "curve/point_writer.hpp"

namespace ringscribe::detail {

/// Writes how many processes took part in a job's points, whenever that changes. It goes by the
/// first tag that has had the most, since one that only rank 0 records says nothing of the others.
/// That gives way to one that is reduced, or that begins at far lower steps than a count of tokens.
class WorkerCount {
 public:
  static constexpr std::string_view tag = "ringscribe/workers";

  /// For a point that has been written.
  void add(EventSink& sink, const Declaration& series, const FoldedPoint& point,
           std::uint32_t processes) {
    if ((processes > 1 || most_ > 1) && !series.options.of_system) [[unlikely]] {
      add_of_job(sink, series, point, processes);
    }
  }

 private:
  void add_of_job(EventSink& sink, const Declaration& series, const FoldedPoint& point,
                  std::uint32_t processes) {
    const bool reduced = series.options.reduce != Reduce::none;
    const bool better =
        point.step < first_step_ / 16 || (reduced && !reduced_ && point.step / 16 <= first_step_);
    if (processes > most_ || (processes == most_ && better)) {
      most_ = processes;
      witness_ = series.tag;
      reduced_ = reduced;
      first_step_ = point.step;
    }
    if (series.tag == witness_ && (processes != shown_ || point.step < step_)) {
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
  bool reduced_ = false;
  std::int64_t first_step_ = 0;
  std::uint32_t shown_ = 0;
  std::int64_t step_ = lowest_step;
};

}  // namespace ringscribe::detail
