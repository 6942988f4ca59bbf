#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "order/point.hpp"

namespace ringscribe::detail {

/// The extremes of a step's values. A NaN wins both, so that a diverged worker shows.
class Spread final : public Attachment {
 public:
  /// Of no value at all.
  Spread() = default;
  Spread(double least, double greatest, std::int64_t worker)
      : min(least), max(greatest), argmax(static_cast<double>(worker)) {}

  [[nodiscard]] std::size_t bytes() const noexcept override { return sizeof(Spread) + 16; }

  void pool_with(const Attachment& attachment) override {
    const auto& other = dynamic_cast<const Spread&>(attachment);
    if (std::isnan(other.argmax)) {
      return;
    }
    if (std::isnan(argmax) || std::isnan(other.min) || other.min < min) {
      min = other.min;
    }
    // Of two that tie the lower number wins, so the order of arrival does not matter.
    const bool ties = other.max == max || (std::isnan(other.max) && std::isnan(max));
    if (std::isnan(argmax) ||
        (ties ? other.argmax < argmax : std::isnan(other.max) || other.max > max)) {
      max = other.max;
      argmax = other.argmax;
    }
  }

  double min = std::numeric_limits<double>::quiet_NaN();
  double max = std::numeric_limits<double>::quiet_NaN();
  double argmax = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace ringscribe::detail
