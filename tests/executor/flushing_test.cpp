#include <atomic>
#include <future>

#include "enqueue/payload.hpp"
#include "executor/stamp_clock.hpp"
#include "support/faulty_disk.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Flushing = RunTest;

WriterOptions no_periodic_flush() { return {.flush_interval = std::chrono::hours(1)}; }

TEST_F(Flushing, TheTimerFiresWhenNothingElseHappens) {
  const Writer writer(run, {.flush_interval = std::chrono::milliseconds(5)});
  for (std::size_t count = 1; count <= 3; ++count) {
    writer.scalar("x", 1, count);
    ASSERT_TRUE(eventually([&] { return read_points(run).size() == count; }));
  }
}

TEST_F(Flushing, TheTimerFiresWhileAnotherWriterKeepsTheExecutorBusy) {
  const Writer quiet(run, {.flush_interval = std::chrono::milliseconds(5)});
  const ScalarSeries busy = Writer(root / "busy").scalar_series("x");
  quiet.scalar("x", 1, 0);
  for (int step = 0; quiet.stats().written == 0; ++step) {
    ASSERT_LT(step, 50'000'000);
    busy.record(1, step);
  }
}

TEST_F(Flushing, ARequestCoversEveryKind) {
  const Writer writer(run, no_periodic_flush());
  writer.scalar("x", 1, 0);
  writer.text("note", "hello", 0);
  writer.request_flush();
  EXPECT_TRUE(eventually([&] { return read_points(run).size() == 2; }));
}

TEST_F(Flushing, LeavingAsDefaultRequestsAFlush) {
  const Writer writer(run, no_periodic_flush());
  {
    const auto scope = writer.as_default();
    scalar("x", 1, 0);
  }
  EXPECT_TRUE(eventually([&] { return read_points(run).size() == 1; }));
}

TEST_F(Flushing, ASlowEncoderHoldsUpNoScalarAndAFailedOneIsCounted) {
  Messages messages;
  const Writer writer(run, messages.collect({.flush_interval = std::chrono::milliseconds(5)}));
  std::promise<void> go_on;
  detail::enqueue_payload(detail::admit(detail::WriterAccess::head(writer), "slow", Kind::text, 0),
                          {}, [wait = go_on.get_future().share()](detail::Encoding&) {
                            wait.wait();
                            throw std::runtime_error("out of ink");
                          });
  writer.scalar("x", 1, 0);
  EXPECT_TRUE(eventually([&] { return read_points(run).size() == 1; }));
  go_on.set_value();
  EXPECT_EQ(writer.flush().message(), "cannot encode \"slow\": out of ink (1 call lost)");
  EXPECT_EQ(writer.stats().failed, 1);
}

TEST_F(Flushing, AHandlerMayLogFlushThrowAndDropALastHandle) {
  const auto disk = std::make_shared<FaultyDisk>();
  const Runtime runtime = disk->start_runtime({.ring_bytes = 1024});
  const Writer other(runtime, root / "other");
  const auto sealed = std::make_shared<std::atomic<bool>>(false);
  Writer last(runtime, root / "last", {.on_sealed = [sealed](const auto&) { *sealed = true; }});
  Status nested;
  const Writer writer(runtime, run, {.on_error = [&](const Status&) {
                        if (!last.enabled()) {
                          return;
                        }
                        disk->set_space(FaultyDisk::unlimited);
                        for (int step = 0; step < 40; ++step) {
                          other.scalar("x", 1, step);
                        }
                        nested = other.flush();
                        last = Writer();
                        throw std::runtime_error("from the handler");
                      }});
  disk->set_space(0);
  writer.scalar("x", 1, 0);
  EXPECT_FALSE(writer.flush().ok());
  EXPECT_EQ(nested.code(), std::errc::resource_deadlock_would_occur);
  EXPECT_EQ(flushed(other, "x").size() + other.stats().dropped, 40);
  EXPECT_TRUE(eventually([&] { return sealed->load(); }));
}

TEST(StampClock, CountsTicksBackFromTheLatestSampleAndNeverRunsBackwards) {
  detail::StampClock clock({.ticks = 1000, .steady = 10, .wall = 500});
  double last = 0;
  const auto at = [&](std::uint64_t ticks) { return clock.wall_time({{}, ticks, 0, 0}, last); };
  clock.update({.ticks = 3000, .steady = 12, .wall = 502});
  EXPECT_DOUBLE_EQ(at(2500), 501.5);
  clock.update({.ticks = 4000, .steady = 13, .wall = 900});  // The system clock jumps ahead,
  EXPECT_DOUBLE_EQ(at(3500), 899.5);
  clock.update({.ticks = 5000, .steady = 14, .wall = 100});  // and back.
  EXPECT_DOUBLE_EQ(at(4500), 899.5);
}

}  // namespace
}  // namespace ringscribe::test
