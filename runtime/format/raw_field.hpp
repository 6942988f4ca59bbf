#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// An event's `RawValues` of workers.proto, whose numbers are left serialized.
struct RawField {
  /// Returns what is wrong with the message, or nothing. The members refer to it.
  std::string_view parse(std::string_view message);
  /// Appends one scalar for each number.
  void append_to(std::vector<EventValue>& values) const;

  std::string_view bytes = {};
  std::string_view tag = {};
  std::uint64_t count = 0;
  /// Whether it begins a life of the tag.
  bool starts = false;
};

}  // namespace ringscribe::detail
