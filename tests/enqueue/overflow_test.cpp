#include <atomic>
#include <optional>
#include <thread>

#include "enqueue/payload_pool.hpp"
#include "support/fixture.hpp"
#include "support/held_drain.hpp"

namespace ringscribe::test {
namespace {

/// A runtime with rings of 32 slots, whose draining can be held up.
class FullRing : public RunTest {
 protected:
  Writer stalled_writer(Overflow overflow) {
    Writer writer(runtime, run, {.overflow = overflow});
    writer.scalar("first", 0, 0);
    writer.flush();
    held.emplace(runtime);
    return writer;
  }

  Runtime runtime{{.ring_bytes = 1024, .payload_bytes = 100'000}};
  std::optional<HeldDrain> held;
};

TEST_F(FullRing, DropRefusesAtOnceAndCountsExactly) {
  const Writer writer = stalled_writer(Overflow::drop);
  const ScalarSeries series = writer.scalar_series("x");
  for (int step = 0; step < 100; ++step) {
    EXPECT_EQ(series.record(step, step), step < 32);
  }
  EXPECT_FALSE(writer.text("note", "no room", 0));
  held.reset();
  EXPECT_THAT(flushed(writer, "x"), SizeIs(32));
  EXPECT_TRUE(series.record(1, 100));
  writer.close();
  const Stats stats = writer.stats();
  EXPECT_THAT((std::array{stats.accepted, stats.written, stats.dropped, stats.failed}),
              ElementsAre(34, 34, 69, 0));
}

TEST_F(FullRing, AValueWhoseConversionRecordsCannotOverrunIt) {
  struct Chatty {
    const Writer* writer;
    operator double() const { return writer->scalar("inner", 0, 0) ? 1 : 0; }
  };
  const Writer writer = stalled_writer(Overflow::drop);
  const ScalarSeries series = writer.scalar_series("series");
  for (int step = 0; step < 50; ++step) {
    series.record(Chatty{&writer}, step);
    writer.scalar("by tag", Chatty{&writer}, step);
  }
  EXPECT_EQ(writer.stats().accepted, 1 + 32);
  held.reset();
  EXPECT_TRUE(writer.flush().ok());
  EXPECT_EQ(writer.stats().written, 1 + 32);
}

TEST_F(FullRing, AGroupThatDoesNotFitIsDroppedWhole) {
  const Writer writer = stalled_writer(Overflow::drop);
  for (int step = 0; step < 12; ++step) {
    EXPECT_EQ(writer.scalars({{"a", 1}, {"b", 2}, {"c", 3}}, step), step < 10);
  }
  held.reset();
  EXPECT_THAT(scalars_of(flushed(writer, "ringscribe/dropped")), ElementsAre(2));
  EXPECT_THAT(read_points(run), SizeIs(31 + 1));
  EXPECT_EQ(writer.stats().dropped, 2);
}

TEST_F(FullRing, BlockWaitsAndLosesNothing) {
  const Writer writer = stalled_writer(Overflow::block);
  std::jthread producer([&] {
    for (int step = 0; step < 1000; ++step) {
      EXPECT_TRUE(writer.scalar("x", step, step));
    }
  });
  EXPECT_TRUE(eventually([&] { return writer.stats().accepted == 33; }));
  held.reset();
  producer.join();
  EXPECT_THAT(flushed(writer, "x"), SizeIs(1000));
  EXPECT_EQ(writer.stats().dropped, 0);
}

TEST_F(FullRing, DropRefusesArraysPastTheBudget) {
  const Writer writer = stalled_writer(Overflow::drop);
  const std::vector<float> values(10'000);
  for (int step = 0; step < 4; ++step) {
    EXPECT_EQ(writer.histogram("h", values, step), step < 2);
  }
  EXPECT_FALSE(writer.histogram("h", std::vector(values), 4));
  held.reset();
  EXPECT_THAT(flushed(writer, "h"), SizeIs(2));
  EXPECT_EQ(writer.stats().dropped, 3);
}

TEST_F(FullRing, ArraysLargerThanTheBudgetTravelOneAtATime) {
  const Writer writer(runtime, run);
  on_threads(3, [&](int thread) {
    const std::vector<float> values(thread == 0 ? 50'000 : 5'000, 1);
    for (int step = 0; step < 20; ++step) {
      EXPECT_TRUE(writer.histogram(std::to_string(thread), values, step));
    }
  });
  EXPECT_THAT(flushed(writer), SizeIs(60));
}

TEST(PayloadPool, ReusesABufferOfNearlyTheSameSize) {
  const auto pool =
      std::make_shared<detail::PayloadPool>(1 << 20, std::make_shared<detail::Wakeup>());
  const auto share = std::make_shared<detail::PayloadPool::Share>();
  const std::byte* const first = pool->lease(share, 300'000, 0, false).data();
  const std::vector<char> would_take_its_place(327'680);
  EXPECT_EQ(pool->lease(share, 301'000, 0, false).data(), first);
}

}  // namespace
}  // namespace ringscribe::test
