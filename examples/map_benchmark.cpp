// A throughput benchmark. Threads update a hash map that has one lock, and then one that has a lock
// for each of 64 shards. A distribution counts the latency of every operation. Each measurement is
// repeated, in turns, so that `ringscribe compare` can tell a difference from noise.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <mutex>
#include <random>
#include <ringscribe/ringscribe.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "example.hpp"

namespace {

namespace rs = ringscribe;
using Clock = std::chrono::steady_clock;

constexpr unsigned threads = 4;
constexpr int operations_of_each = 100'000;
constexpr int repetitions = 10;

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

bool measure(const std::filesystem::path& run, std::size_t shards) {
  ShardedMap map(shards);
  const rs::Writer writer(run);
  const rs::Distribution latency = writer.distribution("latency_ns");
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (unsigned seed = 0; seed < threads; ++seed) {
      workers.emplace_back(hammer, std::ref(map), latency, seed);
    }
  }
  return writer.close().ok();
}

/// Runs the program, which must be on the PATH. Its status is 3 if `after` is clearly worse.
bool judge(const std::filesystem::path& before, const std::filesystem::path& after) {
  std::vector<std::string> words{"ringscribe", "compare", before, after, "--fail-if-worse", "5%"};
  std::vector<char*> line;
  for (std::string& word : words) {
    std::cout << word << (&word == &words.back() ? '\n' : ' ');
    line.push_back(word.data());
  }
  line.push_back(nullptr);
  std::cout.flush();
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, line[0], nullptr, nullptr, line.data(), environ) != 0) {
    std::cout << "Run that for the verdict, once ringscribe is on your PATH.\n";
    return true;
  }
  // Either verdict is a result of this example.
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) % 3 == 0;
}

bool run(const std::filesystem::path& directory) {
  if (exists(directory / "one-lock")) {
    throw std::runtime_error(directory.string() + " has an earlier measurement: name another");
  }
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    if (!measure(directory / "one-lock" / std::to_string(repetition), 1) ||
        !measure(directory / "sharded" / std::to_string(repetition), 64)) {
      return false;
    }
  }
  return judge(directory / "one-lock", directory / "sharded");
}

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/map_benchmark", run); }
