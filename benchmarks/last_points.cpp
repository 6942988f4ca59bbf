// How long a point is in danger from a kill: the time from its call until the file has it.

#include <algorithm>
#include <cmath>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>
#include <vector>

#include "os/clock.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

/// A loop of about 5,000 steps a second. At each step, it takes the age of the oldest call that is
/// not written, which is what a kill at that moment would lose.
Figures plain_tag_delay() {
  const Scratch scratch;
  const Writer writer(scratch.path());
  std::vector<double> called;
  std::vector<double> ages;
  for (std::size_t step = 0; step < 10'000; ++step) {
    called.push_back(detail::steady_seconds());
    writer.scalar("loss", 1, step);
    std::this_thread::sleep_for(std::chrono::microseconds(150));
    const double now = detail::steady_seconds();
    // The first calls after an idle time wait for the slower timer.
    if (const std::uint64_t written = writer.stats().written; written != 0) {
      ages.push_back(written <= step ? now - called[written] : 0);
    }
  }
  writer.close();
  expect_count(scratch.count_events(), 10'000);
  return {{"worst ms", std::ranges::max(ages) * 1e3}};
}

/// Each time, the runtime has been idle, and holds 1,000 points of a reduction.
Figures non_finite_delay() {
  constexpr int rounds = 20;
  const Scratch scratch;
  const Writer writer(scratch.path());
  const ScalarSeries held = writer.scalar_series("held", {.reduce = Reduce::mean});
  double worst = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int step = 0; step < 1000; ++step) {
      held.record(1, (round * 1000) + step);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(120));
    worst = std::max(worst, seconds_of([&] {
                       writer.scalar("loss/" + std::to_string(round), NAN, 0);
                       while (writer.stats().written != writer.stats().accepted) {
                         std::this_thread::sleep_for(std::chrono::microseconds(50));
                       }
                     }));
  }
  expect_count(scratch.count_events(), std::int64_t{rounds} * 1001);
  return {{"worst ms", worst * 1e3}};
}

const Measurement plain_delay("last_points/plain_tag", plain_tag_delay, 5);
const Measurement alarm_delay("last_points/non_finite", non_finite_delay, 5);

}  // namespace
}  // namespace ringscribe::bench
