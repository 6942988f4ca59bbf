#include <cmath>
#include <map>
#include <numeric>

#include "job/job_test.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class RecordMany : public RunTest {
 protected:
  static std::vector<std::string> summaries_in(const std::filesystem::path& directory) {
    std::vector<std::string> events;
    for (const wire::Event& event : read_events(directory)) {
      if (event.has_summary()) {
        events.push_back(event.SerializeAsString());
      }
    }
    return events;
  }

  /// Checks that the two give the same events and the same counters.
  void expect_same(const WriterOptions& options, const std::function<void(const Writer&)>& at_once,
                   const std::function<void(const Writer&)>& loop) {
    const std::string name = std::to_string(++pairs_);
    const Writer one(root / ("many" + name), messages.collect(options));
    const Writer other(root / ("loop" + name), messages.collect(options));
    at_once(one);
    loop(other);
    one.close();
    other.close();
    EXPECT_THAT(summaries_in(other.directory()), testing::Not(IsEmpty()));
    EXPECT_TRUE(summaries_in(one.directory()) == summaries_in(other.directory())) << name;
    EXPECT_EQ(one.stats().accepted, other.stats().accepted);
    EXPECT_EQ(one.stats().written, other.stats().written);
    EXPECT_EQ(one.series().back().recorded, other.series().back().recorded);
    EXPECT_EQ(one.series().back().skipped, other.series().back().skipped);
  }

  std::vector<double> raw(std::string_view tag, bool apply_restarts = false) {
    return read_tag(run, tag, {.apply_restarts = apply_restarts, .raw = true}).numbers;
  }

  Messages messages;

 private:
  int pairs_ = 0;
};

/// The steps start below zero, repeat once, and if they are many come to need every size of varint.
std::int64_t awkward_step(std::size_t index, std::size_t count) {
  if (index + 60 < count || count < 100) {
    return static_cast<std::int64_t>(index) - (index < 9 ? 4 : 5);
  }
  return std::int64_t{1} << std::max(index + 63 - count, 12UL);
}

