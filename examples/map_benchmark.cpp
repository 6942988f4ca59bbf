// A throughput benchmark. Threads update a hash map that has one lock, and then one that has a lock
// for each of 64 shards. A distribution counts the latency of every operation, so each map gets a
// run with its rate and its percentiles, which TensorBoard shows side by side.

#include <chrono>
#include <filesystem>
#include <mutex>
#include <random>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "example.hpp"

namespace {

namespace rs = ringscribe;
using Clock = std::chrono::steady_clock;

constexpr unsigned threads = 4;
constexpr int operations_of_each = 500'000;

class ShardedMap {
 public:
  explicit ShardedMap(std::size_t shards) : shards_(shards) {}

  void increment(std::uint64_t key) {
    Shard& shard = shards_[key % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    ++shard.counts[key];
  }

 private:
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, std::uint64_t> counts;
  };

  std::vector<Shard> shards_;
};

void hammer(ShardedMap& map, const rs::Distribution& latency, unsigned seed) {
  std::mt19937_64 random(seed);
  auto before = Clock::now();
  for (int operation = 0; operation < operations_of_each; ++operation) {
    map.increment(random() % 10'000);
    const auto after = Clock::now();
    latency.add(std::chrono::duration<double, std::nano>(after - before).count());
    before = after;
  }
}

/// Prints the totals of a run, and returns its count.
double print_totals(const std::filesystem::path& run) {
  double count = 0;
  rs::Reader reader(run, {.apply_restarts = true});
  while (const rs::Event* const event = reader.next()) {
    for (const rs::EventValue& value : event->values) {
      if (value.tag.starts_with("latency_ns/total/") && value.number) {
        std::printf("  %-24s %12.0f\n", std::string(value.tag).c_str(), *value.number);
        count = value.tag.ends_with("/count") ? *value.number : count;
      }
    }
  }
  return count;
}

bool measure(const std::filesystem::path& directory, std::size_t shards) {
  ShardedMap map(shards);
  const rs::Writer writer(directory / ("shards-" + std::to_string(shards)));
  const rs::Distribution latency =
      writer.distribution("latency_ns", {.interval = std::chrono::milliseconds(20)});
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (unsigned seed = 0; seed < threads; ++seed) {
      workers.emplace_back(hammer, std::ref(map), latency, seed);
    }
  }
  const bool closed = writer.close().ok();
  std::cout << writer.directory() << '\n';
  return closed && print_totals(writer.directory()) == double{threads} * operations_of_each;
}

bool run(const char* directory) { return measure(directory, 1) && measure(directory, 64); }

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/map_benchmark", run); }
