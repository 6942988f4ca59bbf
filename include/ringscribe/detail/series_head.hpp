#pragma once

// What an inlined recording call knows of a series.

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "ringscribe/detail/slot.hpp"
#include "ringscribe/detail/tag_key.hpp"

namespace ringscribe::detail {

class SeriesHead {
 public:
  SeriesHead(std::string_view name, const SlotHeader& of_scalars)
      : header(of_scalars), key(name), tag(name) {}

  [[nodiscard]] bool has_tag(std::string_view name) const noexcept {
    return key.matches(tag, name);
  }

  /// Tells the executor that a tag has a second thread before that thread's slots are drained. The
  /// first thread's ring may be drained earlier, and its later steps must not be written by then.
  /// `ring` is the serial number of the calling thread's. Once is enough for a thread.
  void note_user(std::uint32_t ring) noexcept {
    // The exchange happens only at a thread's first use of the tag.
    if (std::uint32_t none = 0; !knows_user(ring) && !user_.compare_exchange_strong(
                                                         none, ring, std::memory_order_relaxed)) {
      user_.store(several, std::memory_order_relaxed);
    }
  }

  /// Whether `note_user` would change nothing.
  [[nodiscard]] bool knows_user(std::uint32_t ring) const noexcept {
    const std::uint32_t known = user_.load(std::memory_order_relaxed);
    if (known == ring) [[likely]] {
      return true;
    }
    return known == several;
  }

  /// As `note_user`, for a call through `Writer::worker`. `worker` is that of its slot.
  void note_worker(std::uint32_t worker) noexcept {
    std::uint32_t known = worker_.load(std::memory_order_relaxed);
    if (known != worker && !is_shared() &&
        (known != 0 ||
         !worker_.compare_exchange_strong(known, worker, std::memory_order_relaxed))) {
      user_.store(several, std::memory_order_relaxed);
    }
  }

  [[nodiscard]] bool is_shared() const noexcept {
    return user_.load(std::memory_order_relaxed) == several;
  }

  [[nodiscard]] std::uint32_t id() const noexcept { return header.series(); }

  /// That of a plain scalar slot.
  const SlotHeader header;
  const TagKey key;

 private:
  static constexpr std::uint32_t several = ~std::uint32_t{0};
  /// 0, then a ring's serial number, then `several`. It orders nothing.
  std::atomic<std::uint32_t> user_{0};
  /// 0, and then the first worker. It orders nothing.
  std::atomic<std::uint32_t> worker_{0};

 public:
  // Last, so that a call on a short tag reads one cache line.
  const std::string tag;
};

/// Guesses the series of a thread's next scalar by tag: the one that came after the latest the last
/// time. A loop logs its tags in one order, and checking a guess waits for no hash and no probe.
class TagPredictor {
 public:
  /// Null unless the guess is right.
  [[nodiscard]] SeriesHead* confirm(std::string_view tag) noexcept {
    if (!has_guess() || !guess().has_tag(tag)) [[unlikely]] {
      return nullptr;
    }
    return &accept();
  }

  [[nodiscard]] bool has_guess() const noexcept { return series_[followers_[latest_]] != nullptr; }
  [[nodiscard]] SeriesHead& guess() const noexcept { return *series_[followers_[latest_]]; }
  /// Says that the guess was right, and returns it.
  SeriesHead& accept() noexcept {
    latest_ = followers_[latest_];
    return *series_[latest_];
  }

  /// Says what the guess should have been.
  void correct(SeriesHead& series) noexcept {
    const auto place = static_cast<std::uint8_t>(series.id());
    series_[place] = &series;
    followers_[latest_] = place;
    latest_ = place;
  }

 private:
  // A series' place is the low byte of its id. Those that share one only spoil each other's
  // guesses.
  std::uint32_t latest_ = 0;
  std::array<std::uint8_t, 256> followers_{};
  std::array<SeriesHead*, 256> series_{};
};

}  // namespace ringscribe::detail
