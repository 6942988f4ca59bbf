// Runs the benchmarks, repeated and interleaved, and ends with the ratios of their medians.

#include <benchmark/benchmark.h>

#include <array>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

struct Comparison {
  const char* what;
  /// The ratio is the rate of `first` over that of `second`.
  const char* first;
  const char* second;
  /// The ratio should be at most or at least this. 0 is no target.
  double at_most = 0;
  double at_least = 0;
};

constexpr std::array comparisons{
    Comparison{"series call / bare clock read and push (cost)", "call/bare_push", "call/series",
               1.5},
    Comparison{"ringscribe / mutex writer, 1 thread (rate)", "sustained/ringscribe/threads:1",
               "sustained/mutex_writer/threads:1", 0, 3},
    Comparison{"ringscribe / mutex writer, 8 threads (rate)", "sustained/ringscribe/threads:8",
               "sustained/mutex_writer/threads:8", 0, 3},
    Comparison{"ringscribe / spdlog async, 1 thread (rate)", "sustained/ringscribe/threads:1",
               "sustained/spdlog/threads:1"},
    Comparison{"ringscribe / spdlog async, 8 threads (rate)", "sustained/ringscribe/threads:8",
               "sustained/spdlog/threads:8"},
    Comparison{"shared tag, 8 threads / one-thread tag (rate)",
               "sustained/ringscribe_shared/threads:8", "sustained/ringscribe/threads:1", 0, 0.5},
    Comparison{"shared tag / the same 8 threads on own tags (rate)",
               "sustained/ringscribe_shared/threads:8", "sustained/ringscribe_unshared/threads:8",
               0, 0.5},
    Comparison{"reduced series, 8 threads / one-thread tag (rate)",
               "sustained/ringscribe_reduced/threads:8", "sustained/ringscribe/threads:1", 0, 0.5},
    Comparison{"reduced series, 1 thread / one-thread tag (rate)",
               "sustained/ringscribe_reduced/threads:1", "sustained/ringscribe/threads:1", 0, 0.5},
};

/// Prints each benchmark's median rate, in place of all of its repetitions.
class Medians : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    PrintBasicContext(&GetErrorStream(), context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto& name = run.run_name;
      const std::string key = name.function_name + (name.args.empty() ? "" : "/" + name.args);
      const double rate = run.counters.at("items_per_second");
      if (run.aggregate_name == "median" || run.repetitions == 1) {
        rates_[key] = rate;
      } else if (run.aggregate_name == "cv") {
        spreads_[key] = rate;
      }
    }
  }

  void Finalize() override {
    std::printf("\n%-44s %10s %12s %8s\n", "Median", "ns each", "M a second", "spread");
    for (const auto& [name, rate] : rates_) {
      std::printf("%-44s %10.1f %12.2f %7.0f%%\n", name.c_str(), 1e9 / rate, rate / 1e6,
                  100 * spreads_[name]);
    }
    std::printf("\n%-55s %7s  %s\n", "Ratio", "", "Target");
    for (const Comparison& row : comparisons) {
      if (rates_.contains(row.first) && rates_.contains(row.second)) {
        print(row, rates_[row.first] / rates_[row.second]);
      }
    }
  }

 private:
  static void print(const Comparison& row, double ratio) {
    std::printf("%-55s %7.2f", row.what, ratio);
    if (row.at_most > 0) {
      std::printf("  at most %g: %s", row.at_most, ratio <= row.at_most ? "met" : "MISSED");
    } else if (row.at_least > 0) {
      std::printf("  at least %g: %s", row.at_least, ratio >= row.at_least ? "met" : "MISSED");
    }
    std::printf("\n");
  }

  std::map<std::string, double> rates_;
  std::map<std::string, double> spreads_;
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
