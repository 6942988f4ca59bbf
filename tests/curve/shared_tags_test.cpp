
#include <barrier>
#include <map>
#include <thread>

#include "support/fixture.hpp"
#include "support/reading.hpp"
#include "support/viewers.hpp"

namespace ringscribe::test {
namespace {

using testing::Each;
using testing::FieldsAre;

class SharedTags : public RunTest {
 protected:
  /// Only a flush, or what a test is about, releases a point.
  WriterOptions patient(WriterOptions options = {}) {
    options.merge_wait = std::chrono::hours(1);
    return messages.collect(options);
  }

  Messages messages;
};

TEST_F(SharedTags, EveryKindIsMergedByStepAndOnlyLateMediaGoToTheirThread) {
  const Writer writer(run, patient());
  const std::vector<float> triple{0, 1, 0};
  const auto record = [&](int step) {
    writer.scalars({{"scalar", step}, {"own" + std::to_string(step), 0}}, step);
    writer.text("text", "hello", step);
    writer.mesh("mesh", {{triple, {1, 3}}}, step);
  };
  record(0);
  writer.flush();
  for (const int step : {6, 5, 2}) {
    on_threads(1, [&](int) { record(step); });
  }
  writer.flush();
  on_threads(1, [&](int) {
    set_thread_name("slow");
    record(3);
  });
  writer.close();
  for (const char* const tag : {"text", "mesh_VERTEX"}) {
    EXPECT_THAT(steps_of(read_points(run, tag)), ElementsAre(0, 2, 5, 6));
  }
  for (const char* const tag : {"text/slow", "mesh/slow_VERTEX"}) {
    EXPECT_THAT(steps_of(read_points(run, tag)), ElementsAre(3));
  }
  EXPECT_EQ(in_default_loader(run, "scalar"), (Points{{0, 0}, {2, 2}, {3, 3}, {5, 5}, {6, 6}}));
  EXPECT_THAT(writer.stats(), FieldsAre(15, 15, 0, 0, testing::Ge(2), testing::_));
  EXPECT_THAT(messages.warnings(), SizeIs(2));
}

TEST_F(SharedTags, EachTagOfAnEventKeepsItsOwnOrder) {
  const Writer writer(run, patient());
  const std::vector<Parameter> model{{"w", {1.0, 2.0}}};
  writer.scalar("layer1-w/max", 0, 0);
  on_threads(1, [&](int) { writer.scalar("layer1-w/max", 0, 1); });
  log_model_statistics(writer, model, 3);
  writer.scalar("layer1-w/max", 0, 2);
  EXPECT_THAT(steps_of(flushed(writer, "layer1-w/max")), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(read_points(run, "layer1-w/param"), SizeIs(1));
  EXPECT_THAT(writer.stats(), FieldsAre(4, 4, 0, 0, 0, testing::_));
}

TEST_F(SharedTags, AOneThreadTagIsNotHeldAndMayRewind) {
  const Writer writer(run, patient({.flush_interval = std::chrono::milliseconds(1)}));
  for (const int step : {1, 2, 1}) {
    writer.scalar("x", 0, step);
  }
  ASSERT_TRUE(eventually([&] { return writer.stats().written == 3; }));
  writer.close();
  EXPECT_EQ(in_default_loader(run, "x"), (Points{{1, 0}}));
}

TEST_F(SharedTags, AValueIsDurableBeforeItIsShown) {
  const Writer writer(run, patient());
  writer.scalar_series("x", {.reduce = Reduce::sum}).record(1, 0);
  writer.scalar("direct", 0, 0);
  writer.request_flush();
  ASSERT_TRUE(eventually([&] { return writer.stats().written == 2; }));
  EXPECT_THAT(tags_of(read_points(run)), ElementsAre("direct"));
  EXPECT_THAT(read_tag(run, "x").numbers, ElementsAre(1));
}

TEST_F(SharedTags, HeldPointsReachTheFileWhenTheirWaitIsOver) {
  const Writer writer(run, messages.collect({.flush_interval = std::chrono::milliseconds(1),
                                             .merge_wait = std::chrono::milliseconds(5)}));
  on_threads(2, [&](int thread) {
    writer.scalar("x", 1, thread);
    writer.text("t", "hello", thread);
  });
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 4; }));
}

