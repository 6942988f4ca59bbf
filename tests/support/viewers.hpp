#pragma once

// Models of what TensorBoard's two loaders show of a run's scalars.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "support/event_files.hpp"

namespace ringscribe::test {

using Points = std::vector<std::pair<std::int64_t, float>>;

/// The default loader ignores restarts, and lets a point erase those at its step and later ones.
/// The Python loader keeps every point but those that a restart discards.
inline Points shown_by(bool default_loader, const std::filesystem::path& run,
                       std::string_view tag) {
  Points points;
  for (const wire::Event& event : read_events(run)) {
    const auto erase = [&] {
      std::erase_if(points, [&](auto point) { return point.first >= event.step(); });
    };
    if (event.has_session() && !default_loader) {
      erase();
    }
    for (const wire::Value& value : event.summary().values()) {
      if (value.tag() == tag) {
        if (default_loader) {
          erase();
        }
        if (!value.has_obsolete_histogram()) {  // That is an erasure, with no point of its own.
          points.emplace_back(event.step(), value.simple_value());
        }
      }
    }
  }
  return points;
}

inline Points in_default_loader(const std::filesystem::path& run, std::string_view tag) {
  return shown_by(true, run, tag);
}

inline Points in_python_loader(const std::filesystem::path& run, std::string_view tag) {
  return shown_by(false, run, tag);
}

/// `value(step)` at each step from `first` up to `end`.
template <class Value>
Points curve_of(int first, int end, Value value) {
  Points points;
  for (int step = first; step < end; ++step) {
    points.emplace_back(step, static_cast<float>(value(step)));
  }
  return points;
}

}  // namespace ringscribe::test