TEST_F(RecordMany, GivesTheFileThatALoopWould) {
  const std::vector<std::pair<WriterOptions, SeriesOptions>> settings{
      {{}, {}},
      {{.rotate_bytes = 10'000}, {}},
      {{.exact_scalars = true}, {}},
      {{.pack_scalars = true}, {}},
      {{.record_if = every_n_steps(3)}, {.record_if = [](std::int64_t step) { return step != 6; }}},
      {{.merge_wait = std::chrono::hours(1)}, {.reduce = Reduce::sum}},
      {{.merge_wait = std::chrono::hours(1)}, {.window = {.steps = 7}}}};
  for (const auto& [options, of_series] : settings) {
    for (const std::size_t count : {20UL, 3000UL}) {
      std::vector<std::int64_t> steps(count);
      std::vector<float> values(2 * count);
      std::vector<bool> mask(count);
      std::iota(values.begin(), values.end(), 0.5F);
      for (std::size_t i = 0; i < count; ++i) {
        steps[i] = awkward_step(i, count);
        mask[i] = i % 5 != 1;
      }
      for (const bool masked : {false, true}) {
        expect_same(
            options,
            [&, &of_series = of_series](const Writer& writer) {
              EXPECT_TRUE(writer.scalar_series("x", of_series)
                              .record_many({values.data(), {count}, {2}}, steps,
                                           masked ? OptionalArray(mask) : OptionalArray(), 1234.5));
            },
            [&, &of_series = of_series](const Writer& writer) {
              const ScalarSeries series = writer.scalar_series("x", of_series);
              for (std::size_t i = 0; i < count; ++i) {
                (!masked || mask[i]) && series.record(values[2 * i], Step(steps[i]).at(1234.5));
              }
            });
      }
    }
  }
}

TEST_F(RecordMany, ScalarsTakeGroupsAndArrays) {
  for (const std::size_t count : {3UL, 2000UL}) {
    std::vector<int> steps(count);
    std::iota(steps.begin(), steps.end(), 1);
    const std::vector<double> halves(count, 0.5);
    expect_same(
        {.record_if = stride_gate(2)},
        [&](const Writer& writer) {
          EXPECT_TRUE(writer.worker({.prefix = "w"})
                          .scalars({{"a", steps}, {"g", {{"b", halves}}}}, steps, std::nullopt, 5));
        },
        [&](const Writer& writer) {
          const Writer worker = writer.worker({.prefix = "w"});
          for (const int step : steps) {
            worker.scalars({{"a", step}, {"g", {{"b", 0.5}}}}, Step(step).at(5));
          }
        });
  }
  const Writer writer(run);
  writer.scalars(std::map<std::string, std::map<std::string, int>>{{"m", {{"n", 1}, {"o", 2}}}}, 0);
  writer.scalars(std::map<std::string, std::vector<int>>{{"p", {1, 2}}}, std::array{3, 4});
  EXPECT_THAT(tags_of(flushed(writer)), ElementsAre("m/n", "m/o", "p", "p"));
}

TEST_F(RecordMany, RefusesWhatDoesNotFitAndRecordsNothingOfIt) {
  const Writer writer(run);
  const ScalarSeries series = writer.scalar_series("x");
  const std::array three{1, 2, 3};
  EXPECT_THAT(refusal([&] { series.record_many(three, std::array{1, 2}); }),
              AllOf(HasSubstr("int32[2]"), HasSubstr("int32[3]")));
  EXPECT_THAT(refusal([&] { series.record_many(three, std::array{1.0, 2.0, 3.0}); }),
              HasSubstr("integers"));
  EXPECT_THAT(refusal([&] { series.record_many(three, three, std::array{true}); }),
              HasSubstr("mask"));
  EXPECT_THAT(refusal([&] { series.record_many(three, 1, std::array{true}); }), HasSubstr("mask"));
  EXPECT_THAT(refusal([&] { series.record_many({1}, std::array{~0UL}); }),
              HasSubstr("does not fit"));
  EXPECT_THAT(refusal([&] { series.record_many({three.data(), {1L << 40}, {0}}, 1); }),
              HasSubstr("1 GiB"));
  EXPECT_THAT(refusal([&] { writer.scalars({{"a", three}, {"b", std::array{1}}}, three); }),
              HasSubstr("\"b\""));
  EXPECT_FALSE(series.record_many(ArrayView(), ArrayView()));
  EXPECT_FALSE(series.record_many(three, 1, std::array{0, 0, 0}));
  const RecordIf off(false);
  EXPECT_FALSE(
      series.record_many([]() -> ArrayView { throw std::logic_error("evaluated"); }, three));
  EXPECT_THAT(flushed(writer), IsEmpty());
}

TEST_F(RecordMany, ANanInAnArrayHasHeldPointsWritten) {
  const Writer writer(run, {.flush_interval = std::chrono::hours(1)});
  std::vector<double> values(1000, 1);
  values[777] = 1e39;
  writer.scalar_series("x").record_many(values, steps_between(0, 1000));
  EXPECT_TRUE(eventually([&] { return read_points(run).size() == 1000; }));
}

TEST_F(RecordMany, ValuesOfOneStepPoolAcrossCallsAndWorkers) {
  const Writer writer(Runtime({.ring_bytes = 1024}), run,
                      messages.collect({.merge_wait = std::chrono::hours(1)}));
  std::vector<double> large(70'000);
  std::iota(large.begin(), large.end(), 0.1);
  on_threads(3, [&](int index) {
    const ScalarSeries series = writer.scalar_series("x");
    series.record_many({10 * index, 300}, 5);
    series.record(index, 5);
    series.record_many(std::span(large).first(index == 0 ? 70'000 : 100), 6);
  });
  writer.close();
  const double sum =
      std::reduce(large.begin(), large.end()) + (2 * std::reduce(large.data(), &large[100]));
  EXPECT_EQ(in_python_loader(run, "x"), (Points{{5, 933.0 / 9}, {6, sum / 70'200}}));
  EXPECT_EQ(in_default_loader(run, "x/count"), (Points{{5, 9}, {6, 70'200}}));
  EXPECT_EQ(in_default_loader(run, "x/min"), (Points{{5, 0}, {6, 0.1}}));
  EXPECT_EQ(in_default_loader(run, "x/max"), (Points{{5, 300}, {6, large.back()}}));
  const std::vector<double> values = raw("x");
  EXPECT_THAT(values, SizeIs(70'209));
  EXPECT_NEAR(std::reduce(values.begin(), values.end()), sum + 933, 1e-3);
  EXPECT_EQ(writer.stats().written, 9);
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(RecordMany, AStepThatGetsMoreAfterAFlushIsWrittenAgainAndKeepsEachValueOnce) {
  const Writer writer(run);
  const ScalarSeries series = writer.scalar_series("x", {.reduce = Reduce::mean});
  series.record_many({{10.0, 20.0, std::nan(""), 1.0, 2.0, 3.0}, {2, 3}}, std::array{1, 2},
                     {{1, 1, 0, 0, 0, 1}, {2, 3}});
  writer.flush();
  series.record_weighted(8, 4, 2);
  writer.close();
  EXPECT_EQ(in_default_loader(run, "x"), (Points{{1, 15}, {2, 7}}));
  EXPECT_EQ(in_default_loader(run, "x/count"), (Points{{1, 2}, {2, 2}}));
  EXPECT_THAT(raw("x", true), ElementsAre(10, 20, 3, 8));
}

TEST_F(RecordMany, GoingBackAbandonsRawValuesToo) {
  const Writer writer(run, messages.collect());
  const ScalarSeries series = writer.scalar_series("x");
  series.record(7, 0);
  for (const int step : {1, 2, 3, 2}) {
    series.record_many({step, step}, step);
    writer.flush();
  }
  EXPECT_THAT(raw("x", true), ElementsAre(7, 1, 1, 2, 2));
  EXPECT_EQ(in_default_loader(run, "x"), (Points{{0, 7}, {1, 1}, {2, 2}}));
}

TEST_F(RecordMany, ASeriesWithItsOwnReductionTakesTheValuesOneByOne) {
  const Writer writer(Runtime(), run);
  writer.scalar_series("sum", {.reduce = Reduce::sum}).record_many({1, 2, 4}, 0);
  writer.scalar_series("window", {.window = {.steps = 5}}).record_many({1, 2, 6}, 0);
  writer.scalar_series("own", {.per_thread = true}).record_many({1, 3}, 0);
  writer.close();
  EXPECT_EQ(in_default_loader(run, "sum"), (Points{{0, 7}}));
  EXPECT_EQ(in_default_loader(run, "window/count"), (Points{{0, 3}}));
  EXPECT_EQ(in_default_loader(run, "own/thread-0/count"), (Points{{0, 2}}));
  EXPECT_EQ(writer.stats().written, 3);
}

using PooledJob = JobTest;

TEST_F(PooledJob, RanksGiveTheMeanOfAllValuesAndNoMeanOfMeans) {
  const std::vector<Writer> ranks = open_ranks(2);
  ranks[0].scalar_series("x").record_many({10, 20, 30}, 1);
  ranks[1].scalar_series("x").record_many({300}, 1);
  ranks[1].scalar_series("x").record_many({1, 3}, 2);
  close_all(ranks);
  expect_curve("x", {{1, 90}, {2, 2}});
  expect_curve("x/count", {{1, 4}, {2, 2}});
  expect_curve("x/max", {{1, 300}, {2, 3}});
  EXPECT_THAT(read_tag(run, "x", {.raw = true}).numbers,
              testing::UnorderedElementsAre(10, 20, 30, 300, 1, 3));
  expect_nothing_to_add();
}

TEST_F(PooledJob, ARankThatRecordsSingleValuesJoinsThePool) {
  const std::vector<Writer> ranks = open_ranks(2, patient({.ranks = Ranks::sub_runs}));
  ranks[0].scalar_series("x", {.reduce = Reduce::mean}).record(3, 1);
  ranks[0].flush();
  ranks[1].scalar_series("x").record_many({10, 20}, 1);
  close_all(ranks);
  expect_curve("x/count", {{1, 3}});
  EXPECT_THAT(read_tag(run, "x", {.apply_restarts = true, .raw = true}).numbers,
              testing::UnorderedElementsAre(3, 10, 20));
}

TEST_F(RecordMany, ValuesThatAreHeldWhenPoolingBeginsJoinIt) {
  const Writer writer(run, {.merge_wait = std::chrono::hours(1)});
  const ScalarSeries series = writer.scalar_series("x", {.reduce = Reduce::mean});
  series.record(1, 0);
  series.record(2, 5);
  series.record(4, 5);
  series.record_many({10, 20}, 5);
  writer.close();
  EXPECT_THAT(raw("x", true), ElementsAre(1, 2, 4, 10, 20));
  EXPECT_EQ(in_default_loader(run, "x"), (Points{{0, 1}, {5, 9}}));
  EXPECT_EQ(in_default_loader(run, "x/count"), (Points{{0, 1}, {5, 4}}));
}

TEST_F(RecordMany, RangesThatWorkedBeforeThereWereGroupsStillDo) {
  struct Packed {
    std::string name;
    int value : 8;
  };
  const Writer writer(run);
  writer.scalars(std::vector<Packed>{{"bits", 3}}, 0);
  EpisodeLogger(writer).log(std::map<std::filesystem::path, double>{{"path", 4}});
  EXPECT_THAT(scalars_of(flushed(writer)), ElementsAre(3, 4));
}

}  // namespace
}  // namespace ringscribe::test
