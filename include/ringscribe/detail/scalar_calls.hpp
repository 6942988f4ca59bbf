#pragma once

// The two ways to record a scalar, which are inlined into the caller. Each tries the fast path of
// hot_path.hpp first, and leaves all else to `admit`.

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe::detail {

/// What a series handle refers to.
struct SeriesTarget {
  /// The handle that made it, which may be a worker.
  std::shared_ptr<WriterHead> writer;
  SeriesHead* series = nullptr;
  std::shared_ptr<const Rule> rule;

  [[nodiscard]] Call admit(const Step& step) const {
    return detail::admit(writer.get(), series, rule.get(), step);
  }
};

/// The same, with copies of what the fast path needs.
struct ScalarTarget : SeriesTarget {
  /// The run's own state, and its key.
  WriterHead* run = nullptr;
  std::uint64_t key = no_key;
  SlotHeader header{};
  /// That of the writer's rule and the handle's together.
  InlineRule inline_rule;
};

struct StepAccess {
  /// Whether `number` says all about the step, as the fast paths need.
  static bool plain(const Step& step) noexcept { return step.has_number_ && !step.has_wall_time_; }
  static std::int64_t number(const Step& step) noexcept { return step.number_; }
};

template <class V>
[[gnu::always_inline]] inline bool finish_scalar(const Call& call, V&& value) {
  return call && record_scalar(call, static_cast<double>(evaluate(std::forward<V>(value))));
}

template <class V>
[[gnu::always_inline]] inline bool scalar_of_series(const ScalarTarget& target, V&& value,
                                                    const Step& step) {
  const bool plain = StepAccess::plain(step);
  const std::int64_t number = StepAccess::number(step);
  if (plain) {
    const auto [lane, kept_off] =
        find_fast_path(target.run, target.key, target.inline_rule, number);
    if (kept_off) {
      if (lane->skip(target.header.series())) [[likely]] {
        return false;
      }
    } else if constexpr (PlainNumber<V>) {
      if (lane != nullptr) [[likely]] {
        target.series->note_user(lane->ring->serial);
        return lane->push_scalar(*target.run, *target.series, target.header,
                                 static_cast<double>(value), number);
      }
    }
  }
  // A plain step is passed as its number, and any other as a copy, so that the caller need not
  // build it in memory.
  return finish_scalar(plain
                           ? admit_at(target.writer.get(), target.series, target.rule.get(), number)
                           : target.admit(Step(step)),
                       std::forward<V>(value));
}

/// `head` is null for a disabled writer.
template <class V>
[[gnu::always_inline]] inline bool scalar_by_tag(WriterHead* head, std::string_view tag, V&& value,
                                                 const Step& step) {
  const bool plain = StepAccess::plain(step);
  const std::int64_t number = StepAccess::number(step);
  if (plain && head != nullptr) {
    const auto [lane, kept_off] = find_fast_path(head, head->key, head->inline_rule, number);
    if (kept_off) [[unlikely]] {
      if (skip_scalar(*head, *lane, tag)) {
        return false;
      }
    } else if constexpr (PlainNumber<V>) {
      if (lane != nullptr) [[likely]] {
        SeriesHead& series = find_scalar(*head, *lane, tag);
        return lane->push_scalar(*head, series, series.header, static_cast<double>(value), number);
      }
      return record_at(head, tag, static_cast<double>(value), number);
    }
  }
  return finish_scalar(
      plain ? admit_at(head, tag, number) : admit(head, tag, Kind::scalar, Step(step)),
      std::forward<V>(value));
}

}  // namespace ringscribe::detail