TEST_F(SharedTags, WorkersAtABarrierGetTheRightValuesWhileAnotherThreadFlushes) {
  constexpr int workers = 4;
  constexpr int steps = 300;
  const Writer writer(run, patient());
  const ScalarSeries mean = writer.scalar_series("mean", {.reduce = Reduce::mean});
  const HistogramSeries pooled =
      writer.histogram_series("h", {.reduce = Reduce::sum}, {.edges = {0, 2, 4}});
  {
    const std::jthread flusher([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        writer.flush();
      }
    });
    std::barrier step_done(workers);
    on_threads(workers, [&](int worker) {
      for (int step = 0; step < steps; ++step) {
        mean.record_weighted(step + worker, worker + 1, step);
        pooled.record(std::vector{worker}, step);
        step_done.arrive_and_wait();
      }
    });
  }
  writer.close();
  EXPECT_THAT(writer.stats(),
              FieldsAre(2 * workers * steps, 2 * workers * steps, 0, 0, 0, testing::_));
  std::map<std::int64_t, float> last_means;
  for (const Point& point : read_points(run, "mean")) {
    last_means[point.step] = point.value.simple_value() - static_cast<float>(point.step);
  }
  EXPECT_THAT(last_means, AllOf(SizeIs(steps), Each(testing::Pair(testing::_, 2))));
  std::map<std::int64_t, wire::Histogram> last_histograms;
  for (const Point& point : read_points(run, "h")) {
    last_histograms[point.step] = point.value.histogram();
  }
  ASSERT_THAT(last_histograms, SizeIs(steps));
  for (const auto& [step, histogram] : last_histograms) {
    EXPECT_THAT(histogram.counts(), ElementsAre(2, 2));
    EXPECT_EQ(histogram.sum(), 6);
  }
}

TEST_F(SharedTags, NewThreadsAtEachStepStillGiveOnePointAStep) {
  const Writer writer(run, patient());
  std::ignore = writer.scalar_series("x", {.reduce = Reduce::sum, .contributors = 3});
  for (int step = 0; step < 30; ++step) {
    on_threads(3, [&](int thread) { writer.scalar("x", thread + 1, step); });
  }
  EXPECT_THAT(scalars_of(flushed(writer)), AllOf(SizeIs(30), Each(6)));
}

TEST_F(SharedTags, ATagThatKeepsGettingOneStepIsWarnedOfOnce) {
  const Writer writer(run, patient());
  for (int call = 0; call < 100; ++call) {
    writer.scalar("alone", 1, call / 4);
  }
  on_threads(3, [&](int) {
    for (int step = 0; step < 20; ++step) {
      writer.scalar("together", 1, step);
    }
  });
  writer.close();
  EXPECT_THAT(in_default_loader(run, "alone"), SizeIs(25));
  EXPECT_THAT(in_default_loader(run, "together"), SizeIs(20));
  EXPECT_THAT(messages.warnings(),
              ElementsAre(AllOf(HasSubstr("\"alone\""), HasSubstr("`reduce`"))));
}

