#pragma once

#include <cstddef>
#include <initializer_list>
#include <ranges>
#include <utility>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/scalar_calls.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {
namespace detail {

struct SeriesAccess;

/// Both halves of a row's call, for elements that lie one after another.
RINGSCRIBE_API bool record_row(const ScalarTarget& target, const void* values, DType dtype,
                               std::size_t count, const Step& step);
/// The second half, for any array.
RINGSCRIBE_API bool record_row(const Call& call, const ArrayView& values,
                               const OptionalArray& mask);

}  // namespace detail

/// A fixed list of scalar tags, whose values are given as one array. A call asks the rules once,
/// reads the clock once, copies the array once, and makes one event. Made by `Writer::row`. Like a
/// series, it is a copyable, thread-safe handle that keeps its writer alive.
class Row {
 public:
  /// Records nothing.
  Row() = default;
  // No move operations: a handle that has a writer's key always has the writer.
  Row(const Row&) = default;
  Row& operator=(const Row&) = default;
  ~Row() = default;

  /// Records an array of any dtype, or what a callable returns. Throws `std::invalid_argument`
  /// unless it has a value for each tag, in row-major order.
  template <detail::Provides<ArrayView> V>
  bool record(V&& values, const Step& step = {}) const {
    if constexpr (detail::ElementRange<std::remove_cvref_t<V>>) {
      return detail::record_row(target_, std::ranges::data(values),
                                detail::dtype_of<std::ranges::range_value_t<V>>(),
                                std::ranges::size(values), step);
    } else {
      return record(std::forward<V>(values), step, std::nullopt);
    }
  }

  /// The same for a list, as in `row.record({position, velocity}, step)`.
  bool record(std::initializer_list<double> values, const Step& step = {}) const {
    return record<std::initializer_list<double>&>(values, step);
  }

  /// The same, leaving out the tags whose element of `mask` is zero.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool record(V&& values, const Step& step, const OptionalArray& mask) const {
    const detail::Call call = target_.admit(step);
    return call && detail::record_row(call, detail::evaluate(std::forward<V>(values)), mask);
  }

  /// The number of its tags.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  friend struct detail::SeriesAccess;
  friend class Writer;

  detail::ScalarTarget target_;
  std::size_t size_ = 0;
};

}  // namespace ringscribe
