#pragma once

// A series is a tag resolved once. Each is a copyable, thread-safe handle that keeps its writer
// alive. A default-constructed one records nothing.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/many.hpp"
#include "ringscribe/detail/record.hpp"
#include "ringscribe/detail/scalar_calls.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {

namespace detail {
struct SeriesAccess {
  static const ScalarTarget& target(const auto& series) noexcept { return series.target_; }
};
}  // namespace detail

/// The fastest way to record one value. Made by `Writer::scalar_series`.
class ScalarSeries {
 public:
  ScalarSeries() = default;
  // No move operations: a handle that has a writer's key always has the writer.
  ScalarSeries(const ScalarSeries&) = default;
  ScalarSeries& operator=(const ScalarSeries&) = default;
  ~ScalarSeries() = default;

  /// Records a number, or what a callable returns, as `Writer::scalar` does.
  template <detail::Provides<double> V>
  bool record(V&& value, Step step = {}) const {
    return detail::scalar_of_series(target_, std::forward<V>(value), step);
  }

  /// The same with a weight, such as the size of the thread's batch. `record` has weight 1, and a
  /// value of weight 0 does not count. Throws unless the series has `Reduce::mean`.
  template <detail::Provides<double> V, detail::Gives<double> W>
  bool record_weighted(V&& value, const W& weight, const Step& step = {}) const {
    if constexpr (detail::PlainNumber<V> && detail::PlainNumber<W>) {
      return detail::record_weighted(target_, static_cast<double>(value),
                                     static_cast<double>(weight), step);
    } else {
      const detail::Call call = target_.admit(step);
      return call && detail::record_weighted(
                         call, detail::to_number(detail::evaluate(std::forward<V>(value))),
                         detail::to_number(weight));
    }
  }

  /// Records a point for each element of `steps`, as a loop over `record` would: the rules are
  /// asked for each, and each counts as a call. All get one wall time. If `values` has a row of
  /// several for each step, each row is recorded as by the next method. Values whose element of
  /// `mask` is zero are left out. Returns whether it recorded any.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool record_many(V&& values, const ArrayView& steps, const OptionalArray& mask = {},
                   std::optional<double> wall_time = {}) const {
    detail::Rows rows(target_.writer.get(), target_.series, target_.rule.get(), steps, mask,
                      wall_time);
    return rows.admitted() && rows.record(detail::evaluate(std::forward<V>(values)));
  }

  /// Records many values of one step. Together with all others that the tag gets at that step, they
  /// show as their mean, with `<tag>/min`, `/max` and `/count`, and each is kept for
  /// `ReadOptions::raw`. A series with a window, a spread or a reduction other than the mean takes
  /// them as it would from `record`.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool record_many(V&& values, const Step& step = {}, const OptionalArray& mask = {}) const {
    const detail::Call call = target_.admit(step);
    return call && detail::record_pool(call, detail::evaluate(std::forward<V>(values)), mask);
  }

 private:
  friend struct detail::SeriesAccess;
  friend class RateMeter;
  friend class VectorEpisodes;
  friend class Writer;

  detail::ScalarTarget target_;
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
