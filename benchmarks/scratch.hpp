#pragma once

#include <benchmark/benchmark.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "../tests/support/temporary_directory.hpp"
#include "calls.hpp"

namespace ringscribe::bench {

/// A temporary directory that can count what was logged to it.
class Scratch : public test::TemporaryDirectory {
 public:
  /// The events with values in its files, whose checksums are checked.
  [[nodiscard]] std::int64_t count_events() const;
  [[nodiscard]] std::int64_t count_values() const;
  [[nodiscard]] std::int64_t count_lines() const;
  [[nodiscard]] std::uintmax_t count_bytes() const;
};

/// Throws, which ends the whole run, unless what was read back is what was logged.
void expect_count(std::int64_t found, std::int64_t expected);

/// What one repetition measured. Each name ends with its unit.
using Figures = std::vector<std::pair<std::string, double>>;

/// Makes a measurement known. The table at the end has the median of each of its figures, as
/// `<name>: <figure>`. 0 repetitions is as many as the command line says.
struct Measurement {
  Measurement(const std::string& name, std::function<Figures()> measure,
              int repetitions = 0) noexcept;
};

struct BurstMeasurement : Measurement {
  BurstMeasurement(const std::string& name, std::function<Figures()> measure) noexcept
      : Measurement(name, std::move(measure), burst_repetitions) {}
};

/// Scalars a second, in millions, from opening a file to having closed it. The scalars are split
/// among the threads: `write(directory, produce)` must call `produce(prepare)`, where
/// `prepare(tag)` gives one thread's `call(value, step)`. `count` reads them back.
template <class Write>
Figures sustained(int threads, std::int64_t scalars, std::int64_t (Scratch::*count)() const,
                  Write write, std::int64_t scalars_per_event = 1) {
  const auto produce = [=](auto prepare) {
    std::vector<std::jthread> producers;
    producers.reserve(static_cast<std::size_t>(threads));
    for (int thread = 0; thread < threads; ++thread) {
      producers.emplace_back([=] {
        const auto call = prepare("train/loss_" + std::to_string(thread));
        for (std::int64_t step = 0, end = scalars / threads; step < end; ++step) {
          call(1 / static_cast<double>(step + 1), step);
        }
      });
    }
  };
  double seconds = 0;
  // The first write to fresh page cache is several times slower, so the second is the one that
  // counts.
  for (int round = 0; round < 2; ++round) {
    const Scratch scratch;
    seconds = seconds_of([&] { write(scratch.path(), produce); });
    expect_count((scratch.*count)(), scalars / scalars_per_event);
  }
  return {{"M/s", static_cast<double>(scalars) / seconds / 1e6}};
}

/// How long `write()` takes for that many bytes, in pieces of the library's size, from a buffer
/// that stays in the cache. As in `sustained`, the second round counts.
double seconds_to_write(std::uintmax_t bytes);

struct Finished {
  std::string output;
  double seconds = 0;
  double processor_seconds = 0;
  double peak_megabytes = 0;
};

/// Runs a program to its end, and throws if it fails.
Finished run_process(std::vector<std::string> command);

}  // namespace ringscribe::bench
