// What needs a process of its own: memory, idling, the shared library and the program.

#include <ringscribe/ringscribe.hpp>
#include <sstream>
#include <string>

#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

Finished probe(const char* what, std::int64_t number = 0) {
  const Scratch scratch;
  return run_process({PROBE, what, scratch.path(), std::to_string(number)});
}

const BurstMeasurement shared_library("burst/shared_library", [] {
  Figures figures{{"series ns", 0}, {"coarse ns", 0}, {"by tag ns", 0}};
  std::istringstream(probe("calls").output) >> figures[0].second >> figures[1].second >>
      figures[2].second;
  return figures;
});

const Measurement idle(
    "idle", [] { return Figures{{"% of a core", std::stod(probe("idle").output)}}; }, 3);

const Measurement monitored(
    "idle_monitored", [] { return Figures{{"% of a core", std::stod(probe("idle", 1).output)}}; },
    3);

const Measurement slow_loop(
    "slow_loop", [] { return Figures{{"% of a core", std::stod(probe("slow_loop").output)}}; }, 3);

const Measurement memory(
    "memory",
    [] {
      const RuntimeOptions defaults;
      return Figures{
          {"10 M events MiB", probe("events", 10'000'000).peak_megabytes},
          {"100 M events MiB", probe("events", 100'000'000).peak_megabytes},
          {"allowed MiB",
           (static_cast<double>((4 * defaults.ring_bytes) + defaults.payload_bytes) / 0x1p20) +
               16}};
    },
    1);

void write_events(const std::filesystem::path& run, std::int64_t count) {
  const Writer writer(run, {.rotate_bytes = 0});
  const auto tags = numbered_tags();
  for (std::int64_t i = 0; i < count; ++i) {
    writer.scalar(tags[static_cast<std::size_t>(i) % 20], 1 / static_cast<double>(i + 1), i / 20);
  }
}

/// The median of five runs of a command, which must say that it has read so many records.
Finished median_run(const std::string& command, const Scratch& input, std::int64_t records) {
  std::vector<Finished> runs(5);
  std::ranges::generate(runs, [&] { return run_process({PROGRAM, command, input.path()}); });
  std::ranges::sort(runs, {}, &Finished::seconds);
  expect_count(runs[2].output.find(std::to_string(records) + ' ') != std::string::npos ? 1 : 0, 1);
  return runs[2];
}

/// Prints the seconds that loading takes, with no start-up.
constexpr const char* accumulate = R"(
import sys, time
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], {"scalars": 0})
start = time.perf_counter()
events.Reload()
print(time.perf_counter() - start)
assert sum(len(events.Scalars(tag)) for tag in events.Tags()["scalars"]) == 1_000_000
)";

/// The program's times include its start-up.
const Measurement reading(
    "reading",
    [] {
      const Scratch small;
      const Scratch large;
      write_events(small.path(), 1'000'000);
      write_events(large.path(), 10'000'000);
      Figures figures;
      for (const std::string command : {"verify", "inspect"}) {
        const Finished median = median_run(command, small, 1'000'001);
        figures.emplace_back(command + " M/s", 1 / median.seconds);
        figures.emplace_back(command + " 1 M events MiB", median.peak_megabytes);
        figures.emplace_back(command + " 10 M events MiB",
                             run_process({PROGRAM, command, large.path()}).peak_megabytes);
      }
      figures.emplace_back("verify 10 M events M/s",
                           10 / median_run("verify", large, 10'000'001).seconds);
      const Scratch tree;
      for (int run = 0; run < 8; ++run) {
        write_events(tree.path() / std::to_string(run), 1'250'000);
      }
      const Finished median = median_run("verify", tree, 10'000'008);
      figures.emplace_back("verify tree M/s", 10 / median.seconds);
      figures.emplace_back("verify tree cores", median.processor_seconds / median.seconds);
      figures.emplace_back("verify tree MiB", median.peak_megabytes);
      if (std::filesystem::exists(PYTHON)) {
        figures.emplace_back(
            "EventAccumulator M/s",
            1 / std::stod(run_process({PYTHON, "-c", accumulate, small.path()}).output));
      }
      return figures;
    },
    1);

/// The cost of each new tag, in a writer that gets few of them and in one that gets the most it
/// takes.
const Measurement new_tags(
    "new_tags",
    [] {
      Figures figures;
      for (const std::int64_t count : {100'000, 1'000'000}) {
        const Finished finished = probe("tags", count);
        const std::string among = " among " + std::to_string(count);
        figures.emplace_back("each" + among + " us",
                             finished.seconds * 1e6 / static_cast<double>(count));
        figures.emplace_back("each" + among + " bytes",
                             finished.peak_megabytes * 0x1p20 / static_cast<double>(count));
      }
      return figures;
    },
    1);

}  // namespace

}  // namespace ringscribe::bench
