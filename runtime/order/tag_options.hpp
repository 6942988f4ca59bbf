#pragma once

#include <cstddef>
#include <vector>

#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// The options that belong to a tag, and not to one handle.
struct TagOptions {
  Reduce reduce = Reduce::none;
  std::size_t contributors = 0;
  bool per_thread = false;
  Window window = {};
  /// Those of a reduced histogram. Empty for the exponential ones.
  std::vector<double> edges = {};

  [[nodiscard]] bool by_time() const noexcept { return window.time.count() > 0; }
  [[nodiscard]] bool windowed() const noexcept { return window.steps != 0 || by_time(); }
  [[nodiscard]] bool plain() const noexcept {
    return reduce == Reduce::none && !per_thread && !windowed();
  }

  bool operator==(const TagOptions&) const = default;
};

}  // namespace ringscribe::detail
