#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "job/job_test.hpp"
#include "support/child.hpp"
#include "support/held_drain.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class Distributions : public JobTest {
 protected:
  static constexpr std::chrono::hours never_due{1};

  [[nodiscard]] std::vector<double> numbers(const std::string& tag) const {
    return read_tag(run, tag,
                    {.apply_restarts = true, .run_filter = [](auto name) { return name == "."; }})
        .numbers;
  }
  [[nodiscard]] double total(const std::string& name) const {
    return numbers("x/total/" + name).at(0);
  }
  [[nodiscard]] double sum_of(const std::string& tag) const {
    const std::vector<double> all = numbers(tag);
    return std::reduce(all.begin(), all.end());
  }
  [[nodiscard]] bool ends_idle(const std::string& tag) const {
    const std::vector<double> all = numbers(tag);
    return all.size() >= 2 && all.back() == 0 && all.end()[-2] == 0;
  }
};

class WithoutMembarrier : public Distributions, public testing::WithParamInterface<long> {};

TEST_P(WithoutMembarrier, EachValueCountsOnce) {
  Child child("without_membarrier", run, GetParam());
  const std::string line = child.read_line();
  ASSERT_EQ(child.wait(), 0);
  EXPECT_EQ(total("count"), std::stod(line.substr(1)));
  EXPECT_EQ(sum_of("x/count"), total("count"));
  EXPECT_EQ(total("mean"), 3);
}

INSTANTIATE_TEST_SUITE_P(FromTheStartAndMidway, WithoutMembarrier, testing::Values(0, 1));

TEST_F(Distributions, RefuseAnArrayThatIsEndlessOnlyByRepeating) {
  const Writer writer(run);
  const double one = 1;
  const ArrayView repeated(&one, {1'000'000, 1'000'000}, {0, 0});
  EXPECT_THAT(refusal([&] { writer.distribution("x").add(repeated); }), HasSubstr("too large"));
  EXPECT_THAT(refusal([&] { (void)Metric(repeated).value(); }), HasSubstr("too large"));
}

