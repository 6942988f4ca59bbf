#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>

namespace ringscribe::detail {

inline constexpr std::int64_t lowest_step = std::numeric_limits<std::int64_t>::min();

/// Where events go.
class EventSink {
 public:
  virtual ~EventSink() = default;
  /// Begins an event that stands for `calls` calls, and returns where its bytes go.
  virtual char* append(std::size_t size, std::uint64_t calls) = 0;
};

/// An encoded summary of any kind but a scalar.
class Media {
 public:
  virtual ~Media() = default;
  /// About the memory that it takes. It does not change.
  [[nodiscard]] virtual std::size_t bytes() const noexcept = 0;
  /// Pools another histogram of the same series into this one.
  virtual void pool_with(const Media& other) = 0;
  /// Writes it with `suffix` after its tag.
  virtual void write(EventSink& sink, std::string_view suffix, std::uint64_t calls) = 0;
};

/// The thread that made a call.
struct Origin {
  /// Never 0, and not reused.
  std::uint32_t thread = 0;
  /// Its name, or its reusable number, as `ThreadLabels` knows it.
  std::uint32_t label = 0;
};

/// What one call, or several that were reduced, gave a tag at one step.
struct Point {
  std::int64_t step = 0;
  double wall_time = 0;
  /// While a mean is being reduced, the weighted sum.
  double value = 0;
  double weight = 1;
  Origin origin = {};
  /// The calls that count as written when it is.
  std::uint32_t calls = 1;
  /// The threads that contributed.
  std::uint32_t threads = 1;
  std::unique_ptr<Media> media = {};
};

}  // namespace ringscribe::detail
