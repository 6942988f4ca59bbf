#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

namespace ringscribe::detail {

inline constexpr std::int64_t lowest_step = std::numeric_limits<std::int64_t>::min();

/// Where events go.
class EventSink {
 public:
  virtual ~EventSink() = default;
  /// Begins an event that stands for `calls` calls, and returns where its bytes go.
  virtual char* append(std::size_t size, std::uint64_t calls) = 0;
};

class EncodedMedia;
class Pool;

/// What a point carries besides its number.
class Attachment {
 public:
  virtual ~Attachment() = default;
  /// About the memory that it takes. It does not change.
  [[nodiscard]] virtual std::size_t bytes() const noexcept = 0;
  /// Takes in that of another point of the same series, as the two are reduced to one.
  virtual void pool_with(const Attachment& other) = 0;
  /// Null unless it is a summary that is written in place of the number.
  virtual EncodedMedia* as_media() noexcept { return nullptr; }
  /// Null unless the number is the mean of many values of one step.
  virtual Pool* as_pool() noexcept { return nullptr; }
};

/// The thread or the worker that made a call.
struct Origin {
  /// Never 0, and not reused.
  std::uint32_t worker = 0;
  /// Its id in `WorkerLabels`.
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
  /// How many workers contributed, where they are counted.
  std::uint32_t workers = 1;
  std::unique_ptr<Attachment> attachment = {};

  [[nodiscard]] EncodedMedia* media() const noexcept {
    return attachment ? attachment->as_media() : nullptr;
  }
  [[nodiscard]] Pool* pool() const noexcept { return attachment ? attachment->as_pool() : nullptr; }
};

}  // namespace ringscribe::detail
