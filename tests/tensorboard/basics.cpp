#include <cmath>
#include <iostream>
#include <string>
#include <thread>

#include "scenarios.hpp"

namespace scenarios {
namespace {

/// Four threads' curves, a histogram and a note, for steps `first` up to `end`.
void record_steps(const rs::Writer& writer, int first, int end) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([=, &writer] {
      const rs::ScalarSeries curve = writer.scalar_series("thread/" + std::to_string(thread));
      for (int step = first; step < end; ++step) {
        curve.record((step * 0.5) + thread, step);
      }
    });
  }
  writer.histogram("weights", wave(1000, first + 1), first);
  writer.text("note", "**step** " + std::to_string(first), first);
}

}  // namespace

bool basics(const path& directory) {
  const rs::Writer writer(directory,
                          {.rotate_bytes = 20'000, .compression = rs::Compression::gzip});
  for (int first = 0; first < 500; first += 100) {
    record_steps(writer, first, first + 100);
  }
  writer.scalars({{"损失/é", 0}, {"nan", NAN}}, rs::Step(-3).at(1234.5));
  writer.text("broken", "caf\xe9", 0);
  const auto values = wave(1000);
  writer.histogram("equal", std::vector<float>(values.begin(), values.end()), 0, {.buckets = 30});
  writer.histogram("empty", std::vector<float>(), 0);
  writer.histogram("constant", std::vector<float>(5, 2), 0, {.buckets = 30});
  writer.histogram("outlier", std::vector<double>{1, 2, NAN, HUGE_VAL, 1e300}, 0);
  return writer.close().ok();
}

/// Records 100 more steps for each line of input. Only the timer flushes them.
bool tail(const path& directory) {
  const rs::Writer writer(directory, {.flush_interval = std::chrono::milliseconds(50),
                                      .rotate_bytes = 8'000,
                                      .compression = rs::Compression::gzip});
  int first = 0;
  for (std::string line; std::getline(std::cin, line); first += 100) {
    record_steps(writer, first, first + 100);
  }
  return writer.close().ok();
}

}  // namespace scenarios
