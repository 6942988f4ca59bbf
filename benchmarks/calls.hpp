#pragma once

// How calls are timed, for every logger alike.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace ringscribe::bench {

/// Calls in a burst. They fit every logger's queue.
inline constexpr std::int64_t burst = 4000;
/// A shared machine changes speed from moment to moment, so repetitions are short and many.
inline constexpr int bursts = 20;
inline constexpr int burst_repetitions = 101;

template <class Body>
double seconds_of(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median_of(std::vector<double> figures) {
  std::ranges::sort(figures);
  return figures[figures.size() / 2];
}

/// A function of its own, so that every logger's loop is compiled alike.
template <class Call>
[[gnu::noinline]] void make_burst(const Call& call, std::int64_t first, std::int64_t calls) {
  for (std::int64_t step = first; step < first + calls; ++step) {
    call(step);
  }
}

/// The median over bursts of a burst's mean, in ns. The logger's own thread drains as it sees fit,
/// and `drain` waits for it between bursts, off the clock.
template <class Call, class Drain>
double burst_mean(const Call& call, Drain drain, std::int64_t calls = burst) {
  std::vector<double> means;
  for (std::int64_t first = 0; first < bursts * calls; first += calls) {
    means.push_back(seconds_of([&] { make_burst(call, first, calls); }) * 1e9 /
                    static_cast<double>(calls));
    drain();
  }
  return median_of(means);
}

struct Tail {
  double median = 0;
  double p999 = 0;
  double p9999 = 0;
};

/// Times single calls at one a microsecond, in ns. Each time includes one reading of the clock.
template <class Call>
Tail single_calls(const Call& call, std::size_t count) {
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::duration> times(count, std::chrono::seconds(1));
  auto due = Clock::now();
  for (std::size_t step = 0; step < count; ++step) {
    auto start = Clock::now();
    // After a pause it goes on at the same pace, and does not catch up.
    for (due = std::max(due + std::chrono::microseconds(1), start); start < due;) {
      start = Clock::now();
    }
    call(static_cast<std::int64_t>(step));
    times[step] = Clock::now() - start;
  }
  std::ranges::sort(times);
  const auto at = [&](std::size_t index) {
    return std::chrono::duration<double, std::nano>(times[index]).count();
  };
  return {at(count / 2), at(count - (count / 1000)), at(count - (count / 10'000))};
}

/// Rows of 30 floats in a burst. As lines too, they fit every logger's queue.
inline constexpr std::int64_t row_burst = 1000;

inline std::vector<std::string> numbered_tags(std::size_t count = 100) {
  std::vector<std::string> tags(count);
  for (std::size_t i = 0; i < tags.size(); ++i) {
    tags[i] = "train/metric_" + std::to_string(i);
  }
  return tags;
}

}  // namespace ringscribe::bench
