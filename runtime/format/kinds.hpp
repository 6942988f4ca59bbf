#pragma once

// All that the runtime knows about a kind of summary, apart from how its call is checked and
// encoded, which is in `summaries/`. A new kind needs a row in the table of kinds.cpp.

#include <cstdint>
#include <string_view>

#include "ringscribe/stats.hpp"

namespace ringscribe::wire {
class Value;
}

namespace ringscribe::detail {

/// What the elements of a tensor must be for a kind's dashboard to read it.
enum class Elements : std::uint8_t {
  /// `Writer::write` takes a tensor for this plugin as it is, under `Kind::tensor`.
  unchecked,
  numbers,
  strings,
};

struct KindFacts {
  std::string_view name;
  /// The dashboard that shows it, as a value's metadata names it. Empty if there is none.
  std::string_view plugin = {};
  Elements elements = Elements::unchecked;
  /// Whether its summaries have an order to keep.
  bool makes_curve = false;
  /// Whether its calls describe the run, and take no step.
  bool stepless = false;
  /// Whether a summary is small enough for a preview to keep dozens.
  bool small = false;
  /// Whether a disk budget sheds it before anything else.
  bool bulky = false;
  /// Puts a suffix after the tag of a value that also has its tag elsewhere. Null for the others.
  void (*add_suffix)(wire::Value& value, std::string_view suffix) = nullptr;
};

const KindFacts& facts_of(Kind kind) noexcept;

inline std::string_view kind_name(Kind kind) noexcept { return facts_of(kind).name; }
inline std::string_view plugin_of(Kind kind) noexcept { return facts_of(kind).plugin; }

/// The kind that a plugin shows, or `Kind::tensor` for an unknown one.
Kind kind_of_plugin(std::string_view plugin) noexcept;

/// Moves a value of any kind to the tag that ends in `suffix`.
void add_suffix(wire::Value& value, std::string_view suffix);

}  // namespace ringscribe::detail
