#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "curve/event_sink.hpp"
#include "event.pb.h"

namespace ringscribe::detail {

/// Puts the media of a tag that several workers share in the order of their steps, after a short
/// wait. They cannot be folded, so one that would erase another is set aside.
class MediaOrder {
 public:
  struct Item {
    wire::Event event;
    Origin origin;
    std::uint64_t calls;
    /// In steady seconds.
    double came = 0;
  };
  /// `in_order` is false if the tag has had the item's step or a later one.
  using Release = std::function<void(Item& item, bool in_order)>;

  /// `written` is the step of the tag's last event.
  explicit MediaOrder(std::optional<std::int64_t> written) : written_(written) {}

  void add(Item item) {
    bytes_ += bytes_of(item);
    const std::int64_t step = item.event.step();
    held_.emplace(step, std::move(item));
  }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  /// Releases those that came by `time`, and all before them. Then it releases the lowest until it
  /// has no more than `most_bytes`.
  void release(double time, std::size_t most_bytes, const Release& take) {
    std::optional<std::int64_t> through;
    for (const auto& [step, item] : held_) {
      through = item.came <= time ? step : through;
    }
    while (!held_.empty() && (held_.begin()->first <= through || bytes_ > most_bytes)) {
      auto node = held_.extract(held_.begin());
      bytes_ -= bytes_of(node.mapped());
      const bool in_order = written_ < node.key();
      written_ = in_order ? node.key() : written_;
      take(node.mapped(), in_order);
    }
  }
  /// Lets steps start again anywhere.
  void restart() noexcept { written_.reset(); }

 private:
  static std::size_t bytes_of(const Item& item) { return 512 + item.event.ByteSizeLong(); }

  std::multimap<std::int64_t, Item> held_;
  std::size_t bytes_ = 0;
  std::optional<std::int64_t> written_;
};

}  // namespace ringscribe::detail
