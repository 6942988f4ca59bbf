#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include "children/children.hpp"
#include "support/faulty_disk.hpp"

namespace ringscribe::test::children {
namespace {

/// Records `x` from this thread, and `shared` from two, until it is killed. It says `f<N>` when the
/// steps before N are flushed. An odd seed has it compress too.
const Scenario until_killed("until_killed", [](const path& directory, long seed) {
  const Writer writer(directory,
                      {.flush_interval = std::chrono::milliseconds(2),
                       .rotate_bytes = 4000,
                       .compression = seed % 2 == 1 ? Compression::gzip : Compression::none,
                       .on_warning = [](std::string_view) {},
                       .viewer_grace = std::chrono::seconds(0)});
  for (std::int64_t first = 0;; first += 50) {
    const std::jthread other([&] { writer.scalar("shared", 0, first + 1); });
    writer.scalar("shared", 0, first);
    record_steps(writer, first, first + 50);
    writer.text("note", "hello", first);
    require(writer.flush().ok());
    say('f', first + 50);
  }
});

/// Never flushes. Only the timer and the merge wait bring its points to the file.
const Scenario idle("idle", [](const path& directory, long) {
  const Writer writer(directory, {.flush_interval = std::chrono::milliseconds(20),
                                  .merge_wait = std::chrono::milliseconds(20)});
  std::thread(record_steps, writer, 0, 50).join();
  record_steps(writer, 50, 100);
  writer.scalar_series("mean", {.reduce = Reduce::mean}).record(1, 0);
  writer.scalar_series("window", {.window = {.steps = 100}}).record(1, 0);
  writer.text("note", "hello", 0);
  say('r', 0);
  ::pause();
});

/// Kills itself just before the given change to the disk, and says `f<N>` as `until_killed` does.
const Scenario killed_at_change("killed_at_change", [](const path& directory, long change) {
  const auto disk = std::make_shared<FaultyDisk>();
  std::atomic<long> left = change;
  disk->before_change = [&left] {
    if (left-- == 0) {
      std::raise(SIGKILL);
    }
  };

  const Writer writer(disk->start_runtime(), directory,
                      {.rotate_bytes = 2000,
                       .compression = Compression::gzip,
                       .viewer_grace = std::chrono::seconds(0)});
  for (std::int64_t first = 0; first < 200; first += 40) {
    record_steps(writer, first, first + 40);
    require(writer.flush().ok());
    say('f', first + 40);
  }
  require(writer.close().ok());
});

/// The signal lands, more often than not, inside the allocator.
const Scenario terminated_in_malloc("terminated_in_malloc", [](const path& directory, long) {
  const Writer writer(directory, {.flush_interval = std::chrono::hours(1)});
  // NOLINTNEXTLINE(bugprone-signal-handler): it is async-signal-safe
  std::signal(SIGTERM, [](int) { ::_exit(flush_from_signal(std::chrono::seconds(10)) ? 0 : 1); });
  require(writer.flush().ok() && writer.histogram("h", std::vector<float>(2000), 0));
  say('r', 0);
  for (std::vector<std::vector<char>> blocks(64);;) {
    for (auto& block : blocks) {
      std::vector<char>().swap(block);
      block.reserve(5000);
    }
  }
});

std::atomic<std::int64_t> accepted_steps = 0;

/// Says `a<N>` from its handler of SIGTERM, if the steps before N are flushed.
const Scenario terminated("terminated", [](const path& directory, long) {
  const Writer writer(
      directory, {.flush_interval = std::chrono::hours(1), .merge_wait = std::chrono::hours(1)});
  const Writer second(Runtime(), directory / "second", {.flush_interval = std::chrono::hours(1)});
  second.scalar_series("mean", {.reduce = Reduce::mean}).record(1, 0);
  // A signal for the process cannot land on a thread of ours.
  require(std::signal(SIGTERM, [](int) {
            const std::int64_t steps = accepted_steps;
            // NOLINTNEXTLINE(bugprone-signal-handler): it is async-signal-safe
            say(flush_from_signal(std::chrono::minutes(1)) ? 'a' : 'x', steps);
            ::_exit(0);
          }) != SIG_ERR);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    while (status >> word && word != "SigBlk:") {
    }
    std::uint64_t blocked = 0;
    status >> std::hex >> blocked;
    require((blocked >> (SIGTERM - 1U)) % 2 ==
            (task.path().filename() == std::to_string(::getpid()) ? 0 : 1));
  }
  const ScalarSeries series = writer.scalar_series("x");
  series.record(0, accepted_steps.load());
  say('r', ++accepted_steps);
  while (accepted_steps < 200'000) {
    require(series.record(0, accepted_steps.load()));
    ++accepted_steps;
  }
  for (;;) {
    ::pause();
  }
});

}  // namespace

}  // namespace ringscribe::test::children
