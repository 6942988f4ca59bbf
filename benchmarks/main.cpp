// Runs the benchmarks, repeated and interleaved, and ends with the ratios of their medians.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace {

/// A figure, or its ratio to a second, and the bound that it should keep.
struct Target {
  enum class Bound : std::uint8_t { none, at_most, at_least };

  const char* what;
  const char* figure;
  const char* over = nullptr;
  Bound bound = Bound::none;
  double limit = 0;
};

using enum Target::Bound;

constexpr std::array targets{
    Target{"series call / quill", "burst/series: ns", "burst/quill: ns", at_most, 1},
    Target{"series call / bare clock read and push", "burst/series: ns", "burst/bare_push: ns",
           at_most, 1.15},
    Target{"series call from C / from C++", "burst/series_from_c: ns", "burst/series: ns", at_most,
           1.3},
    Target{"series call, coarse clock / quill", "burst/series_coarse: ns", "burst/quill: ns",
           at_most, 0.6},
    Target{"call by tag / quill with a string", "burst/by_tag: ns", "burst/quill_with_string: ns",
           at_most, 1},
    Target{"a worker's series call / series call", "burst/worker_series: ns", "burst/series: ns",
           at_most, 1.5},
    Target{"a worker's call by tag / series call", "burst/worker_by_tag: ns", "burst/series: ns",
           at_most, 1.5},
    Target{"call under RecordIf(false) / recorded call", "burst/series_off: ns", "burst/series: ns",
           at_most, 0.2},
    Target{"call under every_n_steps(1000) / recorded call", "burst/series_every_1000: ns",
           "burst/series: ns", at_most, 0.2},
    Target{"p99.9 of single calls / quill's", "single/series: p99.9 ns", "single/quill: p99.9 ns",
           at_most, 1},
    Target{"p99.99 of single calls / quill's", "single/series: p99.99 ns",
           "single/quill: p99.99 ns"},
    Target{"row of 30 / series call", "burst/row_30: ns", "burst/series: ns", at_most, 3},
    Target{"row of 30 / quill with one number", "burst/row_30: ns", "burst/quill: ns", at_most, 3},
    Target{"row of 30 / quill with the 30 numbers", "burst/row_30: ns",
           "burst/quill_30_numbers: ns", at_most, 1},
    Target{"row of 10,000 / memcpy", "row_10000: call ns", "row_10000: memcpy ns", at_most, 2},
    Target{"rows of 30, sustained / series", "rows/30: M/s", "sustained/ringscribe/1: M/s",
           at_least, 2.5},
    Target{"rows of 30, sustained / bare write", "rows/30: M/s", "rows/30: bare write M/s",
           at_least, 0.7},
    Target{"rows of 10,000, sustained / series", "rows/10000: M/s", "sustained/ringscribe/1: M/s",
           at_least, 2.5},
    Target{"rows of 10,000, sustained / bare write", "rows/10000: M/s",
           "rows/10000: bare write M/s", at_least, 0.7},
    Target{"histogram of 16, ns", "call/histogram 16: caller ns", nullptr, at_most, 200},
    Target{"text of 30, ns", "call/text 30: caller ns", nullptr, at_most, 150},
    Target{"kept off by a stride / recorded call", "call/series, stride gate: caller ns",
           "call/series: caller ns", at_most, 0.5},
    Target{"kept off by a time / recorded call", "call/series, time gate: caller ns",
           "call/series: caller ns", at_most, 0.5},
    Target{"scalars kept off, 300 / 3", "call/scalars 300, off: caller ns",
           "call/scalars 3, off: caller ns", at_most, 1.2},
    Target{"weighted value / series call", "call/weighted: caller ns", "call/series: caller ns",
           at_most, 1.5},
    Target{"call under a name scope / series call", "call/scalar, in a name scope: caller ns",
           "call/series: caller ns", at_most, 2},
    Target{"call under as_default / series call", "call/scalar, as default: caller ns",
           "call/series: caller ns", at_most, 3},
    Target{"bytes for an episode of 8 environments", "call/episode of 8 environments: bytes",
           nullptr, at_most, 150},
    Target{"gzip, ns for a value", "gzip: ns", nullptr, at_most, 100},
    Target{"code of a series call, bytes", "call_site: series bytes", nullptr, at_most, 300},
    Target{"code of a call by tag, bytes", "call_site: by tag bytes", nullptr, at_most, 300},
    Target{"code of Distribution::add, bytes", "call_site: distribution bytes", nullptr, at_most,
           300},
    Target{"Distribution::add / series call", "burst/distribution: ns", "burst/series: ns", at_most,
           0.35},
    Target{"Distribution::add / Boost.Histogram", "burst/distribution: ns",
           "burst/boost_histogram: ns", at_most, 1},
    Target{"distribution of an array / plain loop", "distribution_array: 1 thread M/s",
           "distribution_array: plain loop M/s", at_least, 1.5},
    Target{"the same / a loop with no sum or extremes", "distribution_array: 1 thread M/s",
           "distribution_array: counts alone M/s"},
    Target{"the same, 2 threads / 1 thread", "distribution_array: 2 threads M/s",
           "distribution_array: 1 thread M/s", at_least, 1.8},
    Target{"record_many, caller's time / memcpy", "record_many/caller: call us",
           "record_many/caller: memcpy us", at_most, 2},
    Target{"record_many, sustained / bare write", "record_many/sustained: M/s",
           "record_many/sustained: bare write M/s", at_least, 0.8},
    Target{"VectorEpisodes::step / bare loop", "vector_episodes: step us",
           "vector_episodes: bare loop us", at_most, 1.5},
    Target{"the same / adding the rewards alone", "vector_episodes: step us",
           "vector_episodes: rewards alone us"},
    Target{"sustained / quill", "sustained/ringscribe/1: M/s", "sustained/quill/1: M/s", at_least,
           8},
    Target{"sustained / spdlog", "sustained/ringscribe/1: M/s", "sustained/spdlog/1: M/s", at_least,
           8},
    Target{"sustained / mutex writer", "sustained/ringscribe/1: M/s",
           "sustained/mutex_writer/1: M/s", at_least, 3},
    Target{"sustained / plain loop", "sustained/ringscribe/1: M/s", "sustained/plain_loop: M/s",
           at_least, 0.9},
    Target{"sustained, 8 threads / 1 thread", "sustained/ringscribe/8: M/s",
           "sustained/ringscribe/1: M/s", at_least, 0.8},
    Target{"sustained, 64 threads / 1 thread", "sustained/ringscribe/64: M/s",
           "sustained/ringscribe/1: M/s"},
    Target{"shared tag, 8 threads / one-thread tag", "sustained/shared/8: M/s",
           "sustained/ringscribe/1: M/s", at_least, 0.7},
    Target{"shared tag / the same threads on their own tags", "sustained/shared/8: M/s",
           "sustained/counted/8: M/s", at_least, 0.7},
    Target{"reduced series, 8 threads / one-thread tag", "sustained/reduced/8: M/s",
           "sustained/ringscribe/1: M/s", at_least, 0.7},
    Target{"reduced series, 1 thread / one-thread tag", "sustained/reduced/1: M/s",
           "sustained/ringscribe/1: M/s", at_least, 0.7},
    Target{"histogram, caller's time / memcpy", "histogram/caller: call ms",
           "histogram/caller: memcpy ms", at_most, 1.5},
    Target{"binary search / binning", "histogram/binning: search ms", "histogram/binning: ours ms",
           at_least, 20},
    Target{"worst wait past the flush interval, ms", "worst_wait: past the flush interval ms",
           nullptr, at_most, 100},
    Target{"what a kill loses of a plain tag, ms", "last_points/plain_tag: worst ms", nullptr,
           at_most, 20},
    Target{"from a NaN until all scalars are written, ms", "last_points/non_finite: worst ms",
           nullptr, at_most, 10},
    Target{"runtime under a 100 Hz loop, % of a core", "slow_loop: % of a core", nullptr, at_most,
           1},
    Target{"idle runtime with monitor_system, % of a core", "idle_monitored: % of a core", nullptr,
           at_most, 0.2},
    Target{"p99.9 of single calls with monitor_system / without",
           "single/series_monitored: p99.9 ns", "single/series: p99.9 ns", at_most, 1.1},
    Target{"idle runtime, % of a core", "idle: % of a core", nullptr, at_most, 0.2},
    Target{"memory at 100 M events / at 10 M", "memory: 100 M events MiB",
           "memory: 10 M events MiB", at_most, 1.1},
    Target{"memory / rings, payload budget and 16 MiB", "memory: 100 M events MiB",
           "memory: allowed MiB", at_most, 1},
    Target{"added to a 10 us step by 5 scalars, ns", "rl_step: added ns", nullptr, at_most, 100},
    Target{"owner of 256 workers, % of a core", "combining: owner % of a core", nullptr, at_most,
           15},
    Target{"owner's memory after 60 s / after 20 s", "combining: owner at 60 s MiB",
           "combining: owner at 20 s MiB", at_most, 1.1},
    Target{"folding 10,000 tags / 1,000 tags", "folding: 10,000 tags s", "folding: 1,000 tags s",
           at_most, 13},
    Target{"a job's resume after 50,000 steps / after 5,000", "resuming: 50,000 steps s",
           "resuming: 5,000 steps s", at_most, 2},
    Target{"combined curve's greatest delay, s", "combining: greatest delay s", nullptr, at_most,
           3},
    Target{"verify / EventAccumulator", "reading: verify M/s", "reading: EventAccumulator M/s",
           at_least, 100},
    Target{"cores that verify uses on a tree", "reading: verify tree cores", nullptr, at_least,
           1.7},
    Target{"inspect / EventAccumulator", "reading: inspect M/s", "reading: EventAccumulator M/s",
           at_least, 100},
    Target{"inspect's memory at 10 M events / at 1 M", "reading: inspect 10 M events MiB",
           "reading: inspect 1 M events MiB", at_most, 1.1},
};

