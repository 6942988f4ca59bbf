// What a disk or a device that stalls does to its own writer, and to the others.

#include <thread>
#include <vector>

#include "enqueue/late_array.hpp"
#include "support/disk_test.hpp"
#include "support/held_drain.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

constexpr std::int64_t scalars_in_a_share = (64 << 20) / sizeof(detail::Slot);

class StalledWriters : public DiskTest {
 protected:
  Writer stalled_writer(const std::string& name, WriterOptions options = {}) {
    options.file_suffix = ".slow";
    const Writer writer(runtime, root / name, messages.collect(std::move(options)));
    slow_.push_back(writer);
    return writer;
  }

  void stall_them() {
    disk->stall(".slow");
    for (const Writer& writer : slow_) {
      writer.scalar("first", 0, 0);
      writer.request_flush();
    }
    disk->wait_until_stalled(static_cast<int>(slow_.size()));
  }

  /// Records until calls have been dropped for longer than a stall takes to be noticed.
  std::int64_t fill(const Writer& writer) {
    const ScalarSeries series = writer.scalar_series("x");
    std::int64_t step = 0;
    for (int refusals = 0; refusals < 20;) {
      if (series.record(0, step)) {
        ++step;
        refusals = 0;
      } else {
        ++refusals;
        std::this_thread::sleep_for(std::chrono::milliseconds(refusals));
        const HeldDrain pass(runtime);  // Or a starved drain would look like a spent share.
      }
    }
    return step;
  }

  void expect_another_writer_to_work() {
    const Writer other(runtime, run);
    for (int step = 0; step < 100'000; ++step) {
      ASSERT_TRUE(other.scalar("x", 0, step));
    }
    ASSERT_TRUE(other.histogram("h", std::vector<float>(100'000), 0));
    ASSERT_TRUE(other.sync().ok());
    ASSERT_TRUE(other.close().ok());
    EXPECT_EQ(other.stats().written, 100'001);
  }

  void TearDown() override { disk->resume(); }

 private:
  std::vector<Writer> slow_;
};

TEST_F(StalledWriters, AWriterTakesTwoMillionScalarsMeanwhileAndLosesNone) {
  const Writer writer = stalled_writer("slow", {.overflow = Overflow::drop});
  stall_them();
  const std::int64_t taken = fill(writer);
  EXPECT_GT(taken, scalars_in_a_share * 3 / 4);
  EXPECT_LT(taken, scalars_in_a_share * 5 / 4);
  expect_another_writer_to_work();
  disk->resume();
  EXPECT_TRUE(writer.close().ok());
  EXPECT_EQ(writer.stats().written, taken + 1);
  EXPECT_EQ(writer.stats().blocked_seconds, 0);
}

TEST_F(StalledWriters, ManyWritersShareTwiceThatAndLeaveRoomForOthers) {
  std::vector<Writer> writers(12);
  for (std::size_t i = 0; i < writers.size(); ++i) {
    writers[i] = stalled_writer("slow-" + std::to_string(i), {.overflow = Overflow::drop});
  }
  stall_them();
  std::int64_t taken = 0;
  for (const Writer& writer : std::span(writers).first(4)) {
    taken += fill(writer);
  }
  EXPECT_LT(taken, 2 * scalars_in_a_share);
  expect_another_writer_to_work();
}

TEST_F(StalledWriters, ArraysOfOneWriterLeaveRoomForOthers) {
  const Writer writer = stalled_writer("slow", {.overflow = Overflow::drop});
  stall_them();
  const std::vector<float> values(1 << 18);
  int taken = 0;
  while (writer.histogram("h", values, taken)) {
    ++taken;
  }
  EXPECT_EQ(taken, 63);  // A MiB each, and a little more.
  expect_another_writer_to_work();
}

TEST_F(StalledWriters, CallersThatWaitAreCountedAndWarnedOfOnce) {
  const Writer writer = stalled_writer("slow");
  stall_them();
  std::jthread caller([&] {
    for (std::int64_t step = 0; step < 2 * scalars_in_a_share; ++step) {
      writer.scalar("x", 0, step);
    }
  });
  // Until it has got nowhere for long enough to be worth a warning.
  EXPECT_TRUE(eventually([&] { return writer.stats().accepted > scalars_in_a_share * 3 / 4; }));
  for (std::uint64_t seen = 0; seen != writer.stats().accepted;) {
    seen = writer.stats().accepted;
    std::this_thread::sleep_for(std::chrono::seconds(2));
  }
  disk->resume();
  caller.join();
  EXPECT_TRUE(writer.close().ok());
  EXPECT_GE(writer.stats().blocked_seconds, 0.25);
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("blocked_seconds")));
}

TEST_F(StalledWriters, AWriterThatWaitsForADeviceDelaysNoOther) {
  const Writer writer(runtime, root / "deferring", {.overflow = Overflow::drop});
  const ArrayView late = detail::late_array(DType::float32, {1});
  ASSERT_TRUE(writer.histogram("h", late, 0));
  const std::int64_t taken = fill(writer);
  expect_another_writer_to_work();
  detail::arrival_of(late)->fill(std::vector<float>{1});
  ASSERT_TRUE(
      eventually([&] { return writer.stats().written == static_cast<std::uint64_t>(taken) + 1; }));
}

TEST_F(StalledWriters, AStalledCompressionHoldsUpNoOtherClose) {
  const WriterOptions options{.compression = Compression::gzip};
  const Writer slow(runtime, root / "slow", options);
  slow.scalar("x", 0, 0);
  disk->stall(".tmp");
  const std::jthread closing([&] { slow.close(); });
  disk->wait_until_stalled();
  const Writer other(runtime, run, {.on_sealed = [](const auto&) {}});
  other.scalar("x", 0, 0);
  EXPECT_TRUE(other.close().ok());
  disk->resume();
}

TEST_F(StalledWriters, AFailedWriteOfAFullBufferLosesNothingThatFitsTheRetry) {
  const Writer writer(runtime, run, messages.collect({.flush_interval = std::chrono::hours(1)}));
  disk->set_space(1'300'000);
  for (int step = 0; step < 100'000; ++step) {
    writer.scalar("x", step, step);
  }
  EXPECT_FALSE(writer.flush().ok());
  disk->set_space(FaultyDisk::unlimited);
  writer.close();
  EXPECT_EQ(writer.stats().written, 100'000);
  EXPECT_TRUE(read_tag(run, "x").steps == steps_between(0, 100'000));
}

}  // namespace
}  // namespace ringscribe::test
