#include <atomic>
#include <future>
#include <thread>

#include "executor/stamp_clock.hpp"
#include "os/waiting.hpp"
#include "support/disk_test.hpp"
#include "support/held_drain.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using namespace std::chrono_literals;

class Faults : public DiskTest {};

TEST_F(Faults, ALongOutageKeepsWhatFitsCountsTheRestAndSaysSoInTheRun) {
  for (const Overflow overflow : {Overflow::block, Overflow::drop}) {
    remove_all(run);
    const Writer writer(
        runtime, run,
        messages.collect({.overflow = overflow, .flush_interval = 1h, .retry_bytes = 10'000}));
    record(writer, 0, 10);
    writer.flush();
    disk->set_space(0, std::errc::io_error);
    for (int first = 10; first < 1010; first += 50) {
      record(writer, first, first + 50);
      EXPECT_EQ(writer.flush().code(), std::errc::io_error);
    }
    disk->set_space(FaultyDisk::unlimited);
    record(writer, 1010, 1020);
    writer.close();

    const Stats stats = writer.stats();
    EXPECT_THAT(stats.failed, AllOf(testing::Ge(750), testing::Lt(1000)));
    auto expected = steps_between(0, 1010 - static_cast<std::int64_t>(stats.failed));
    std::ranges::copy(steps_between(1010, 1020), std::back_inserter(expected));
    EXPECT_EQ(steps_of(read_points(run, "x")), expected);
    EXPECT_EQ(stats.written, expected.size());
    EXPECT_EQ(scalars_of(read_points(run, "ringscribe/failed")).back(), stats.failed);
    EXPECT_THAT(files_in(run), SizeIs(2));
  }
}

TEST_F(Faults, ADiskThatTearsOneRecordAgainAndAgainDoesNotLoseIt) {
  const Writer writer(runtime, run, messages.collect({.flush_interval = 1h}));
  record(writer, 0, 1);
  for (int round = 0; round < 5; ++round) {
    disk->set_space(round == 0 ? 10
                               : 54 + 10);  // A fresh file's version, and a part of the record.
    EXPECT_FALSE(writer.flush().ok());
  }
  disk->set_space(FaultyDisk::unlimited);
  EXPECT_TRUE(writer.close().ok());
  EXPECT_THAT(tags_of(read_points(run)), ElementsAre("x"));
}

TEST_F(Faults, TheTimerAloneWritesWhatAnOutageLeft) {
  const Writer writer(runtime, run, messages.collect({.flush_interval = 5ms}));
  disk->set_space(0);
  record(writer, 0, 10);
  ASSERT_TRUE(eventually([&] { return !messages.errors().empty(); }));
  EXPECT_FALSE(flush_from_signal(1min));
  disk->set_space(FaultyDisk::unlimited);
  ASSERT_TRUE(eventually([&] { return writer.stats().written == 10; }));
  EXPECT_THAT(read_points(run), SizeIs(10));  // With no note, since nothing was lost.
}

TEST_F(Faults, AStalledDiskTimesOutEveryWaitAndLosesNothing) {
  const Writer writer(runtime, run);
  disk->stall();
  record(writer, 0, 10);
  EXPECT_EQ(writer.flush(1ms).code(), std::errc::timed_out);
  EXPECT_EQ(writer.sync(1ms).code(), std::errc::timed_out);
  EXPECT_FALSE(flush_from_signal(1ms));
  EXPECT_THAT(writer.close(1ms).message(), HasSubstr("the time ran out"));
  disk->resume();
  EXPECT_TRUE(writer.close().ok());
  EXPECT_THAT(read_points(run), SizeIs(10));
}

TEST_F(Faults, AFlushThatTimesOutLeavesItsErrorToTheNext) {
  const Writer writer(runtime, run, messages.collect({.retry_bytes = 0}));
  disk->stall();
  disk->set_space(0);
  record(writer, 0, 10);
  EXPECT_EQ(writer.flush(0s).code(), std::errc::timed_out);
  disk->resume();
  EXPECT_FALSE(flush_from_signal(1min));
  disk->set_space(FaultyDisk::unlimited);
  EXPECT_THAT(writer.flush().message(), HasSubstr("No space"));
  EXPECT_THAT(scalars_of(read_points(run, "ringscribe/failed")), ElementsAre(10));
  EXPECT_TRUE(writer.flush().ok());
}

TEST_F(Faults, ScalarsDoNotWaitForSlowMediaWhileADeadlineRunsOut) {
  const Writer writer(runtime, run, {.flush_interval = 1h, .merge_wait = 1h});
  disk->stall(".tmp");
  writer.embedding("slow", {.vectors = {std::vector<float>(4), {2, 2}}}, 0);
  record(writer, 0, 10);
  writer.scalar_series("held", {.reduce = Reduce::mean}).record(1, 0);
  EXPECT_EQ(writer.close(1ms).code(), std::errc::timed_out);
  EXPECT_TRUE(eventually([&] { return read_tag(run, "held").steps.size() == 1; }));
  EXPECT_THAT(read_points(run, "x"), SizeIs(10));
  disk->resume();
  writer.close();
}

TEST_F(Faults, TheDefaultHandlerEndsByTellingOfAllThatWasLost) {
  testing::internal::CaptureStderr();
  const Writer writer(runtime, run);
  disk->set_space(0);
  record(writer, 0, 10);
  writer.close();
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("in all, the run has lost 10 calls"));
}

TEST_F(Faults, ADeletedRunIsWarnedOfEvenIfNothingMoreIsWritten) {
  const Writer writer(run, messages.collect());
  record(writer, 0, 1);
  writer.flush();
  remove_all(run);
  writer.close();
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("was removed")));
  EXPECT_FALSE(exists(run));
}

