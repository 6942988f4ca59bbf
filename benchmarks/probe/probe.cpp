// Usage: probe WHAT DIRECTORY NUMBER. It fails unless all that it logs can be read back.

#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>

#include "calls.hpp"

namespace ringscribe::bench {
namespace {

using std::filesystem::path;

std::uint64_t events_in(const path& file) {
  std::uint64_t events = 0;
  Reader reader(file);
  while (const Event* const event = reader.next()) {
    events += event->values.empty() ? 0U : 1U;
  }
  return events;
}

bool all_read_back(const Writer& writer) {
  return writer.close().ok() && writer.stats().dropped == 0 &&
         events_in(writer.directory()) == writer.stats().accepted;
}

bool calls(const path& directory) {
  const Writer precise(directory / "precise");
  const Writer coarse(directory / "coarse", {.clock = Clock::coarse});
  for (const Writer* const writer : {&precise, &coarse}) {
    const auto call = [series = writer->scalar_series("train/loss")](std::int64_t step) {
      series.record(static_cast<double>(step), step);
    };
    std::printf("%f ", burst_mean(call, [writer] { writer->flush(); }));
  }
  const auto by_tag = [&precise, tags = numbered_tags()](std::int64_t step) {
    precise.scalar(tags[static_cast<std::size_t>(step) % 100], static_cast<double>(step), step);
  };
  std::printf("%f\n", burst_mean(by_tag, [&] { precise.flush(); }));
  return all_read_back(precise) && all_read_back(coarse);
}

bool idle(const path& directory, bool monitored) {
  const Writer writer(directory, {.compression = Compression::gzip});
  writer.scalar("x", 0, 0);
  if (monitored) {
    writer.monitor_system();
    std::this_thread::sleep_for(std::chrono::milliseconds(2500));
  }
  writer.flush();
  const std::clock_t before = std::clock();
  const double seconds = seconds_of([] { std::this_thread::sleep_for(std::chrono::seconds(3)); });
  std::printf("%f\n", 100 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / seconds);
  return monitored ? writer.close().ok() && events_in(writer.directory()) > 20
                   : all_read_back(writer);
}

/// The share of a core that the runtime's threads take for a loop of 100 steps a second.
bool slow_loop(const path& directory) {
  flush_on_fatal_signals();
  const Writer writer(directory);
  const auto others = [] {
    timespec process{};
    timespec own{};
    ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &process);
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return static_cast<double>(process.tv_sec - own.tv_sec) +
           (static_cast<double>(process.tv_nsec - own.tv_nsec) * 1e-9);
  };
  writer.prepare_thread();
  const double before = others();
  const double seconds = seconds_of([&] {
    for (int step = 0; step < 300; ++step) {
      writer.scalars({{"loss", 1}, {"accuracy", 1}, {"lr", 1}}, step);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  });
  std::printf("%f\n", 100 * (others() - before) / seconds);
  return all_read_back(writer);
}

/// Four threads' scalars, and enough histograms to fill the payload budget. Each file is counted
/// and removed when it is sealed.
bool events(const path& directory, std::int64_t count) {
  std::uint64_t found = 0;
  const Writer writer(directory, {.on_sealed = [&found](const path& file) {
                        found += events_in(file);
                        remove(file);
                      }});
  const std::vector<float> weights(250'000, 1);
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&, name = std::to_string(&thread - threads.data())] {
        const ScalarSeries series = writer.scalar_series("loss/" + name);
        for (std::int64_t step = 0; step < count / 4; ++step) {
          series.record(1, step);
          if (step % 1'000'000 < 100) {
            writer.histogram("weights/" + name, weights, step);
          }
        }
      });
    }
  }
  return writer.close().ok() && found == writer.stats().accepted;
}

double resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(::sysconf(_SC_PAGESIZE)) / 0x1p20;
}

/// Combines what other processes write. Prints its share of a core and its memory over the last two
/// thirds of the time.
bool owner(const path& directory, std::int64_t seconds) {
  const Writer writer(directory, {.combine = true});
  const std::chrono::seconds third(seconds / 3);
  std::this_thread::sleep_for(third);
  const double early = resident_megabytes();
  const std::clock_t before = std::clock();
  const double took = seconds_of([third] { std::this_thread::sleep_for(2 * third); });
  std::printf("%f %f %f\n",
              100 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / took, early,
              resident_megabytes());
  return writer.close().ok() && writer.stats().late == 0;
}

bool tags(const path& directory, std::int64_t count) {
  const Writer writer(directory);
  for (std::int64_t i = 0; i < count; ++i) {
    writer.scalar("episode/" + std::to_string(i), 1, i);
  }
  return all_read_back(writer);
}

}  // namespace
}  // namespace ringscribe::bench

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is a failure too
  using namespace ringscribe::bench;
  if (argc != 4) {
    return 2;
  }
  const std::string what = argv[1];
  const bool sound = (what == "calls" && calls(argv[2])) ||
                     (what == "idle" && idle(argv[2], std::stoll(argv[3]) != 0)) ||
                     (what == "events" && events(argv[2], std::stoll(argv[3]))) ||
                     (what == "owner" && owner(argv[2], std::stoll(argv[3]))) ||
                     (what == "slow_loop" && slow_loop(argv[2])) ||
                     (what == "tags" && tags(argv[2], std::stoll(argv[3])));
  return sound ? 0 : 1;
}
