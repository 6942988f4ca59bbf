#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <variant>

#include "executor/delivery.hpp"

namespace ringscribe::detail {

/// A writer's deliveries, and what must come after them. They wait here from the first call on
/// whose late array has yet to arrive, so that the delay changes no order.
class CallLine {
 public:
  /// Takes what it can of a delivery's slots, and returns whether that was all.
  using Consume = std::function<bool(Delivery&)>;
  using EndPass = std::function<void(const Delivery::PassEnd&)>;

  CallLine(Consume consume, EndPass end_pass)
      : consume_(std::move(consume)), end_pass_(std::move(end_pass)) {}

  [[nodiscard]] bool empty() const noexcept { return line_.empty(); }

  void add(std::unique_ptr<Delivery> delivery) {
    line_.emplace_back(std::move(delivery));
    if (line_.size() == 1) {
      advance();
    }
  }

  /// Calls `then` once all calls so far have gone on: at once, if there are none.
  void after_all(std::function<void()> then) {
    line_.empty() ? then() : void(line_.emplace_back(std::move(then)));
  }

  /// Lets go on what can.
  void advance() {
    while (!line_.empty()) {
      if (const auto* const calls = std::get_if<0>(&line_.front());
          calls != nullptr && !consume_(**calls)) {
        return;
      }
      // Off the line first, since what follows may add to it, or advance it.
      const auto entry = std::move(line_.front());
      line_.pop_front();
      if (const auto* const then = std::get_if<1>(&entry)) {
        (*then)();
      } else if (const auto& end = std::get<0>(entry)->pass_end) {
        end_pass_(*end);
      }
    }
  }

 private:
  Consume consume_;
  EndPass end_pass_;
  std::deque<std::variant<std::unique_ptr<Delivery>, std::function<void()>>> line_;
};

}  // namespace ringscribe::detail
