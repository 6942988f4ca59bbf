#include <csignal>
#include <map>
#include <random>
#include <thread>

#include "support/child.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

/// The number of a line that a child says.
std::int64_t said(const std::string& line) { return std::stoll(line.substr(1)); }

class Process : public RunTest {
 protected:
  /// Checks that `x` has each step once, in order, and at least those before `flushed`.
  void expect_steps_up_to(std::int64_t flushed) {
    const Reading reading = read_tag(run, "x");
    EXPECT_GE(std::ssize(reading.steps), flushed);
    EXPECT_TRUE(reading.steps == steps_between(0, std::ssize(reading.steps)));
    EXPECT_THAT(reading.causes, testing::Each(ReadNotice::Cause::torn_tail));
    read_events(run);  // Throws unless TensorBoard could load every file.
  }

  /// Reads a child's lines to the end, and returns the last one's number.
  static std::int64_t last_said(Child& child, std::int64_t so_far = 0) {
    for (std::string line; !(line = child.read_line()).empty();) {
      so_far = said(line);
    }
    return so_far;
  }
};

TEST_F(Process, HoweverItExitsAllThatWasAcceptedIsOnDisk) {
  for (const char* const way : {"leaked", "destructors", "exit_from_thread", "exit_from_handler",
                                "exit_from_upload", "exit_while_closing"}) {
    EXPECT_EQ(Child(way, root / way / "run").wait(), 0) << way;
    EXPECT_EQ(steps_of(read_points(root / way / "run", "x")), steps_between(0, 100)) << way;
  }
}

TEST_F(Process, EachCallOfADetachedThreadThatReturnedTrueDuringExitIsOnDisk) {
  for (int round = 0; round < 10; ++round) {
    remove_all(run);
    Child child("detached", run);
    std::map<std::string, std::int64_t> accepted;
    for (std::string line; !(line = child.read_line()).empty();) {
      accepted[line.substr(0, 1)] = said(line) + 1;
    }
    ASSERT_EQ(child.wait(), 0);
    ASSERT_FALSE(accepted.empty());
    for (const auto& [tag, count] : accepted) {
      EXPECT_GE(std::ssize(read_tag(run, tag).steps), count);
    }
  }
}

TEST_F(Process, AfterACloseHasTimedOutExitDoesNotWaitForTheDisk) {
  EXPECT_EQ(Child("stalled_at_exit", run).wait(), 0);
}

TEST_F(Process, TwoPluginsAndTheProgramEachHaveACopyOfTheLibrary) {
  ASSERT_EQ(Child("plugins", run).wait(), 0);
  EXPECT_EQ(steps_of(read_points(run)), steps_between(0, 100));
  EXPECT_EQ(steps_of(read_points(root / "first")), steps_between(0, 25));
  EXPECT_EQ(steps_of(read_points(root / "second")), steps_between(50, 75));
}

