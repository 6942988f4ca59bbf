// Slow work on the output side must hold up nothing but those who wait for that very work.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <future>
#include <optional>
#include <sstream>

#include "executor/executor.hpp"
#include "support/disk_test.hpp"

namespace ringscribe::test {
namespace {

/// Sends stdout to a pipe that nobody reads until `read_all`.
class UnreadStdout {
 public:
  UnreadStdout() {
    std::fflush(stdout);
    EXPECT_EQ(::pipe(ends_.data()), 0);
    ::dup2(ends_[1], STDOUT_FILENO);
    ::close(ends_[1]);
  }
  ~UnreadStdout() {
    ::close(saved_);
    ::close(ends_[0]);
  }
  UnreadStdout(const UnreadStdout&) = delete;
  UnreadStdout& operator=(const UnreadStdout&) = delete;

  /// Reads while `finish` runs, and then restores stdout.
  std::string read_all(const std::function<void()>& finish) {
    auto text = std::async(std::launch::async, [this] {
      std::string all;
      std::array<char, 65536> buffer{};
      for (long count = 0; (count = ::read(ends_[0], buffer.data(), buffer.size())) > 0;) {
        all.append(buffer.data(), static_cast<std::size_t>(count));
      }
      return all;
    });
    finish();
    ::dup2(saved_, STDOUT_FILENO);
    return text.get();
  }

 private:
  int saved_ = ::dup(STDOUT_FILENO);
  std::array<int, 2> ends_{};
};

class SlowOutput : public DiskTest {
 protected:
  SlowOutput() { std::ofstream(model) << "weights"; }