TEST_F(Faults, ADeletedRunIsMadeAgainAndWarnedOfOnce) {
  for (const bool keep_file_open : {true, false}) {
    Messages heard;
    const Writer writer(run / "deep", heard.collect({.compression = Compression::gzip,
                                                     .keep_file_open = keep_file_open}));
    for (int first = 0; first < 30; first += 10) {
      writer.flush();
      // The thread that compresses may be making its lock file just then.
      ASSERT_TRUE(eventually([&] {
        std::error_code busy;
        remove_all(run, busy);
        return !busy;
      }));
      record(writer, first, first + 10);
      EXPECT_EQ(steps_of(flushed(writer)), steps_between(first, first + 10));
    }
    EXPECT_EQ(writer.close().message(), "");
    EXPECT_EQ(read_tag(run, "x").steps, steps_between(20, 30));
    EXPECT_THAT(heard.warnings(), ElementsAre(HasSubstr("was removed")));
  }
}

TEST_F(Faults, ADeletedRunThatAnotherWriterHasTakenGoesOnInASubRun) {
  const Writer old(run, messages.collect());
  remove_all(run);
  const Writer fresh(run);
  record(old, 0, 3);
  record(fresh, 10, 11);
  old.flush();
  EXPECT_THAT(steps_of(flushed(fresh)), ElementsAre(10));
  EXPECT_THAT(steps_of(read_points(run / "writer-2")), ElementsAre(0, 1, 2));
}

TEST_F(Faults, ARelativeRunStaysPutWhenTheProcessChangesDirectory) {
  const auto before = std::filesystem::current_path();
  current_path(root);
  const Writer writer("rün 损失/[a]", {.rotate_bytes = 500, .compression = Compression::gzip});
  current_path(before);
  record(writer, 0, 100);
  EXPECT_TRUE(writer.close().ok());
  EXPECT_EQ(read_tag(root / "rün 损失/[a]", "x").steps, steps_between(0, 100));
}

TEST_F(Faults, ACallThatRacesWithCloseIsWrittenIfItReturnsTrue) {
  for (int round = 0; round < 30; ++round) {
    const Writer writer(run / std::to_string(round), messages.collect());
    std::atomic<std::uint64_t> accepted = 0;
    on_threads(4, [&](int thread) {
      const std::string tag = std::to_string(thread);
      if (thread == 3) {
        EXPECT_TRUE(eventually([&] { return accepted > 10; }));
        writer.close();
      }
      const auto call = [&](int step) {
        return thread == 0 ? writer.text(tag, "", step) : writer.scalars({{tag, 1}}, step);
      };
      for (int step = 0; thread == 1 ? writer.scalar(tag, 1, step) : call(step); ++step) {
        ++accepted;
      }
    });
    const Stats stats = writer.stats();
    EXPECT_THAT((std::array{stats.accepted, stats.written, stats.failed}),
                ElementsAre(accepted.load(), accepted.load(), 0));
  }
}

TEST_F(Faults, ALazyValueMayThrowLogFlushOrClose) {
  const Writer writer(run, messages.collect());
  EXPECT_THROW(writer.scalar(
                   "x", []() -> double { throw std::domain_error("lazy"); }, 0),
               std::domain_error);
  EXPECT_TRUE(writer.scalar(
      "x", [&] { return writer.scalar("inner", 1, 1) && writer.flush().ok() ? 1 : 0; }, 1));
  EXPECT_FALSE(writer.scalar("x", [&] { return writer.close().ok() ? 1 : 0; }, 2));
  EXPECT_THAT(tags_of(read_points(run)), ElementsAre("inner", "x"));
  EXPECT_EQ(writer.stats().accepted, 2);
}

TEST_F(Faults, AHandlerThatHangsHoldsUpNoWriting) {
  std::promise<void> go_on;
  const Writer first(runtime, run);
  const Writer writer(runtime, run, {.flush_interval = 1ms, .on_warning = [&](std::string_view) {
                                       go_on.get_future().wait();
                                     }});
  record(writer, 0, 100'000);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 100'000; }));
  go_on.set_value();
}

