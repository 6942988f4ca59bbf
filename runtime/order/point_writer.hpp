#pragma once

#include <memory>
#include <string>
#include <vector>

#include "encode/scalar_event.hpp"
#include "order/declaration.hpp"
#include "order/draft_marks.hpp"
#include "order/point.hpp"
#include "order/window_aggregator.hpp"

namespace ringscribe::detail {

/// Turns a tag's finished points into events: one for each, or one for each window.
class PointWriter {
 public:
  /// `suffix` goes after the tag.
  PointWriter(EventSink& sink, const Declaration& series, std::string suffix, bool exact);
  PointWriter(const PointWriter&) = delete;
  PointWriter& operator=(const PointWriter&) = delete;
  ~PointWriter() = default;

  void write(const Point& point) {
    if (point.attachment || window_) [[unlikely]] {
      write_other(point);
    } else {
      write_number(point);
    }
  }
  /// For the point of a reduction, which replaces those from its step on. `draft` says that more
  /// values may still come for the step.
  void write_reduced(const Point& point, bool draft) {
    if (!window_) {
      sink_.mark_next(point.step, draft);
    }
    write(point);
  }
  /// Writes the open window, and lets steps start again anywhere.
  void restart() {
    if (window_) {
      window_->restart();
    }
    sink_.restart();
  }

  [[nodiscard]] const std::string& suffix() const noexcept { return suffix_; }
  /// With its suffix.
  [[nodiscard]] const std::string& tag() const noexcept { return tag_; }
  /// Null unless the tag has windows.
  [[nodiscard]] WindowAggregator* window() const noexcept { return window_.get(); }

 private:
  void write_other(const Point& point);
  void write_number(const Point& point) {
    const EventHead head{point.wall_time, point.step, entry_.size()};
    entry_.write(head.write(sink_.append(head.event_size(), point.calls)), point.value);
  }
  void write_pooled(const Point& point, const Pool& pool);

  DraftMarks sink_;
  std::string suffix_;
  std::string tag_;
  bool exact_;
  ScalarEntry entry_;
  /// Made for the first point that has a pool.
  std::unique_ptr<WindowEvents> pooled_;
  /// Those of the min, the max and the argmax, for a tag with a spread.
  std::vector<ScalarEntry> spread_;
  std::unique_ptr<WindowAggregator> window_;
};

}  // namespace ringscribe::detail