  std::filesystem::path model = root / "model.bin";
  std::vector<float> values = std::vector<float>(100'000, 1);
};

TEST_F(SlowOutput, AnUnreadStdoutStopsNoWriterAndLosesNoLine) {
  UnreadStdout output;
  std::optional<Runtime> own(std::in_place);
  {
    const Writer printing(*own, run);
    const Writer other(*own, root / "other");
    LossMonitor monitor(printing, {.file = "log.txt", .tag = "loss"});
    for (int step = 0; step < 4000; ++step) {
      monitor.step(0.5);
    }
    other.scalar("x", 1, 0);
    EXPECT_THAT(flushed(other), SizeIs(1));
    EXPECT_THAT(flushed(printing, "loss"), SizeIs(4000));
    EXPECT_EQ(std::ranges::count(read_file(run / "log.txt"), '\n'), 4000);
  }
  EXPECT_EQ(output.read_all([&] { own.reset(); }), read_file(run / "log.txt"));
}

TEST_F(SlowOutput, AFullConsoleQueueSaysHowManyLinesItLeftOut) {
  UnreadStdout output;
  std::optional<detail::Executor> executor(std::in_place, RuntimeOptions(), disk);
  const std::string line = std::string(999, 'x') + '\n';
  long taken = 0;
  for (int i = 0; i < 20'000; ++i) {
    taken += executor->console->print(line) ? 1 : 0;
  }
  std::istringstream lines(output.read_all([&] { executor.reset(); }));
  long printed = 0;
  long left_out = 0;
  for (std::string one; std::getline(lines, one);) {
    printed += one.size() == 999 ? 1 : 0;
    left_out += one.starts_with("ringscribe: ") ? std::stol(one.substr(12)) : 0;
  }
  EXPECT_LT(taken, 18'000);
  EXPECT_EQ(printed, taken);
  EXPECT_EQ(left_out, 20'000 - taken);
}

TEST_F(SlowOutput, AStalledLogFileStopsNoEvents) {
  const Writer writer(runtime, run, {.flush_interval = std::chrono::milliseconds(5)});
  LossMonitor monitor(writer, {.console = false, .file = "log.txt", .tag = "loss"});
  disk->stall("log.txt");
  monitor.step(1);
  disk->wait_until_stalled();
  monitor.step(2);
  EXPECT_TRUE(eventually([&] { return read_points(run).size() == 2; }));
  disk->resume();
  EXPECT_TRUE(writer.close().ok());
  EXPECT_EQ(std::ranges::count(read_file(run / "log.txt"), '\n'), 2);
  EXPECT_EQ(writer.stats().written, 4);
}

TEST_F(SlowOutput, ACopyDelaysAndDropsNoOtherCall) {
  const Runtime small = disk->start_runtime({.payload_bytes = 1 << 20, .encoder_threads = 1});
  const WriterOptions options{.overflow = Overflow::drop,
                              .flush_interval = std::chrono::milliseconds(5)};
  const Writer copying(small, run, options);
  const Writer other(small, root / "other", options);
  disk->stall("model");
  for (int version = 0; version < 3; ++version) {
    EXPECT_TRUE(copying.artifact("net", model, {.copy_later = true}));
  }
  disk->wait_until_stalled();
  for (std::size_t step = 0; step < 10; ++step) {
    EXPECT_TRUE(copying.histogram("h", values, step) && copying.scalar("x", 1, step));
    EXPECT_TRUE(other.histogram("h", values, step));
    EXPECT_THAT(flushed(other), SizeIs(step + 1));
    EXPECT_TRUE(eventually([&] { return read_points(run).size() == 2 * (step + 1); }));
  }
  std::ofstream(root / "small.txt") << "another writer's copy has a thread too";
  other.artifact("note", root / "small.txt");
  EXPECT_THAT(flushed(other, "artifacts/note"), SizeIs(1));
  EXPECT_EQ(copying.flush(std::chrono::milliseconds(1)).code(), std::errc::timed_out);
  disk->resume();
  EXPECT_THAT(steps_of(flushed(copying, "artifacts/net")), ElementsAre(0, 1, 2));
}

TEST_F(SlowOutput, WaitingCopiesAreBoundedForEachWriter) {
  const Writer writer(runtime, run, {.overflow = Overflow::drop});
  disk->stall("model");
  int accepted = 0;
  while (accepted < 5000 && writer.artifact("net", model, {.copy_later = true})) {
    ++accepted;
  }
  EXPECT_EQ(accepted, 1024);
  EXPECT_TRUE(writer.histogram("h", values, 0));
  disk->resume();
  EXPECT_THAT(flushed(writer, "artifacts/net"), SizeIs(1024));
  EXPECT_THAT(read_points(run, "h"), SizeIs(1));
}

TEST_F(SlowOutput, StalledSyncsLeaveTheEncodersFree) {
  const std::array writers{Writer(runtime, root / "slow-a"), Writer(runtime, root / "slow-b")};
  const Writer other(runtime, run);
  disk->stall("slow-");
  std::vector<std::future<Status>> syncs;
  for (const Writer& writer : {writers[0], writers[0], writers[0], writers[1]}) {
    syncs.push_back(std::async(std::launch::async, [writer] { return writer.sync(); }));
  }
  disk->wait_until_stalled(2);
  for (const Writer& writer : {writers[0], other}) {
    writer.histogram("h", values, 0);
    EXPECT_THAT(flushed(writer), SizeIs(1));
  }
  disk->resume();
  for (auto& sync : syncs) {
    EXPECT_TRUE(sync.get().ok());
  }
}

TEST_F(SlowOutput, WritersShareTheirThreads) {
  const auto threads = [] { return files_in("/proc/self/task", "").size(); };
  const std::size_t before = threads();
  std::vector<Writer> writers;
  for (int i = 0; i < 50; ++i) {
    const Writer& writer = writers.emplace_back(runtime, run / std::to_string(i));
    writer.artifact("net", model);
    LossMonitor(writer, {.console = false, .file = "log.txt"}).step(1);
    EXPECT_TRUE(writer.sync().ok());
  }
  EXPECT_LT(threads(), before + 40);  // Pools grow while a busy machine keeps their work waiting.
}

}  // namespace
}  // namespace ringscribe::test
