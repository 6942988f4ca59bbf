#include "storage/run_directory.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "support/counting_disk.hpp"
#include "support/disk_test.hpp"

namespace ringscribe::test {
namespace {

using RunDirectories = DiskTest;

TEST_F(RunDirectories, AfterATakeoverEveryFileGoesToTheSubRun) {
  std::ofstream(root / "model.bin") << "weights";
  const std::vector<float> vectors(4, 1);
  // Whichever kind of file comes first must notice the takeover by itself.
  for (int first = 0; first < 4; ++first) {
    const Writer writer(runtime, run, messages.collect());
    LossMonitor monitor(writer, {.console = false, .file = "logs/loss.txt"});
    record(writer, 0, 1);
    writer.flush();
    remove_all(run);
    const Writer owner(runtime, run, {.file_suffix = ".owner"});  // Not the removed file's name.
    const std::vector<std::function<void()>> calls{
        [&] { record(writer, 1, 2); }, [&] { writer.artifact("net", root / "model.bin"); },
        [&] { writer.embedding("words", {.vectors = {vectors.data(), {2, 2}}}, 0); },
        [&] { monitor.step(1); }};
    for (int i = 0; i < 4; ++i) {
      calls[static_cast<std::size_t>((first + i) % 4)]();
      EXPECT_TRUE(writer.sync().ok());
      EXPECT_EQ(writer.directory(), run / "writer-2");
    }
    EXPECT_THAT(files_in(run, ""), SizeIs(4));  // The owner's file, two markers and the sub-run.
    EXPECT_THAT(read_points(run), IsEmpty());
    EXPECT_THAT(read_points(run / "writer-2"), SizeIs(2));
    for (const char* file : {"artifacts/net/v0/model.bin", "projector_config.pbtxt",
                             "projector/words/00000/tensors.tsv", "logs/loss.txt"}) {
      EXPECT_TRUE(exists(run / "writer-2" / file)) << file;
    }
    writer.close();
    remove_all(run);
  }
  EXPECT_THAT(messages.errors(), IsEmpty());
}

TEST_F(RunDirectories, ATakeoverBetweenTwoSegmentsIsNoticedToo) {
  std::atomic<bool> sealed = false;
  const Writer writer(runtime, run,
                      messages.collect({.rotate_interval = std::chrono::milliseconds(1),
                                        .on_sealed = [&](const auto&) { sealed = true; }}));
  record(writer, 0, 1);
  ASSERT_TRUE(eventually([&] { return sealed.load(); }));
  remove_all(run);
  const Writer owner(runtime, run);
  record(writer, 1, 2);
  EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(1));
  EXPECT_THAT(flushed(owner), IsEmpty());
}

TEST_F(RunDirectories, ManyWritersAreNumberedInTurnAndNoneTriesAllEarlierSubRuns) {
  CountingDisk counting;
  const auto claim = [&] {
    counting.lock_calls = 0;
    auto claimed =
        std::make_unique<detail::RunDirectory>(counting, detail::RunDirectory::Wish{run}, true);
    EXPECT_LE(counting.lock_calls, 36);
    return claimed;
  };
  std::vector<std::unique_ptr<detail::RunDirectory>> all;
  for (int restart = 0; restart < 2; ++restart) {
    all.clear();
    all.push_back(claim());
    for (int number = 2; number <= 200; ++number) {
      ASSERT_EQ(all.emplace_back(claim())->path(), run / ("writer-" + std::to_string(number)));
    }
  }
  all[4].reset();
  all[4] = claim();
  EXPECT_EQ(all[4]->path(), run / "writer-5");
}

TEST_F(RunDirectories, AForkedChildNeverKeepsALock) {
  if (sanitized) {
    GTEST_SKIP() << "A sanitizer's allocator does not survive a fork beside a busy thread.";
  }
  create_directories(run);
  const std::jthread locker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      disk->try_lock(run);
    }
  });
  for (int round = 0; round < 300; ++round) {
    const pid_t child = ::fork();
    if (child == 0) {
      std::error_code ignored;
      ::_exit(static_cast<int>(std::ranges::count_if(
          files_in("/proc/self/fd", ""),
          [&](const auto& descriptor) { return read_symlink(descriptor, ignored) == run; })));
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST_F(RunDirectories, AClosedWriterCannotResume) {
  const Writer writer(runtime, run, messages.collect());
  writer.close();
  EXPECT_THAT(writer.resume_from(3).message(), HasSubstr("its writer is closed"));
  EXPECT_TRUE(Writer::disabled().resume_from(3).ok());
}

}  // namespace
}  // namespace ringscribe::test
