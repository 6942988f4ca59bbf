#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "curve/values.hpp"

namespace ringscribe::detail {

/// How many values one worker's summaries of one tag have left out or replaced, by step. The tag
/// shows the sum of each worker's last count, so a step that is recorded anew loses its old one.
class NonFiniteCount {
 public:
  /// Takes a summary, with its own count as the number. Returns the worker's count of that step if
  /// it has changed. A worker that is `unordered` does not record its steps anew by going back.
  std::optional<Value> add(const Value& summary, bool unordered) {
    const std::int64_t step = summary.position;
    if (step < std::exchange(last_step_, step) && !unordered && !recent_.empty()) {
      stale_through_ = std::max(stale_through_, {recent_.rbegin()->first});
      recent_.clear();
    }
    if (summary.number == 0 && (step > stale_through_ || recent_.contains(step))) {
      return std::nullopt;
    }
    if (recent_.size() == most_recent && !recent_.contains(step)) {
      recent_.erase(recent_.begin());
    }
    Value& count = recent_.try_emplace(step, Value{step, summary.time, 0, 1}).first->second;
    count.number += summary.number;
    count.time = std::max(count.time, summary.time);  // The fold finds the last by its time.
    return count;
  }

 private:
  /// How many steps with a count the threads of one worker may be apart.
  static constexpr std::size_t most_recent = 256;

  std::int64_t last_step_ = lowest_step;
  /// The highest step that had a count when the worker went back.
  std::optional<std::int64_t> stale_through_;
  std::map<std::int64_t, Value> recent_;
};

}  // namespace ringscribe::detail
