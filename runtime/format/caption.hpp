#pragma once

#include <string>

namespace ringscribe::detail {

/// What TensorBoard shows beside a scalar's chart. Both are valid UTF-8.
struct Caption {
  std::string display_name = {};
  std::string description = {};

  bool operator==(const Caption&) const = default;
  [[nodiscard]] bool empty() const noexcept { return display_name.empty() && description.empty(); }
};

}  // namespace ringscribe::detail
