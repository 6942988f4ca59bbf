#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/buckets.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/hot_path.hpp"

namespace ringscribe {
namespace detail {
struct Series;
}

/// Counts values, such as latencies, with no clock, step or queue. Each interval gives their mean
/// under the tag, with `/min`, `/max`, `/count`, `/rate` and quantiles such as `/p99`. Closing the
/// writer gives the same for the whole run, under `<tag>/total/`.
///
/// Made by `Writer::distribution`. A copyable, thread-safe handle that keeps its writer alive. A
/// default-constructed one counts nothing.
class RINGSCRIBE_API Distribution {
 public:
  Distribution() = default;
  // No move operations: a handle that has an index always has its writer.
  Distribution(const Distribution&) = default;
  Distribution& operator=(const Distribution&) = default;
  ~Distribution() = default;

  /// Returns false if a rule kept the value off, or the writer is closed. Rules that need a step
  /// are not asked. NaN and infinities are counted apart, in `<tag>/non_finite`.
  template <class T>
    requires std::is_arithmetic_v<T>
  bool add(T value) const {
    const auto number = static_cast<double>(value);
    const detail::ThreadCache& cache = detail::thread_cache;
    if (index_ < cache.tally_count &&
        (detail::rule_flags(rule_flags_) & ~detail::InlineRule::by_filter) == 0) [[likely]] {
      detail::TallyHead& tally = *cache.tallies[index_];
      detail::BucketsHead* const buckets = tally.enter();
      const bool counted = buckets != nullptr && buckets->add(number);
      tally.leave();
      if (counted) [[likely]] {
        return true;
      }
    }
    return add_slowly(number, 1);
  }

  /// The same for a value that was seen `count` times, which is at most 2^53.
  template <class T>
    requires std::is_arithmetic_v<T>
  bool add(T value, std::uint64_t count) const {
    return add_slowly(static_cast<double>(value), count);
  }
  /// The same for each element of an array. The rules are asked once.
  bool add(const ArrayView& values) const;

 private:
  friend class Writer;

  bool add_slowly(double value, std::uint64_t count) const;

  /// Its place in each thread's table of tallies.
  std::uint32_t index_ = ~std::uint32_t{0};
  /// Those of the writer's inline rule.
  unsigned rule_flags_ = 0;
  std::shared_ptr<detail::WriterHead> writer_;
  detail::Series* series_ = nullptr;
};

}  // namespace ringscribe