/// Prints the median of each figure, in place of all of its repetitions, and then the targets.
class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      for (const auto& [figure, counter] : run.counters) {
        if (run.run_type == Run::RT_Iteration) {
          std::vector<double>& values = figures_[run.run_name.function_name + ": " + figure];
          values.insert(std::ranges::lower_bound(values, counter.value), counter.value);
        }
      }
    }
  }

  void Finalize() override {
    std::printf("\n%-52s %10s %10s %10s\n", "Figure", "median", "least", "greatest");
    for (const auto& [name, values] : figures_) {
      if (!name.starts_with("call/")) {
        std::printf("%-52s %10.4g %10.4g %10.4g\n", name.c_str(), median(name), values.front(),
                    values.back());
      }
    }
    print_calls();
    std::printf("\n%-52s %10s  %s\n", "Of the medians", "", "Target");
    for (const Target& target : targets) {
      print(target);
    }
    for (const auto& [name, values] : figures_) {
      if (name.ends_with("10 N / N")) {
        print({name.c_str(), name.c_str(), nullptr, at_most, 15});
      }
    }
  }

 private:
  [[nodiscard]] double median(const std::string& figure) const {
    const std::vector<double>& values = figures_.at(figure);
    return values[values.size() / 2];
  }

  /// The table of every_call.cpp.
  void print_calls() const {
    constexpr std::string_view last_figure = ": caller ns";
    std::printf("\n%-52s %10s %10s %10s\n", "Call", "caller ns", "behind ns", "bytes");
    for (const auto& [name, values] : figures_) {
      if (name.starts_with("call/") && name.ends_with(last_figure)) {
        const std::string call = name.substr(0, name.size() - last_figure.size());
        std::printf("%-52s %10.1f %10.0f %10.0f\n", call.c_str(), median(name),
                    median(call + ": behind ns"), median(call + ": bytes"));
      }
    }
  }

  void print(const Target& target) const {
    if (!figures_.contains(target.figure) ||
        (target.over != nullptr && !figures_.contains(target.over))) {
      std::printf("%-52s %10s\n", target.what, "not run");
      return;
    }
    const double value = median(target.figure) / (target.over != nullptr ? median(target.over) : 1);
    std::printf("%-52s %10.2f", target.what, value);
    if (target.bound != none) {
      const bool met = target.bound == at_most ? value <= target.limit : value >= target.limit;
      std::printf("  at %s %g: %s", target.bound == at_most ? "most" : "least", target.limit,
                  met ? "met" : "MISSED");
    }
    std::printf("\n");
  }

  /// Each in rising order.
  std::map<std::string, std::vector<double>> figures_;
};

}  // namespace

int main(int argc, char** argv) {
  // Defaults come first, so that the command line overrides them.
  std::string repetitions = "--benchmark_repetitions=11";
  std::string interleaving = "--benchmark_enable_random_interleaving=true";
  std::vector<char*> arguments{argv[0], repetitions.data(), interleaving.data()};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) {
    return 2;
  }
  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);
  benchmark::Shutdown();
}
