#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

struct KindFacts {
  std::string_view name;
  /// Whether its summaries have an order to keep.
  bool makes_curve = false;
  /// Whether its calls describe the run, and take no step.
  bool stepless = false;
};

inline KindFacts facts_of(Kind kind) noexcept {
  // In the order of `Kind`.
  static constexpr std::array<KindFacts, static_cast<std::size_t>(Kind::log) + 1> facts{{
      {.name = "scalar", .makes_curve = true},
      {.name = "histogram", .makes_curve = true},
      {.name = "text", .makes_curve = true},
      {.name = "image", .makes_curve = true},
      {.name = "audio", .makes_curve = true},
      {.name = "tensor", .makes_curve = true},
      {.name = "pr_curve", .makes_curve = true},
      {.name = "mesh", .makes_curve = true},
      {.name = "embedding"},
      {.name = "graph", .stepless = true},
      {.name = "hparams", .stepless = true},
      {.name = "layout", .stepless = true},
      {.name = "artifact", .stepless = true},
      {.name = "log"},
  }};
  static_assert(!facts.back().name.empty());
  return facts[static_cast<std::size_t>(kind)];
}

inline std::string_view kind_name(Kind kind) noexcept { return facts_of(kind).name; }

}  // namespace ringscribe::detail