TEST_F(Process, KilledAtRandomMomentsItLeavesAllThatWasFlushed) {
  for (unsigned seed = 0; seed < (sanitized ? 20 : 200); ++seed) {
    SCOPED_TRACE(seed);
    remove_all(run);
    Child child("until_killed", run, seed);
    const std::int64_t first = said(child.read_line());
    std::this_thread::sleep_for(std::chrono::microseconds(std::mt19937(seed)() % 15'000));
    child.signal(SIGKILL);
    const std::int64_t flushed = last_said(child, first);
    ASSERT_EQ(child.wait(), -SIGKILL);
    expect_steps_up_to(flushed);
    EXPECT_GE(std::ssize(read_tag(run, "note").steps), flushed / 50);
  }
}

TEST_F(Process, KilledWhenIdleItLeavesWhatWasHeldForOtherThreads) {
  Child child("idle", run);
  ASSERT_EQ(child.read_line(), "r0");
  ASSERT_TRUE(eventually([&] { return read_points(run).size() == 100 + 1 + 5 + 1; }));
  child.signal(SIGKILL);
  ASSERT_EQ(child.wait(), -SIGKILL);
  expect_steps_up_to(100);
}

TEST_F(Process, KilledAtEachStepOfSealingAndCompressingEachRecordIsReadOnce) {
  int change = 4;  // The first four make the markers and the run's first file.
  for (int status = -SIGKILL; status != 0; change += sanitized ? 5 : 1) {
    SCOPED_TRACE(change);
    remove_all(run);
    Child child("killed_at_change", run, change);
    const std::int64_t flushed = last_said(child);
    status = child.wait();
    ASSERT_THAT(status, testing::AnyOf(0, -SIGKILL));
    expect_steps_up_to(flushed);
    EXPECT_EQ(Writer(run, {.compression = Compression::gzip}).close().message(), "");
    expect_steps_up_to(flushed);
    EXPECT_EQ(files_in(run, "").size(), files_in(run).size() + files_in(run, ".gz").size());
  }
  EXPECT_GT(change, 40);
}

TEST_F(Process, ItsOwnHandlerOfSigtermCanFlushEveryWriter) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer has a thread of its own, and defers signals";
#endif
  for (int round = 0; round < 5; ++round) {
    remove_all(run);
    Child child("terminated", run);
    ASSERT_EQ(child.read_line(), "r1");
    child.signal(SIGTERM);
    const std::string line = child.read_line();
    ASSERT_THAT(line, testing::StartsWith("a"));
    EXPECT_EQ(child.wait(), 0);
    expect_steps_up_to(said(line));
    EXPECT_THAT(tags_of(read_points(run / "second")), ElementsAre("mean"));
  }
}

TEST_F(Process, AFlushFromASignalThatInterruptsTheAllocatorRarelyFails) {
  if (sanitized) {
    GTEST_SKIP() << "the sanitizers have allocators of their own";
  }
  // One may: the runtime can begin to free the caller's array just before the handler starts.
  for (int round = 0, failed = 0; round < 20; ++round) {
    remove_all(run);
    Child child("terminated_in_malloc", run);
    ASSERT_EQ(child.read_line(), "r0");
    child.signal(SIGTERM);
    if (child.wait() == 0) {
      EXPECT_THAT(read_points(run), SizeIs(1));
    } else {
      ASSERT_LE(++failed, 1);
    }
  }
}

TEST_F(Process, ChildrenForkedWhileThreadsLogWriteOnlyToSubRunsOfTheirOwn) {
  if (sanitized) {
    GTEST_SKIP() << "the sanitizers cannot follow threads into a forked child";
  }
  Child child("forks", run, 40);
  const std::int64_t steps = last_said(child);
  ASSERT_EQ(child.wait(), 0);
  EXPECT_TRUE(read_tag(run, "x").steps == steps_between(0, steps));
  const auto sub_runs = files_in(run, "fork-");
  ASSERT_THAT(sub_runs, SizeIs(40 + 1));
  for (const auto& sub_run : sub_runs) {
    EXPECT_THAT(tags_of(read_points(sub_run)), testing::IsSupersetOf({"mean", "child"}));
    EXPECT_THAT(scalars_of(read_points(sub_run, "mean")), ElementsAre(2));
  }
  EXPECT_THAT(read_points(run, "grandchild"), SizeIs(1));
}

TEST_F(Process, AForkedChildDoesNotKeepItsParentsCoarseTime) {
  if (sanitized) {
    GTEST_SKIP() << "the sanitizers cannot follow threads into a forked child";
  }
  EXPECT_EQ(Child("forks_while_time_is_published", run).wait(), 0);
}

TEST_F(Process, NoDescriptorSurvivesAnExec) {
  EXPECT_EQ(Child("descriptors_on_exec", run).wait(), 0);
}

TEST_F(Process, AWorkerThatOutlivesItsTrainerDoesNotKeepTheRunLocked) {
  Child child("orphans_a_worker", run);
  const auto worker = static_cast<pid_t>(said(child.read_line()));
  child.signal(SIGKILL);
  child.wait();
  EXPECT_EQ(Writer(run).directory(), run);
  ::kill(worker, SIGKILL);
}

TEST_F(Process, ShortLivedThreadsLoseNothingAndLeaveNothingBehind) {
  constexpr int count = sanitized ? 500 : 10'000;
  ASSERT_EQ(Child("short_threads", run, count).wait(), 0);
  EXPECT_TRUE(read_tag(run, "x").steps == steps_between(0, count));
  EXPECT_TRUE(read_tag(run, "sum").steps == steps_between(0, count));
}

TEST_F(Process, ShortLivedWritersLoseNothingAndLeaveNothingBehind) {
  constexpr int count = sanitized ? 200 : 1000;
  ASSERT_EQ(Child("short_writers", run, count).wait(), 0);
  EXPECT_THAT(read_tag(run, "x").steps, SizeIs(3 * count));
}

TEST_F(Process, OneScalarTakesFewThreadsAndLittleMemory) {
  if (sanitized) {
    GTEST_SKIP() << "a sanitizer has threads and memory of its own";
  }
  EXPECT_EQ(Child("one_scalar", run).wait(), 0);
}

TEST_F(Process, WritersThatKeepNoFileOpenOutnumberTheDescriptors) {
  ASSERT_EQ(Child("many_open_writers", run, 200).wait(), 0);
  EXPECT_THAT(read_tag(run, "x").steps, SizeIs(600));
  EXPECT_THAT(files_in(run / "0"), SizeIs(1));
}

TEST_F(Process, WhileTheDiskStallsThreadsThatComeAndGoTakeNoMoreMemory) {
  EXPECT_EQ(Child("stalled_memory", run).wait(), 0);
}

TEST_F(Process, ALimitThatCutsTheEndingShortDamagesNothing) {
  for (long bytes = 0; bytes < 200; bytes += 20) {
    remove_all(run);
    ASSERT_EQ(Child("limited_at_close", run, bytes).wait(), 0);
    EXPECT_THAT(read_points(run, "x"), SizeIs(1)) << bytes;
  }
}

TEST_F(Process, RealFaultsLoseNothingUnderEitherPolicy) {
  for (const char* const fault :
       {"file_size_limit", "no_descriptors", "interrupted", "full_tmpfs"}) {
    if (sanitized && std::string_view(fault) == "no_descriptors") {
      continue;  // UBSan needs descriptors of its own.
    }
    for (const int drop : {0, 1}) {
      remove_all(run);
      const int status = Child(fault, run, drop).wait();
      if (status == 77) {
        GTEST_SKIP() << "the other faults passed, but this process may not mount a tmpfs";
      }
      ASSERT_EQ(status, 0) << fault;
      EXPECT_EQ(steps_of(read_points(run, "x")), steps_between(0, 1000)) << fault;
    }
  }
}

}  // namespace

}  // namespace ringscribe::test
