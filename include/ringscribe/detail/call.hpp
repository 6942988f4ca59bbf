#pragma once

// Every recording call has two halves. `admit` asks the rules and reads the step and the clock; a
// `record_*` function then queues the data. A lazy value is evaluated between them.

#include <concepts>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/slot.hpp"
#include "ringscribe/stats.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {
class Rule;
}

namespace ringscribe::detail {

struct Lane;
struct Series;
class SeriesHead;
struct WriterHead;

// Calls that have no tag of their own are admitted under these. No file and no listing has them.
inline constexpr std::string_view raw_summary_tag = "__raw_pb__";
inline constexpr std::string_view raw_event_tag = "__raw_event__";
/// A number follows it.
inline constexpr std::string_view row_tag = "__row__/";

/// A call that the rules agreed to, or none.
struct Call {
  /// The run's own state, also for a worker's call.
  WriterHead* writer = nullptr;
  Lane* lane = nullptr;
  Series* series = nullptr;
  /// Complete but for its value.
  Slot slot{};

  explicit operator bool() const noexcept { return writer != nullptr; }
};

template <class V>
concept Lazy = !ForeignArray<V> && std::invocable<V&>;

/// A value whose conversion runs none of the user's code. That might record, and take the room that
/// a fast path has found in the ring.
template <class V>
concept PlainNumber = std::is_arithmetic_v<std::remove_cvref_t<V>>;

/// A `T`, or a callable that returns one.
template <class V, class T>
concept Provides = (!Lazy<V> && Gives<V, T>) || (Lazy<V> && Gives<std::invoke_result_t<V&>, T>);

/// A range that can be walked without computing or consuming its elements.
template <class V>
concept StoredRange =
    std::ranges::forward_range<V> && std::is_lvalue_reference_v<std::ranges::range_reference_t<V>>;

template <class V>
decltype(auto) evaluate(V&& value) {
  if constexpr (Lazy<V>) {
    return value();
  } else {
    return std::forward<V>(value);
  }
}

// `writer` is null for a disabled writer.
RINGSCRIBE_API Call admit(WriterHead* writer, std::string_view tag, Kind kind, const Step& step);
/// For a tag that name scopes must leave alone.
RINGSCRIBE_API Call admit_unscoped(WriterHead* writer, std::string_view tag, Kind kind,
                                   const Step& step);
/// For `Writer::write`, whose tag takes a worker's prefix but no name scope.
RINGSCRIBE_API Call admit_tensor(WriterHead* writer, std::string_view tag, Kind kind,
                                 const Step& step);
RINGSCRIBE_API Call admit(WriterHead* writer, SeriesHead* series, const Rule* rule,
                          const Step& step);
/// For a scalar.
RINGSCRIBE_API Call admit_at(WriterHead* writer, std::string_view tag, std::int64_t step);
RINGSCRIBE_API Call admit_at(WriterHead* writer, SeriesHead* series, const Rule* rule,
                             std::int64_t step);

/// Both halves of a scalar call by tag.
RINGSCRIBE_API bool record_at(WriterHead* writer, std::string_view tag, double value,
                              std::int64_t step);
RINGSCRIBE_API bool record_scalar(const Call& call, double value);
RINGSCRIBE_API bool record_weighted(const Call& call, double value, double weight);

/// One `scalars` call. Its slots gather in a buffer of the thread, which nested calls share.
class RINGSCRIBE_API ScalarGroup {
 public:
  ScalarGroup(WriterHead* writer, const Step& step);
  explicit ScalarGroup(const Call& admitted);
  ~ScalarGroup();
  ScalarGroup(const ScalarGroup&) = delete;
  ScalarGroup& operator=(const ScalarGroup&) = delete;

  [[nodiscard]] bool admitted() const noexcept { return admitted_; }
  // These two are for a call that was admitted.
  void add(std::string_view tag, double value);
  void add_unscoped(std::string_view tag, double value);
  bool record();

 private:
  const WriterHead* caller_ = nullptr;
  Call call_;
  bool admitted_ = false;
  /// Whether a value is its series' first in a while that is not finite.
  bool alarming_ = false;
  std::size_t first_ = 0;
};

}  // namespace ringscribe::detail
