#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace ringscribe::detail {

inline constexpr std::int64_t lowest_step = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t highest_step = std::numeric_limits<std::int64_t>::max();

// These two stop at the ends of the range.
constexpr std::int64_t step_after(std::int64_t step) noexcept {
  return step == highest_step ? step : step + 1;
}
constexpr std::int64_t step_before(std::int64_t step) noexcept {
  return step == lowest_step ? step : step - 1;
}

/// Where events go.
class EventSink {
 public:
  virtual ~EventSink() = default;
  /// Begins an event that stands for `calls` calls, and returns where its bytes go.
  virtual char* append(std::size_t size, std::uint64_t calls) = 0;

  /// Where whole records that stand for no call may be put, and then announced with `extend`. It
  /// may be empty.
  virtual std::span<char> room() noexcept { return {}; }
  virtual void extend(const char* /*until*/) {}

  void write_bytes(std::string_view event, std::uint64_t calls = 0) {
    std::ranges::copy(event, append(event.size(), calls));
  }
  /// For protobuf messages, which make one event together.
  template <class... Messages>
  void write_messages(std::uint64_t calls, const Messages&... messages) {
    auto* out = reinterpret_cast<std::uint8_t*>(append((messages.ByteSizeLong() + ...), calls));
    ((out = messages.SerializeWithCachedSizesToArray(out)), ...);
  }
};

/// The thread or the worker that made a call.
struct Origin {
  /// Never 0, and not reused.
  std::uint32_t worker = 0;
  /// Its id in `WorkerLabels`.
  std::uint32_t label = 0;
  /// Whether it is a worker whose calls have come through several rings, and so in no sure order.
  bool hops = false;

  bool operator==(const Origin&) const = default;
};

}  // namespace ringscribe::detail
