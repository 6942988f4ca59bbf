#include <atomic>
#include <bit>
#include <random>

#include "executor/executor.hpp"
#include "handles/runtime_access.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Threads = RunTest;

/// Any float but a NaN, whose payload a trip through double may change.
std::uint32_t next_float_bits(std::minstd_rand& random) {
  return static_cast<std::uint32_t>(random() << 1U) & 0xFF7FFFFFU;
}

TEST_F(Threads, EightThreadsThroughRotationAreReadBackBitExactAndInOrder) {
  constexpr int threads = 8;
  constexpr int points = sanitized ? 50'000 : 250'000;
  const Writer writer(run, {.rotate_bytes = std::uint64_t{16} * points});
  on_threads(threads, [&](int thread) {
    // Two tags in turn, one by series and one by name: call order holds across both.
    const ScalarSeries series = writer.scalar_series(std::to_string(thread) + "/series");
    const std::string tag = std::to_string(thread) + "/named";
    std::minstd_rand random(static_cast<unsigned>(thread) + 1);
    for (int step = 0; step < points; ++step) {
      const auto value = std::bit_cast<float>(next_float_bits(random));
      ASSERT_TRUE(step % 2 == 0 ? series.record(value, step) : writer.scalar(tag, value, step));
    }
  });
  ASSERT_TRUE(writer.close().ok());

  struct Expected {
    std::minstd_rand random;
    std::int64_t step = 0;
    double wall_time = 0;
  };
  std::vector<Expected> expected;
  for (unsigned seed = 1; seed <= threads; ++seed) {
    expected.push_back({std::minstd_rand(seed)});
  }
  std::size_t wrong = 0;
  const auto check = [&](const wire::Event& event) {
    for (const wire::Value& value : event.summary().values()) {
      Expected& next = expected.at(static_cast<std::size_t>(value.tag()[0] - '0'));
      wrong += static_cast<std::size_t>(
          event.step() != next.step++ || event.wall_time() < next.wall_time ||
          value.tag().ends_with("series") != (event.step() % 2 == 0) ||
          std::bit_cast<std::uint32_t>(value.simple_value()) != next_float_bits(next.random));
      next.wall_time = event.wall_time();
    }
  };
  EXPECT_GT(files_in(run).size(), 10);
  for (const auto& file : files_in(run)) {
    EXPECT_EQ(for_each_event(file, check), 0);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_THAT(expected, testing::Each(testing::Field(&Expected::step, points)));
  EXPECT_EQ(writer.stats().accepted, threads * points);
  EXPECT_EQ(writer.stats().written, threads * points);
}

TEST_F(Threads, TheRingsOfExitedThreadsAreDrainedAndFreed) {
  const Runtime runtime({.ring_bytes = 4096});
  const Writer writer(runtime, run);
  // Each ring holds the runtime's eventfd, so a new ring raises that count and a freed one lowers
  // it.
  const auto& queues = detail::RuntimeAccess::executor(runtime)->queues;
  const long without_rings = queues->wakeup().use_count();
  for (int round = 0; round < 50; ++round) {
    on_threads(4, [&](int thread) {
      writer.scalar(std::to_string((round * 4) + thread), 1, 0);
      EXPECT_GT(queues->wakeup().use_count(), without_rings);
    });
  }
  EXPECT_TRUE(eventually([&] { return queues->wakeup().use_count() == without_rings; }));
  EXPECT_THAT(flushed(writer), SizeIs(200));
  EXPECT_EQ(writer.stats().accepted, 200);
}

TEST_F(Threads, FlushCoversEarlierCallsOfAllThreadsAndKinds) {
  const Writer writer(run, {.flush_interval = std::chrono::hours(1)});
  const std::vector<float> values(20'000, 1);
  on_threads(4, [&](int thread) {
    const std::string tag = std::to_string(thread);
    for (int step = 0; step < 20; ++step) {
      writer.scalar(tag, 1, step);
      writer.histogram(tag + "h", values, step);
      const std::uint64_t before = writer.stats().accepted;
      writer.flush();
      EXPECT_GE(read_points(run).size() + 3, before);  // Three calls may have been under way.
      EXPECT_THAT(read_points(run, tag + "h"), SizeIs(step + 1));
    }
  });
}

TEST_F(Threads, ATagKeepsItsOrderAcrossEncoders) {
  const Writer writer(Runtime({.encoder_threads = 4}), run);
  const std::vector<float> values(100'000, 1);
  for (int step = 0; step < 60; ++step) {
    writer.histogram("h", std::span(values).first(step % 3 == 0 ? values.size() : 1), step);
  }
  const auto steps = steps_of(flushed(writer));
  EXPECT_THAT(steps, SizeIs(60));
  EXPECT_TRUE(std::ranges::is_sorted(steps));
}

TEST_F(Threads, CallsRacingWithCloseAreWrittenRefusedOrCountedAsFailed) {
  const Runtime runtime({.ring_bytes = 4096});
  Messages messages;
  for (int round = 0; round < 20; ++round) {
    const auto directory = run / std::to_string(round);
    const Writer writer(runtime, directory, messages.collect());
    std::atomic<std::uint64_t> accepted = 0;
    on_threads(4, [&](int thread) {
      if (thread == 0) {
        EXPECT_TRUE(eventually([&] { return accepted > 50; }));
        EXPECT_TRUE(writer.close().ok());
        return;
      }
      const ScalarSeries series = writer.scalar_series(std::to_string(thread));
      for (int step = 0; thread == 1 ? writer.text("t", "x", step) : series.record(1, step);
           ++step) {
        ++accepted;
      }
    });
    const Stats stats = writer.stats();
    EXPECT_EQ(stats.accepted, accepted);
    EXPECT_EQ(stats.written, read_points(directory).size());
    EXPECT_EQ(stats.accepted, stats.written + stats.failed);
    EXPECT_LE(stats.failed, 3 * 128);
  }
}

TEST_F(Threads, ThreadsThatAddTagsAtOnceAgreeOnThem) {
  const Writer writer(run);
  on_threads(4, [&](int) {
    const RecordIf off(false);
    for (int tag = 0; tag < 3000; ++tag) {
      writer.scalar(std::to_string(tag), 1, 0);
    }
  });
  EXPECT_THAT(writer.series(),
              AllOf(SizeIs(3000), testing::Each(testing::Field(&SeriesInfo::skipped, 4))));
}

TEST_F(Threads, WritersComeAndGoWithoutMixingTheirData) {
  on_threads(3, [&](int thread) {
    for (int round = 0; round < 30; ++round) {
      const std::string name = std::to_string((thread * 100) + round);
      const Writer writer(run / name);
      writer.scalar(name, round, 0);
      writer.text("text", name, 0);
    }
  });
  for (const auto& directory : files_in(run, "")) {
    EXPECT_THAT(tags_of(read_points(directory)), ElementsAre(directory.filename(), "text"));
  }
  EXPECT_THAT(files_in(run, ""), SizeIs(90));
}

}  // namespace
}  // namespace ringscribe::test
