#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace ringscribe::detail {

/// Chooses at most `limit` points of one tag, in one pass and bounded memory, so that the curve is
/// drawn at its true level and with its spikes.
///
/// Steps are divided into ranges whose width is a power of two. Each range keeps the point whose
/// step has the lowest hash, which knows nothing of the values or their period. Such ranges nest,
/// so thinning in several rounds keeps the same sample as thinning once. To that come the ends, and
/// the few extremes that `find_spikes` picks. Non-finite values have ranges of their own.
///
/// A climb is a sequence of points whose steps rise; a new one starts when the step goes back or
/// repeats. Each climb is thinned on its own and keeps its first and last point. Otherwise a viewer
/// would show points again that a later climb had replaced.
class Thinner {
 public:
  struct Sample {
    static Sample of(std::uint64_t position, std::int64_t step, double value) noexcept {
      return {position, step, value, static_cast<float>(value), static_cast<float>(value)};
    }

    /// Whatever the caller knows the point by.
    std::uint64_t position;
    std::int64_t step;
    double value;
    /// The extremes of the points that it stands for, by which a later round judges spikes.
    float low;
    float high;
  };

  /// With a limit below about 20, the ends of the climbs can exceed it by a few points.
  explicit Thinner(std::size_t limit) noexcept : limit_(limit) {}
  /// Goes on from what `held` and `shift` gave.
  Thinner(std::size_t limit, std::vector<Sample> held, unsigned shift) noexcept;

  [[gnu::always_inline]] void add(const Sample& sample) {
    if (!passes_over(sample)) {
      keep(sample);
    }
  }
  /// Forgets the points from `step` on, of a curve that has one climb. Returns false if what is
  /// left is too coarse for its length.
  bool cut(std::int64_t step);

  /// Gives up the memory that only makes adding quick.
  void tidy();

  /// The points that are kept, in order. More may be added afterwards. Without `fill`, they may be
  /// as few as half of the limit, but thinning them again with more points changes few of them.
  [[nodiscard]] std::vector<Sample> chosen(bool fill = true) const;
  /// All that may yet be chosen.
  [[nodiscard]] std::vector<Sample> held() const;
  [[nodiscard]] std::optional<Sample> last() const noexcept {
    if (has_passed_) {
      return passed_;
    }
    return samples_.empty() ? std::nullopt : std::optional(samples_.back());
  }
  /// No fewer than `held` gives.
  [[nodiscard]] std::size_t held_count() const noexcept { return samples_.size() + 1; }
  /// It is 0 while it has every finite point.
  [[nodiscard]] unsigned shift() const noexcept { return shift_; }
  [[nodiscard]] bool has_all() const noexcept { return !thinned_; }

  /// Of the points of a range, that with the lowest is its sample.
  static std::uint64_t rank_of(std::int64_t step) noexcept {
    const std::uint64_t mixed = static_cast<std::uint64_t>(step) * 0x9E37'79B9'7F4A'7C15;
    return (mixed ^ (mixed >> 32U)) * 0xD6E8'FEB8'6659'FD93;
  }

 private:
  /// Most points are neither the sample nor an extreme of their range so far. The latest of those
  /// is held apart, in case it ends its climb.
  [[gnu::always_inline]] bool passes_over(const Sample& sample) noexcept {
    // A NaN fails these too.
    if (sample.step > open_.last_step && sample.step <= open_.end && sample.low >= open_.low &&
        sample.high <= open_.high && rank_of(sample.step) > open_.rank) {
      open_.last_step = sample.step;
      passed_ = sample;
      has_passed_ = true;
      return true;
    }
    return false;
  }
  void keep(const Sample& sample);

  /// The range of the latest point.
  struct Open {
    std::int64_t last_step = 0;
    std::int64_t end = 0;
    std::uint64_t rank = 0;
    float low = 0;
    float high = 0;
  };

  Open open_;
  Sample passed_{};
  bool has_passed_ = false;
  bool thinned_ = false;
  /// The base-2 logarithm of the ranges' width.
  unsigned shift_ = 0;
  std::size_t limit_;
  std::vector<Sample> samples_;
};

}  // namespace ringscribe::detail
