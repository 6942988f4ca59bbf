#pragma once

// The two ways to record a scalar. Each tries the fast path of hot_path.hpp first, and leaves all
// else to `admit`.
//
// A call site has only the test that keeps a call off. One function for the whole program then
// finds the thread's lane, and jumps to the library's push. It is compiled with the caller's code,
// so that it reaches the thread's state directly even if the library is a shared one.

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
bool finish_scalar(const Call& call, V&& value) {
  return call && record_scalar(call, detail::to_number(detail::evaluate(std::forward<V>(value))));
}

/// Both halves of a call with a plain number and step.
RINGSCRIBE_API bool record_at(const ScalarTarget& target, double value, std::int64_t step);
RINGSCRIBE_API bool record_weighted(const ScalarTarget& target, double value, double weight,
                                    const Step& step);
/// The same by tag, where there is a rule.
RINGSCRIBE_API bool record_under_rules(WriterHead& writer, std::string_view tag, double value,
                                       std::int64_t step);
/// Counts a call that the inline rules keep off. False if they do not, or that is left to `admit`.
RINGSCRIBE_API bool skip_scalar(WriterHead* writer, std::string_view tag, std::int64_t step);

// These two push the usual call, and pass any other to `record_at`. The rules have allowed it.
RINGSCRIBE_API bool push_in_lane(const ScalarTarget& target, double value, std::int64_t step,
                                 Lane& lane);
RINGSCRIBE_API bool push_in_lane(WriterHead* writer, std::string_view tag, double value,
                                 std::int64_t step, Lane& lane);

/// For a call that the rules are known to allow.
[[gnu::noinline, gnu::flatten]] inline bool push_to_series(const ScalarTarget& target, double value,
                                                           std::int64_t step) {
  if (has_lane(target.key)) [[likely]] {
    return push_in_lane(target, value, step, lane_of(target.key));
  }
  return record_at(target, value, step);
}

/// `head` is null for a disabled writer.
[[gnu::noinline, gnu::flatten]] inline bool push_by_tag(WriterHead* head, std::string_view tag,
                                                        double value, std::int64_t step) {
  if (head != nullptr && rule_flags(head->inline_rule.flags) != 0) [[unlikely]] {
    return record_under_rules(*head, tag, value, step);
  }
  if (head != nullptr && has_lane(head->key) && !thread_cache.has_name_prefix) [[likely]] {
    return push_in_lane(head, tag, value, step, lane_of(head->key));
  }
  return record_at(head, tag, value, step);
}

template <class V>
inline bool scalar_of_series(const ScalarTarget& target, V&& value, const Step& step) {
  // A plain step is passed as its number, and any other as a copy, so that the caller need not
  // build it in memory.
  if (!StepAccess::plain(step)) {
    return finish_scalar(target.admit(Step(step)), std::forward<V>(value));
  }
  const std::int64_t number = StepAccess::number(step);
  const unsigned flags = rule_flags(target.inline_rule.flags);
  bool allowed = true;
  if (flags != 0)
      [[likely]] {  // A jump shows in a call that is kept off, and not in one that records.
    const bool known = flags < InlineRule::must_ask;
    if (flags == InlineRule::off || (known && is_kept_off(flags, target.inline_rule, number)))
        [[likely]] {
      if (has_lane(target.key)) [[likely]] {
        if (lane_of(target.key).skip(target.header.series())) [[likely]] {
          return false;
        }
      }
      allowed = false;
    } else {
      allowed = known;
    }
  }
  if constexpr (PlainNumber<V>) {
    return allowed ? push_to_series(target, static_cast<double>(value), number)
                   : record_at(target, static_cast<double>(value), number);
  } else {
    return finish_scalar(admit_at(target.writer.get(), target.series, target.rule.get(), number),
                         std::forward<V>(value));
  }
}

template <class V>
inline bool scalar_by_tag(WriterHead* head, std::string_view tag, V&& value, const Step& step) {
  if (!StepAccess::plain(step)) {
    return finish_scalar(admit(head, tag, Kind::scalar, Step(step)), std::forward<V>(value));
  }
  const std::int64_t number = StepAccess::number(step);
  if constexpr (PlainNumber<V>) {
    return push_by_tag(head, tag, static_cast<double>(value), number);
  } else {
    return !skip_scalar(head, tag, number) &&
           finish_scalar(admit_at(head, tag, number), std::forward<V>(value));
  }
}

}  // namespace ringscribe::detail