TEST_F(Faults, AWaitCanBeInterruptedAndTheWriterGoesOn) {
  const Runtime small({.ring_bytes = 1024, .payload_bytes = 1});
  const Writer writer(small, run);
  std::optional<HeldDrain> held(small);
  const std::string note(10'000, 'x');
  writer.text("note", note, 0);  // It takes the budget.
  detail::set_wait_hook([](const std::function<bool()>& wait_briefly) {
    while (!wait_briefly()) {
      if (detail::waits_may_throw()) {
        throw std::domain_error("interrupted");
      }
    }
  });
  EXPECT_THROW(writer.text("note", note, 1), std::domain_error);
  EXPECT_THROW(record(writer, 1, 100), std::domain_error);
  EXPECT_THROW(writer.flush(), std::domain_error);
  detail::set_wait_hook(nullptr);
  held.reset();
  EXPECT_TRUE(writer.text("note", note, 2));
  EXPECT_THAT(steps_of(flushed(writer, "note")), ElementsAre(0, 2));
  EXPECT_EQ(writer.stats().written, writer.stats().accepted);
}

TEST(Stamps, FollowTheSystemClockThroughJumpsAndDriftAndNeverGoBack) {
  detail::ClockSample now{.ticks = 1'000'000, .steady = 50, .wall = 1.7e9};
  detail::StampClock clock(now);
  double last = 0;
  double greatest = 0;
  // Ten hours, in which the counter gains 200 parts in a million, and the clock jumps both ways.
  for (int second = 0; second < 36'000; ++second) {
    const double rate = 3e9 * (1 + (second * 200e-6 / 36'000));
    now.wall += 1 + (second == 1000 ? -600 : 0) + (second == 20'000 ? 7200 : 0);
    now.steady += 1;
    now.ticks += static_cast<std::uint64_t>(rate);
    clock.update(now);
    const detail::Slot slot{{}, now.ticks - static_cast<std::uint64_t>(0.05 * rate), 0, 0};
    greatest = std::max(greatest, now.wall - 0.05);
    const double before = last;
    ASSERT_NEAR(clock.wall_time(slot, last), greatest, 1e-5) << second;
    ASSERT_GE(last, before);
  }
}

class Refusals : public RunTest {};

TEST_F(Refusals, OfWhatPassesALimitNameTheirCauseAndTheWriterGoesOn) {
  const Writer writer(run);
  const float one = 1;
  // Three gigabytes, which a stride of zero spares the test.
  const ArrayView huge(&one, {750'000'000}, {0});
  EXPECT_THAT(refusal([&] { writer.write("t", huge, 0); }), HasSubstr("at most 1 GiB"));
  EXPECT_THAT(refusal([&] { writer.histogram("h", huge, 0); }), HasSubstr("at most 1 GiB"));
  EXPECT_THAT(refusal([&] { writer.scalar(std::string(1 << 20, 't'), 1, 0); }),
              AllOf(HasSubstr("longer than 16384"), SizeIs(testing::Lt(500))));
  EXPECT_THAT(refusal([&] { ArrayView(&one, {1LL << 32, 1LL << 32}); }),
              HasSubstr("more elements than memory"));
  EXPECT_TRUE(writer.scalar(std::string(16'384, 't'), 1, 0));
  EXPECT_THAT(flushed(writer), SizeIs(1));
}

TEST_F(Refusals, TagsAreKeptByteForByteAndBadBytesNeverReachAFile) {
  const Writer writer(run);
  const std::vector<std::string> tags{" a b ", "[x]{y}(z)", "损失/é", "", std::string("nul\0", 4),
                                      "a\nb",  "../up"};
  for (const std::string& tag : tags) {
    EXPECT_TRUE(writer.scalar(tag, 1, 0));
  }
  EXPECT_THAT(refusal([&] { writer.scalar("caf\xE9", 1, 0); }), HasSubstr("not valid UTF-8"));
  EXPECT_THAT(refusal([&] { writer.scalars({{"fine", 1}, {"\xED\xA0\x80", 1}}, 0); }),
              HasSubstr("not valid UTF-8"));
  EXPECT_THAT(refusal([&] { writer.write_raw_pb(std::string("\x0A\x03\x0A\x01\xFF"), 0); }),
              HasSubstr("do not parse"));
  EXPECT_EQ(tags_of(flushed(writer)), tags);
  writer.scalar_series("captioned", {.display_name = "caf\xE9", .description = "**d**"})
      .record(2, 0);
  const wire::Value value = flushed(writer, "captioned").at(0).value;
  EXPECT_EQ(value.metadata().display_name(), "caf\uFFFD");
  EXPECT_EQ(value.simple_value(), 2);
}

}  // namespace

}  // namespace ringscribe::test