TEST_F(SharedTags, PerThreadSeriesUseNamesOrNumbersAndNeverEraseEachOther) {
  const Writer writer(Runtime(), run, patient());
  const ScalarSeries series = writer.scalar_series("x", {.per_thread = true});
  const auto on_new_thread = [&](const char* name, int step) {
    on_threads(1, [&](int) {
      set_thread_name(name);
      series.record(1, step);
    });
    writer.flush();
  };
  on_new_thread("", 5);
  on_new_thread("actor", 0);
  on_new_thread("", 6);
  on_new_thread("", 0);
  EXPECT_THAT(tags_of(read_points(run)),
              ElementsAre("x/thread-0", "x/actor", "x/thread-0", "x/thread-0.2"));
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(SharedTags, PackingPutsAThreadsStepIntoOneEventOfHalfTheSize) {
  const auto bytes_a_scalar = [&](const char* name, bool pack) {
    const Writer writer(root / name,
                        {.flush_interval = std::chrono::hours(1), .pack_scalars = pack});
    for (int step = 1000; step < 1500; ++step) {
      for (int tag = 10; tag < 30; ++tag) {
        writer.scalar("train/metric_" + std::to_string(tag), step + tag, step);
      }
    }
    writer.close();
    EXPECT_EQ(writer.stats().written, 10'000);
    return static_cast<double>(file_size(files_in(root / name).at(0))) / 10'000;
  };
  EXPECT_NEAR(bytes_a_scalar("plain", false), 54, 0.5);
  EXPECT_NEAR(bytes_a_scalar("packed", true), 26, 0.5);
  EXPECT_THAT(read_events(root / "packed"), SizeIs(501));
  EXPECT_EQ(scalars_of(read_points(root / "packed")), scalars_of(read_points(root / "plain")));
}

TEST_F(SharedTags, APackedPointIsWrittenBeforeItsTagBecomesSharedAndByTheTimer) {
  const Writer writer(
      run, patient({.flush_interval = std::chrono::milliseconds(200), .pack_scalars = true}));
  writer.scalar("x", 0, 1);
  std::ignore = writer.series();
  on_threads(1, [&](int) { writer.scalar("x", 0, 2); });
  EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(1, 2));
  writer.scalar("y", 0, 1);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 3; }));
}

TEST_F(SharedTags, ResumingLetsASharedTagGoBack) {
  const Writer writer(run, patient());
  const ScalarSeries series = writer.scalar_series("x", {.reduce = Reduce::sum});
  on_threads(2, [&](int) { series.record(1, 9); });
  EXPECT_TRUE(writer.resume_from(5).ok());
  on_threads(2, [&](int) { series.record(2, 5); });
  writer.close();
  EXPECT_EQ(in_default_loader(run, "x"), (Points{{5, 4}}));
  EXPECT_EQ(in_python_loader(run, "x"), (Points{{5, 4}}));
  EXPECT_THAT(writer.stats(), FieldsAre(4, 4, 0, 0, 0, testing::_));
}

TEST_F(SharedTags, OptionsThatCannotWorkAreRefused) {
  const Writer writer(run);
  const auto scalar_with = [&](const SeriesOptions& options) {
    return refusal([&] { std::ignore = writer.scalar_series("x", options); });
  };
  const auto histogram_with = [&](Reduce reduce, const HistogramOptions& buckets) {
    return refusal([&] { std::ignore = writer.histogram_series("h", {reduce}, buckets); });
  };
  EXPECT_THAT(scalar_with({.contributors = 2}), HasSubstr("needs `reduce`"));
  EXPECT_THAT(scalar_with({.window = {.steps = -1}}), HasSubstr("positive number of steps"));
  EXPECT_THAT(scalar_with({.window = {.percentiles = true}}), HasSubstr("need a window"));
  EXPECT_THAT(histogram_with(Reduce::min, {}), HasSubstr("can only be the sum"));
  EXPECT_THAT(histogram_with(Reduce::sum, {.buckets = 30}), HasSubstr("cannot be merged"));
  EXPECT_THAT(refusal([&] { writer.scalar_series("x").record_weighted(1, 2, 0); }),
              HasSubstr("`reduce` is the mean"));
  EXPECT_THAT(scalar_with({.reduce = Reduce::sum}), HasSubstr("already in use with other options"));
  std::ignore = writer.histogram_series("h", {Reduce::sum});
  EXPECT_THAT(refusal([&] { writer.histogram_counts("h", {{0, 1}, std::vector{1}}, 0); }),
              HasSubstr("is reduced"));
  EXPECT_THAT(refusal([] { set_thread_name("\xff"); }), HasSubstr("not UTF-8"));
}

}  // namespace
}  // namespace ringscribe::test
