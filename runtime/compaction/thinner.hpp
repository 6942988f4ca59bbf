#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ringscribe::detail {

/// Chooses at most `limit` points of one tag, in one pass and bounded memory.
///
/// Steps fall into buckets a power of two wide, each of which keeps its lowest and its highest
/// point. Such buckets nest, so thinning what was thinned before loses no more than thinning it all
/// at once. Each stretch of rising steps is thinned on its own and keeps its ends, or a viewer
/// would revive the points that a rewind abandoned. Non-finite values have buckets of their own.
class Thinner {
 public:
  struct Sample {
    /// What the caller knows it by.
    std::uint64_t position;
    std::int64_t step;
    double value;
  };

  /// Below about 20, the ends of stretches can pass the limit by a few.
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
  void drop_abandoned();
  Counts mark();
  void mark_climb(std::size_t first, std::size_t end, bool finite);
  void keep_marked();

  std::size_t limit_;
  std::vector<Sample> samples_;
  std::vector<std::uint8_t> marked_;
  /// The logarithms of the buckets' widths.
  unsigned finite_shift_ = 0;
  unsigned other_shift_ = 0;
};

}  // namespace ringscribe::detail
