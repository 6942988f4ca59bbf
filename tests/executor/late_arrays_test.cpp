#include <array>
#include <cmath>
#include <thread>
#include <vector>

#include "enqueue/late_array.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using LateArrays = RunTest;

ArrayView late_number() { return detail::late_array(DType::float64, {1}); }

void fill(const ArrayView& late, double value) {
  detail::arrival_of(late)->fill(std::array{value});
}

bool record_at(const ScalarSeries& series, const ArrayView& values, std::int64_t step) {
  return series.record_many(values, ArrayView(std::array{step}));
}

TEST_F(LateArrays, KeepTheOrderOfATagWhateverOrderTheyArriveIn) {
  const Writer writer(run);
  const ScalarSeries series = writer.scalar_series("x");
  const std::array late{late_number(), late_number()};
  record_at(series, late[0], 0);
  series.record(1, 1);
  record_at(series, late[1], 2);
  fill(late[1], 2);
  EXPECT_FALSE(writer.flush(std::chrono::milliseconds(20)).ok());
  EXPECT_EQ(writer.stats().written, 0);
  fill(late[0], 0);
  const std::vector<Point> points = flushed(writer, "x");
  EXPECT_THAT(steps_of(points), ElementsAre(0, 1, 2));
  EXPECT_THAT(scalars_of(points), ElementsAre(0, 1, 2));
}

TEST_F(LateArrays, DoNotKeepAFlushFromEarlierCallsOrANanFromItsFlush) {
  const Writer writer(run, {.flush_interval = std::chrono::hours(1)});
  const ArrayView late = late_number();
  writer.scalar("before", 1, 0);
  record_at(writer.scalar_series("x"), late, 0);
  EXPECT_FALSE(writer.flush(std::chrono::milliseconds(0)).ok());
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 1; }));
  const ArrayView later = late_number();
  record_at(writer.scalar_series("x"), later, 1);
  writer.scalar("loss", NAN, 0);
  fill(late, 0);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 2; }));
  fill(later, 0);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 4; }));
}

TEST_F(LateArrays, DoNotHoldUpAnotherWriter) {
  const Writer writer(run);
  const Writer other(root / "other");
  const ArrayView late = late_number();
  record_at(writer.scalar_series("x"), late, 0);
  other.scalar("y", 1, 0);
  EXPECT_THAT(flushed(other), SizeIs(1));
  fill(late, 1);
}

TEST_F(LateArrays, ThatFailAreCountedAndLetLaterCallsPass) {
  Messages messages;
  const Writer writer(run, messages.collect());
  const ArrayView late = late_number();
  writer.histogram("weights", late, 0);
  writer.scalar("x", 1, 0);
  detail::arrival_of(late)->fail("the device is gone");
  EXPECT_FALSE(writer.close().ok());
  EXPECT_EQ(writer.stats().failed, 1);
  EXPECT_EQ(writer.stats().written, 1);
  EXPECT_THAT(messages.errors(), ElementsAre(AllOf(HasSubstr("weights"), HasSubstr("is gone"))));
}

TEST_F(LateArrays, AsAMaskLeaveOutRowsAndTheirCount) {
  const Writer writer(run);
  const ArrayView mask = detail::late_array(DType::uint8, {3});
  writer.scalar_series("x").record_many(std::array{1, 2, 3}, ArrayView(std::array{1, 2, 3}), mask);
  detail::arrival_of(mask)->fill(std::array<std::uint8_t, 3>{0, 1, 0});
  EXPECT_THAT(scalars_of(flushed(writer, "x")), ElementsAre(2));
  EXPECT_EQ(writer.stats().accepted, 1);
  EXPECT_EQ(writer.stats().written, 1);
}

TEST_F(LateArrays, BoundTheCallsThatWaitBehindThem) {
  const Writer writer(Runtime({.ring_bytes = 1 << 16}), run);
  const ScalarSeries series = writer.scalar_series("x");
  const ArrayView late = late_number();
  record_at(series, late, 0);
  constexpr std::uint64_t held = (64 << 20) / sizeof(detail::Slot);
  constexpr std::int64_t calls = held + 20'000;
  const std::jthread producer([&] {
    for (std::int64_t step = 1; step < calls; ++step) {
      series.record(0, step);
    }
  });
  EXPECT_TRUE(eventually([&] { return writer.stats().accepted > held / 2; }));
  EXPECT_FALSE(writer.flush(std::chrono::milliseconds(50)).ok());
  EXPECT_LT(writer.stats().accepted, held + 10'000);
  fill(late, 0);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == calls; }));
}

TEST_F(LateArrays, FromManyThreadsAreReducedWhole) {
  constexpr int threads = 3;
  constexpr int steps = 200;
  const Writer writer(run, {.merge_wait = std::chrono::hours(1)});
  const ScalarSeries series =
      writer.scalar_series("x", {.reduce = Reduce::sum, .contributors = threads});
  on_threads(threads, [&](int index) {
    std::vector<ArrayView> late;
    for (int step = 0; step < steps; ++step) {
      record_at(series, late.emplace_back(late_number()), step);
      if (step >= index) {
        fill(late[static_cast<std::size_t>(step - index)], step - index);
      }
    }
    for (int step = steps - index; step < steps; ++step) {
      fill(late[static_cast<std::size_t>(step)], step);
    }
  });
  const std::vector<Point> points = flushed(writer, "x");
  ASSERT_THAT(points, SizeIs(steps));
  for (const Point& point : points) {
    EXPECT_EQ(point.value.simple_value(), static_cast<float>(threads * point.step));
  }
}

}  // namespace
}  // namespace ringscribe::test
