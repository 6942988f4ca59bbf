#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "curve/thinner.hpp"
#include "format/event_parser.hpp"
#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

/// One of an event's values, with what a preview says that it stands for.
inline Thinner::Sample sample_of(const EventParser& parsed, std::size_t index,
                                 std::uint64_t position) noexcept {
  auto sample =
      Thinner::Sample::of(position, parsed.event.step, parsed.values[index].number.value_or(0));
  if (const std::string_view extremes = parsed.workers.extremes;
      extremes.size() == parsed.values.size() * 2 * sizeof(float)) {
    const auto low = load<float>(&extremes[index * 2 * sizeof(float)]);
    const auto high = load<float>(&extremes[((index * 2) + 1) * sizeof(float)]);
    if (std::isfinite(high - low) && low <= sample.low && sample.high <= high) {
      sample.low = low;
      sample.high = high;
    }
  }
  return sample;
}

}  // namespace ringscribe::detail
