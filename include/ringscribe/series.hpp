#pragma once

// A series is a tag resolved once. Each is a copyable, thread-safe handle that keeps its writer
// alive. A default-constructed one records nothing.

#include <cstdint>
#include <memory>
#include <utility>

#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/detail/record.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {
namespace detail {

struct SeriesTarget {
  std::shared_ptr<WriterHead> writer;
  SeriesHead* series = nullptr;
  std::shared_ptr<const Rule> rule;

  [[nodiscard]] Call admit(const Step& step) const {
    return detail::admit(writer.get(), series, rule.get(), step);
  }
};

}  // namespace detail

/// The fastest way to record. Made by `Writer::scalar_series`.
class ScalarSeries {
 public:
  ScalarSeries() = default;
  // No move operations: a handle that has a writer's key always has the writer.
  ScalarSeries(const ScalarSeries&) = default;
  ScalarSeries& operator=(const ScalarSeries&) = default;
  ~ScalarSeries() = default;

  /// Records a number, or what a callable returns, as `Writer::scalar` does.
  template <detail::Provides<double> V>
  [[gnu::always_inline]] bool record(V&& value, Step step = {}) const {
    if (step.plain()) {
      const auto [lane, kept_off] =
          detail::find_fast_path(target_.writer.get(), key_, inline_rule_, step.number_);
      if (kept_off) {
        if (lane->skip(header_.series)) [[likely]] {
          return false;
        }
      } else if constexpr (detail::PlainNumber<V>) {
        if (lane != nullptr) [[likely]] {
          target_.series->note_user(lane->ring->serial);
          return lane->push_scalar(*target_.writer, header_, static_cast<double>(value),
                                   step.number_);
        }
      }
    }

    // A plain step is passed as its number, and any other as a copy, so that the caller need not
    // build it in memory.
    const detail::Call call = step.plain() ? detail::admit_at(target_.writer.get(), target_.series,
                                                              target_.rule.get(), step.number_)
                                           : target_.admit(Step(step));
    return call && detail::record_scalar(
                       call, static_cast<double>(detail::evaluate(std::forward<V>(value))));
  }

  /// The same with a weight, such as the size of the thread's batch. `record` has weight 1, and a
  /// value of weight 0 does not count. Throws unless the series has `Reduce::mean`.
  template <detail::Provides<double> V, std::convertible_to<double> W>
  bool record_weighted(V&& value, const W& weight, const Step& step = {}) const {
    const detail::Call call = target_.admit(step);
    return call && detail::record_weighted(
                       call, static_cast<double>(detail::evaluate(std::forward<V>(value))),
                       static_cast<double>(weight));
  }

 private:
  friend class Writer;

  /// The writer's.
  std::uint64_t key_ = detail::no_key;
  detail::SlotHeader header_{};
  /// That of the writer's rule and this handle's together.
  detail::InlineRule inline_rule_;
  detail::SeriesTarget target_;
};

/// Made by `Writer::histogram_series`.
class HistogramSeries {
 public:
  /// Records an array, or what a callable returns, as `Writer::histogram` does.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool record(V&& values, const Step& step = {}) const {
    const detail::Call call = target_.admit(step);
    return call &&
           detail::record_histogram(call, detail::evaluate(std::forward<V>(values)), buckets_);
  }

 private:
  friend class Writer;

  detail::SeriesTarget target_;
  HistogramOptions buckets_;
};

}  // namespace ringscribe
