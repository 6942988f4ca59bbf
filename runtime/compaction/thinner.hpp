#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ringscribe::detail {

/// Chooses at most `limit` points of one tag, in one pass and bounded memory.
///
/// Steps are divided into buckets whose width is a power of two, and each bucket keeps its lowest
/// and its highest point. Such buckets nest, so thinning in several rounds loses no more than
/// thinning once. Non-finite values have buckets of their own.
///
/// A climb is a sequence of points whose steps rise; a new one starts when the step goes back or
/// repeats. Each climb is thinned on its own and keeps its first and last point. Otherwise a viewer
/// would show points again that a later climb had replaced.
class Thinner {
 public:
  struct Sample {
    /// The number by which the caller identifies the point.
    std::uint64_t position;
    std::int64_t step;
    double value;
  };

  /// With a limit below about 20, the ends of the climbs can exceed it by a few points.
  explicit Thinner(std::size_t limit) noexcept : limit_(limit) {}

  void add(const Sample& sample) {
    samples_.push_back(sample);
    if (samples_.size() >= (2 * limit_) + 64) [[unlikely]] {
      thin();
    }
  }

  /// The points that are kept, in order.
  const std::vector<Sample>& finish();

 private:
  struct Counts {
    std::size_t finite = 0;
    std::size_t other = 0;
  };

  void thin();
  void make_room(std::size_t fewest);
  void drop_abandoned();
  Counts mark();
  void mark_climb(std::size_t first, std::size_t end, bool finite);
  void keep_marked();

  std::size_t limit_;
  std::vector<Sample> samples_;
  std::vector<std::uint8_t> marked_;
  /// The base-2 logarithms of the bucket widths, for finite and for non-finite values.
  unsigned finite_shift_ = 0;
  unsigned other_shift_ = 0;
};

}  // namespace ringscribe::detail