TEST_F(Distributions, GiveExactTotalsAndQuantilesWithinOnePercent) {
  std::mt19937 random(1);
  std::vector<double> values(20'001);
  for (double& value : values) {
    const double size = std::round(std::lognormal_distribution<double>(6, 3)(random));
    value = random() % 4 == 0 ? -size : size;
  }
  const Writer writer(run);
  const std::vector quantiles{0.0, 0.1, 0.25, 0.5, 0.999, 1.0};
  const Distribution counted = writer.distribution("x", {never_due, quantiles});
  for (const double value : std::span(values).first(5000)) {
    counted.add(value);
  }
  counted.add(std::span(values).subspan(5000));
  std::vector<float> spoiled(200, 0);
  spoiled[3] = INFINITY;
  spoiled[150] = NAN;
  counted.add(spoiled);
  counted.add(-INFINITY);
  writer.close();

  values.resize(values.size() + 198, 0);
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  EXPECT_EQ(total("count"), count);
  EXPECT_EQ(total("mean"), std::reduce(values.begin(), values.end()) / count);
  EXPECT_EQ(total("min"), values.front());
  EXPECT_EQ(total("max"), values.back());
  EXPECT_EQ(total("non_finite"), 3);
  EXPECT_GT(total("rate"), 0);
  const std::array names{"p0", "p10", "p25", "p50", "p99.9", "p100"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const double truth =
        values[static_cast<std::size_t>(std::max(std::ceil(quantiles[i] * count), 1.0)) - 1];
    EXPECT_NEAR(total(names[i]), truth, std::abs(truth) / 100) << names[i];
  }
  EXPECT_THAT(numbers("x"), ElementsAre(total("mean")));
  EXPECT_EQ(writer.series().at(0).non_finite, 3);
}

TEST_F(Distributions, AnArrayMayBringNewOctaves) {
  const Writer writer(run);
  const Distribution counted = writer.distribution("x", {never_due, {0.5}});
  counted.add(1);
  std::vector<double> values(100, 1e300);
  values[0] = values[99] = 1;
  values[50] = -1e-300;
  counted.add(values);
  writer.close();
  EXPECT_EQ(total("count"), 101);
  EXPECT_EQ(total("min"), -1e-300);
  EXPECT_NEAR(total("p50"), 1e300, 1e298);
}

/// Returns how many were counted.
std::int64_t add_threes(const Distribution& counted) {
  const std::vector<int> threes(100, 3);
  std::int64_t count = 0;
  for (int round = 0; round < 20; ++round) {
    count += counted.add(threes) ? 100 : 0;
    for (const int three : threes) {
      count += counted.add(three) ? 1 : 0;
    }
  }
  return count;
}

TEST_F(Distributions, SayWhichOutliersOfAPreparedThreadFoundNoRoom) {
  const Runtime runtime({.ring_bytes = 4096});
  const Writer writer(runtime, run, {.overflow = Overflow::drop});
  const Distribution x = writer.distribution("x", {.interval = never_due});
  writer.prepare_thread();
  int kept = 0;
  {
    const HeldDrain held(runtime);
    for (int power = -120; power < 120; ++power) {
      kept += (x.add(std::ldexp(1, power)) ? 1 : 0) + (x.add(std::ldexp(-1, power)) ? 1 : 0);
    }
  }
  writer.close();
  EXPECT_LT(kept, 480);
  EXPECT_EQ(total("count"), kept);
}

TEST_F(Distributions, LoseNothingWhileIntervalsEndAndThreadsComeAndGo) {
  const Writer writer(run);
  const Distribution counted = writer.distribution("x", {std::chrono::milliseconds(1)});
  std::atomic<std::int64_t> added = 0;
  on_threads(4, [&](int index) {
    for (int round = 0; round < 30; ++round) {
      std::jthread([&] { added += add_threes(counted); }).join();
      if (index == 0) {
        round == 20 ? writer.close() : writer.flush();
      }
    }
  });
  EXPECT_EQ(total("count"), static_cast<double>(added));
  EXPECT_EQ(sum_of("x/count"), static_cast<double>(added));
  EXPECT_THAT(numbers("x"), testing::Each(3));
}

TEST_F(Distributions, AnIdleThreadsValuesAreWrittenAndAStallIsARateOfZero) {
  const Writer writer(run);
  writer.distribution("x", {std::chrono::milliseconds(5)}).add(7);
  EXPECT_TRUE(eventually([&] { return sum_of("x/count") == 1 && ends_idle("x/rate"); }));
  EXPECT_THAT(numbers("x"), ElementsAre(7));
}

TEST_F(Distributions, AFlushEndsTheIntervalAtTheWritersStep) {
  const Writer writer(run);
  const Distribution counted = writer.worker({.prefix = "w"}).distribution("x", {never_due});
  for (const int step : {0, 0, 50}) {
    writer.set_step(step);
    counted.add(step);
    writer.flush();
    writer.flush();
  }
  EXPECT_THAT(steps_of(read_points(run, "w/x/count")), ElementsAre(0, 1, 50));
  writer.resume_from(20);
  writer.set_step(20);
  counted.add(9);
  writer.close();
  expect_curve("w/x", {{0, 0}, {1, 0}, {20, 9}});
}

TEST_F(Distributions, ObeyTheRulesThatNeedNoStep) {
  const Writer writer(run, {.record_if = every_n_steps(1000)});
  const Distribution counted = writer.distribution("x", {never_due});
  EXPECT_TRUE(counted.add(1));
  for (const Rule& rule : {Rule(false), Rule([] { return false; })}) {
    const RecordIf warming_up(rule);
    EXPECT_FALSE(counted.add(1));
    EXPECT_FALSE(counted.add({1, 1}));
  }
  const RecordIf gated(stride_gate(5));
  EXPECT_TRUE(counted.add(1));
  writer.close();
  EXPECT_EQ(total("count"), 2);
  EXPECT_FALSE(Distribution().add(1));
  EXPECT_FALSE(Writer().distribution("x").add({1}));
}

TEST_F(Distributions, TheTotalCoversEachLifeOnce) {
  for (int life = 1; life <= 3; ++life) {
    const Writer writer(run);
    for (int i = 0; i < life; ++i) {
      writer.distribution("x").add(1);
    }
    writer.close();
    EXPECT_EQ(total("count"), life * (life + 1) / 2);
  }
}

TEST_F(Distributions, RefuseBadOptionsAndOtherUsesOfTheirTag) {
  const Writer writer(run);
  const Distribution counted = writer.distribution("x");
  EXPECT_THAT(refusal([&] { (void)writer.distribution("y", {.quantiles = {99}}); }),
              HasSubstr("0.99"));
  EXPECT_THAT(refusal([&] { (void)writer.distribution("y", {.interval = {}}); }),
              HasSubstr("1 ms"));
  EXPECT_THAT(refusal([&] { (void)writer.distribution("x", {never_due}); }),
              HasSubstr("other options"));
  EXPECT_THAT(refusal([&] { writer.scalar("x", 1, 0); }), HasSubstr("distribution"));
}

TEST_F(Distributions, OfAJobPoolTheValuesOfAllRanks) {
  const std::vector<Writer> ranks = open_ranks(2);
  const DistributionOptions options{std::chrono::milliseconds(20), {0.5, 0.95}};
  ranks[0].distribution("x", options).add(std::vector(90, 10));
  ranks[1].distribution("x", options).add(std::vector(10, 1000));
  EXPECT_TRUE(eventually([&] { return ends_idle("x/rate"); }));
  close_all(ranks);
  EXPECT_EQ(total("count"), 100);
  EXPECT_EQ(sum_of("x/count"), 100);
  EXPECT_EQ(total("mean"), 109);
  EXPECT_NEAR(total("p50"), 10, 0.1);
  EXPECT_NEAR(total("p95"), 1000, 10);
  expect_nothing_to_add();
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

using Stalls = Distributions;

TEST_F(Stalls, AWindowOfTimeShowsACountOfZeroAndMovesNoLaterPoint) {
  const Writer writer(run, messages.collect());
  const ScalarSeries series =
      writer.scalar_series("x", {.window = {.time = std::chrono::milliseconds(5)}});
  series.record_many({1, 2, 3}, std::array{10, 11, 13});
  EXPECT_TRUE(eventually([&] { return numbers("x/count").size() == 4; }));
  series.record(9, 14);
  writer.close();
  expect_curve("x", {{10, 2}, {14, 9}});
  Points counts = in_default_loader(run, "x/count");
  counts.resize(5);
  EXPECT_EQ(counts, (Points{{10, 3}, {11, 0}, {12, 0}, {13, 0}, {14, 1}}));
}

TEST_F(Stalls, AWindowOfAJobShowsOneToo) {
  const std::vector<Writer> ranks = open_ranks(2);
  for (const Writer& rank : ranks) {
    rank.scalar_series("x", {.window = {.time = std::chrono::milliseconds(20)}})
        .record_many({1, 2}, std::array{0, 100});
  }
  EXPECT_TRUE(eventually([&] { return ends_idle("x/count"); }));
  close_all(ranks);
  EXPECT_EQ(sum_of("x/count"), 4);
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Stalls, ARateMeterShowsZeroAndGoesOn) {
  const Writer writer(run, messages.collect());
  RateMeter meter(writer.scalar_series("x"), std::chrono::milliseconds(20));
  ASSERT_TRUE(eventually([&] { return meter.add(1, 10); }));
  meter.add(1, 20);
  EXPECT_TRUE(eventually([&] {
    const std::vector<double> rates = read_tag(run, "x").numbers;
    return std::ranges::count(rates, 0) != 0;
  }));
  ASSERT_TRUE(eventually([&] { return meter.add(1, 30); }));
  writer.close();
  const Points shown = in_default_loader(run, "x");
  EXPECT_THAT(shown, AllOf(testing::Contains(testing::Pair(10, testing::Gt(0))),
                           testing::Contains(testing::Pair(testing::_, 0)),
                           testing::Contains(testing::Pair(30, testing::Gt(0)))));
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Stalls, ARunShorterThanItsIntervalGivesItsRate) {
  const Writer writer(run);
  const auto start = std::chrono::steady_clock::now();
  RateMeter outliving(writer.scalar_series("outliving"), never_due);
  RateMeter muted(writer.scalar_series("muted"), never_due);
  const RateMeter unused(writer.scalar_series("unused"), never_due);
  writer.set_step(7);
  outliving.add(1000);
  RateMeter(writer.scalar_series("ended"), never_due).add(1000, 8);
  const RecordIf off(false);
  muted.add(1000);
  writer.close();
  const double least =
      1000 / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  EXPECT_THAT(in_python_loader(run, "outliving"),
              ElementsAre(testing::Pair(7, testing::Ge(least))));
  EXPECT_THAT(in_python_loader(run, "ended"), ElementsAre(testing::Pair(8, testing::Ge(least))));
  EXPECT_THAT(read_points(run), SizeIs(2));
}

TEST_F(Stalls, ItemsThatAStallCutsOffKeepTheStepOfTheirCall) {
  const Writer writer(run);
  RateMeter meter(writer.scalar_series("x"), std::chrono::milliseconds(20));
  for (const int step : {100, 200}) {
    meter.add(1, step - 50);
    meter.add(1, step);
    EXPECT_TRUE(eventually(
        [&] { return std::ranges::count(steps_of(read_points(run, "x")), step + 1) != 0; }));
    EXPECT_THAT(in_default_loader(run, "x"),
                testing::Contains(testing::Pair(step, testing::Gt(0))));
  }
}

TEST_F(Distributions, WaitingForAResumeErasesNothing) {
  for (const int step : {500, 600}) {
    const Writer writer(run);
    const Distribution counted = writer.distribution("x", {std::chrono::milliseconds(1)});
    if (step == 600) {
      // This one shows that intervals have passed.
      writer.distribution("clock", {std::chrono::milliseconds(5)}).add(1);
      ASSERT_TRUE(eventually([&] { return ends_idle("clock/count"); }));
      writer.set_step(9000);
      writer.resume_from(600'000);
    } else {
      writer.set_step(step);
    }
    counted.add(step);
  }
  EXPECT_EQ(sum_of("x/count"), 2);
}

TEST_F(Distributions, AResumeForgetsTheStepThatItAbandons) {
  const Writer writer(run);
  const Distribution counted = writer.distribution("x", {never_due});
  writer.set_step(500);
  writer.resume_from(100);
  counted.add(1);
  writer.flush();
  writer.set_step(110);
  counted.add(2);
  writer.close();
  expect_curve("x", {{100, 1}, {110, 2}});
}

TEST_F(Distributions, AWarmUpIsNoPartOfTheRate) {
  const Writer writer(run);
  const Distribution counted = writer.distribution("x", {never_due});
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const auto start = std::chrono::steady_clock::now();
  {
    const RecordIf warming_up(false);
    counted.add(1);
  }
  counted.add(1);
  writer.close();
  EXPECT_GE(total("rate"),
            1 / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace
}  // namespace ringscribe::test
