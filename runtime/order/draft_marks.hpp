#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "encode/place.hpp"
#include "order/point.hpp"

namespace ringscribe::detail {

/// Marks the events of a window or a reduction, which may be written more than once. A viewer lets
/// the last one win. With the marks, a reader can do the same, and still tell a point that was
/// written again from a restart or from several values of one step.
class DraftMarks final : public EventSink {
 public:
  explicit DraftMarks(EventSink& sink) : sink_(sink) {}

  /// Has the next event marked. `draft` says that more values are expected for it.
  void mark_next(std::int64_t step, bool draft) noexcept {
    stage_ = draft ? draft_field : finished_field;
    replaces_ = step <= last_step_ ? replaces_field : "";
    last_step_ = step;
  }
  /// Lets steps start again anywhere, without replacing what has been written.
  void restart() noexcept { last_step_.reset(); }

  char* append(std::size_t size, std::uint64_t calls) override {
    char* const out = sink_.append(stage_.size() + replaces_.size() + size, calls);
    return std::ranges::copy(std::exchange(replaces_, {}),
                             std::ranges::copy(std::exchange(stage_, {}), out).out)
        .out;
  }

 private:
  EventSink& sink_;
  std::optional<std::int64_t> last_step_;
  std::string_view stage_;
  std::string_view replaces_;
};

}  // namespace ringscribe::detail
