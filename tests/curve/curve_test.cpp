// What a point is, for the workers of one writer, against simple models.

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "support/fixture.hpp"
#include "support/property.hpp"
#include "support/viewers.hpp"

namespace ringscribe::test {
namespace {

using testing::Pair;
using Weighted = std::vector<std::pair<double, double>>;

/// A run with the tag `x`, and workers that record it.
class Rig {
 public:
  explicit Rig(const SeriesOptions& series = {}, WriterOptions options = {})
      : writer(run(), messages.collect(std::move(options))) {
    for (int worker = 0; worker < 6; ++worker) {
      series_.push_back(
          writer.worker({.name = "w" + std::to_string(worker)}).scalar_series("x", series));
    }
  }

  void add(int worker, std::int64_t step, double value) const {
    series_.at(static_cast<std::size_t>(worker)).record(value, step);
  }
  [[nodiscard]] const ScalarSeries& series(int worker) const {
    return series_.at(static_cast<std::size_t>(worker));
  }
  /// What TensorBoard's default loader shows after the close.
  [[nodiscard]] Points shown(std::string_view tag = "x") const {
    EXPECT_TRUE(writer.close().ok());
    return in_default_loader(run(), tag);
  }
  [[nodiscard]] std::filesystem::path run() const { return directory_.path() / "run"; }

 private:
  TemporaryDirectory directory_;

 public:
  Messages messages;
  Writer writer;

 private:
  std::vector<ScalarSeries> series_;
};

int pick(int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); }

/// Any wait and any memory give the same points.
WriterOptions any_timing() {
  return {.merge_wait = std::chrono::milliseconds(pick(2) * 10'000),
          .merge_bytes = pick(2) == 0 ? 1000U : 1U << 24U};
}

float reduced(Reduce reduce, const Weighted& weighted) {
  double sum = 0;
  double weighted_sum = 0;
  double weights = 0;
  for (const auto& [value, weight] : weighted) {
    sum += value;
    weighted_sum += value * weight;
    weights += weight;
  }
  const std::array results{weighted_sum / weights, weighted_sum / weights, sum,
                           std::ranges::min(weighted).first, std::ranges::max(weighted).first};
  return static_cast<float>(results.at(static_cast<std::size_t>(reduce)));
}

TEST(CurveModel, APointIsTheReductionOfItsStepWhateverIsFlushedWhen) {
  check_property(
      [] {
        const auto reduce = static_cast<Reduce>(pick(5));
        const Rig rig({.reduce = reduce}, any_timing());
        std::map<std::int64_t, Weighted> values;
        std::array<std::int64_t, 4> steps{};
        for (int call = 0; call < 150; ++call) {
          const int worker = pick(4);
          std::int64_t& step = steps.at(static_cast<std::size_t>(worker));
          step += reduce == Reduce::none ? pick(3) : pick(6) - 1;
          const auto [value, weight] =
              values[step].emplace_back(pick(100) - 50, reduce == Reduce::mean ? 1 + pick(8) : 1);
          reduce == Reduce::mean ? rig.series(worker).record_weighted(value, weight, step)
                                 : rig.series(worker).record(value, step);
          if (pick(12) == 0) {
            rig.writer.flush();
          }
        }
        Points expected;
        for (const auto& [step, all] : values) {
          expected.emplace_back(step, reduced(reduce, all));
        }
        RC_ASSERT(rig.shown() == expected);
        RC_ASSERT(rig.writer.stats().written == 150U);
      },
      40);
}

TEST(CurveModel, WindowsOfStepsMatchTheirPointsWhateverIsFlushedWhen) {
  check_property(
      [](bool shared) {
        const int width = 1 + pick(9);
        const Rig rig({.window = {.steps = width}}, any_timing());
        std::map<int, std::pair<int, Weighted>> windows;
        for (int step = -20, calls = 0; calls < 60; ++calls, step += pick(3)) {
          const double value = pick(100);
          auto& window = windows.try_emplace((step + (20 * width)) / width, step, 0).first->second;
          window.second.emplace_back(value, 1);
          rig.add(shared ? pick(3) : 0, step, value);
          if (pick(8) == 0) {
            rig.writer.flush();
          }
        }
        std::map<std::string, Points> expected;
        for (const auto& [index, window] : windows) {
          const auto& [step, values] = window;
          expected["x"].emplace_back(step, reduced(Reduce::mean, values));
          expected["x/min"].emplace_back(step, reduced(Reduce::min, values));
          expected["x/max"].emplace_back(step, reduced(Reduce::max, values));
          expected["x/count"].emplace_back(step, static_cast<float>(values.size()));
        }
        for (const auto& [tag, points] : expected) {
          RC_ASSERT(rig.shown(tag) == points);
        }
        RC_ASSERT(rig.writer.stats().written == 60U);
      },
      40);
}

TEST(CurveModel, PercentilesAreWithinOnePercent) {
  check_property(
      [](unsigned seed) {
        const Rig rig({.window = {.steps = 1 << 20, .percentiles = true}});
        std::minstd_rand random(seed);
        std::lognormal_distribution<double> latency(pick(20) - 15, 0.1 + pick(4));
        const int zeros_and_negatives = pick(3);
        std::vector<double> values(static_cast<std::size_t>(1 + pick(6000)));
        for (double& value : values) {
          value = latency(random) * (1 - (static_cast<int>(random() % 3) * zeros_and_negatives));
          rig.add(0, 0, value);
        }
        std::ranges::sort(values);
        for (const auto& [tag, thousandths] :
             {std::pair("x/p50", 500U), {"x/p99", 990U}, {"x/p99.9", 999U}}) {
          const double exact = values[(((values.size() * thousandths) + 999) / 1000) - 1];
          RC_ASSERT(std::abs(rig.shown(tag).at(0).second - exact) <= 0.01 * std::abs(exact));
        }
      },
      40);
}

TEST(Curve, ASteadyLaggardCausesNoRewrite) {
  const Rig rig({.reduce = Reduce::sum}, {.merge_wait = {}});
  rig.add(0, 0, 1);
  rig.add(1, 0, 100);
  for (int tick = 1; tick < 3000; ++tick) {
    if (tick < 2000) {
      rig.add(0, tick, 1);
    }
    if (tick % 3 == 0) {
      rig.add(1, tick / 3, 100);
    }
  }
  const Points expected = curve_of(0, 2000, [](int step) { return step < 1000 ? 101 : 1; });
  EXPECT_EQ(rig.shown(), expected);
  EXPECT_EQ(in_python_loader(rig.run(), "x"), expected);
}

TEST(Curve, ASpreadHasTheExtremesAndTheWorkerOfTheGreatest) {
  const Rig rig({.reduce = Reduce::mean, .spread = true});
  rig.add(1, 0, 2);
  rig.add(3, 0, 8);
  rig.series(4).record_weighted(NAN, 0, 0);
  rig.writer.flush();
  rig.add(2, 0, 8);
  rig.add(1, 1, 1);
  rig.add(5, 1, NAN);
  EXPECT_THAT(rig.shown(), ElementsAre(Pair(0, 6), Pair(1, testing::IsNan())));
  EXPECT_THAT(rig.shown("x/min"), ElementsAre(Pair(0, 2), Pair(1, testing::IsNan())));
  EXPECT_THAT(rig.shown("x/max"), ElementsAre(Pair(0, 8), Pair(1, testing::IsNan())));
  EXPECT_THAT(rig.shown("x/argmax"), ElementsAre(Pair(0, 2), Pair(1, 5)));
}

TEST(Curve, AWindowCountsAReducedStepOnceHoweverOftenItIsFlushed) {
  const Rig rig({.reduce = Reduce::sum, .window = {.steps = 10}});
  for (int call = 0; call < 20; ++call) {
    rig.add(0, call / 2, 1);
    rig.writer.flush();
  }
  EXPECT_THAT(rig.shown("x/min"), ElementsAre(Pair(0, 2)));
  EXPECT_THAT(rig.shown("x/count"), ElementsAre(Pair(0, 10)));
}

TEST(Curve, ALateValueJoinsItsStepAndErasesNothing) {
  const Rig rig({.reduce = Reduce::mean}, {.merge_wait = {}});
  for (int step = 0; step < 1000; ++step) {
    rig.add(0, step, 1);
  }
  rig.writer.flush();
  rig.series(1).record_weighted(5, 3, 100);
  EXPECT_EQ(rig.shown(), curve_of(0, 1000, [](int step) { return step == 100 ? 4 : 1; }));
  EXPECT_THAT(rig.shown("x/w1"), IsEmpty());
}

TEST(Curve, ThreadsThatShareOutTheStepsGiveEachItsValue) {
  constexpr int steps = 20'000;
  for (const std::size_t memory : {std::size_t{1000}, std::size_t{1} << 24U}) {
    const Rig rig({}, {.merge_wait = {}, .merge_bytes = memory});
    for (int step = 0; step < steps; ++step) {
      // The step 9,000 gets no value, and the one before gets two.
      rig.add(step % 3, step == 9000 ? step - 1 : step, step);
    }
    Points expected = curve_of(0, steps, [](int step) { return step == 8999 ? 8999.5 : step; });
    expected.erase(expected.begin() + 9000);
    EXPECT_EQ(rig.shown(), expected);
  }
}

TEST(Curve, ACloseEndsEvenIfTheValuesOfARepairAreGone) {
  const Rig rig({.reduce = Reduce::mean}, {.merge_wait = {}});
  for (int step = 0; step < 2000; ++step) {
    rig.add(0, step, 1);
  }
  for (const int late : {1500, 1000, 500}) {
    rig.writer.flush();
    rig.add(0, late, 3);
  }
  rig.writer.flush();
  remove_all(rig.run());
  rig.writer.scalar("other", 1, 0);
  rig.writer.flush();
  EXPECT_EQ(rig.shown("other"), (Points{{0, 1}}));
}

TEST(Curve, ANaNShowsInEveryReduction) {
  for (const Reduce reduce :
       {Reduce::none, Reduce::mean, Reduce::sum, Reduce::min, Reduce::max, Reduce::last}) {
    const Rig rig({.reduce = reduce});
    rig.add(0, 0, 1);
    rig.add(1, 0, NAN);
    rig.add(2, 0, 2);
    EXPECT_THAT(rig.shown(), ElementsAre(Pair(0, testing::IsNan())));
  }
}

TEST(Curve, LastIsTheMeanOfEachWorkersLastValue) {
  const Rig rig({.reduce = Reduce::last});
  for (const int value : {100, 7, 1}) {
    rig.add(0, 4, value);
    rig.add(1, 4, value + 2);
    rig.writer.flush();
  }
  EXPECT_THAT(rig.shown(), ElementsAre(Pair(4, 2)));
}

TEST(Curve, AWorkerThatRepeatsAStepAfterGoingBackHasStartedOver) {
  const Rig rig;
  for (const int step : {1, 2, 3, 4}) {
    rig.add(0, step, 1);
    rig.add(1, step, 5);
  }
  rig.writer.flush();
  rig.add(0, 2, 3);
  EXPECT_THAT(rig.shown(), ElementsAre(Pair(1, 3), Pair(2, 4), Pair(3, 5), Pair(4, 5)));
  EXPECT_THAT(rig.messages.warnings(), SizeIs(1));
}

TEST(Curve, GoingBackOnADeclaredTagOrToNewStepsAbandonsNothing) {
  const Rig declared({.reduce = Reduce::sum});
  for (const int step : {1, 2, 3, 2}) {
    declared.add(0, step, 1);
  }
  EXPECT_THAT(declared.shown(), ElementsAre(Pair(1, 1), Pair(2, 2), Pair(3, 1)));
  const Rig plain;
  for (const int step : {1, 4, 2, 3}) {
    plain.add(0, step, step);
  }
  EXPECT_EQ(plain.shown(), curve_of(1, 5, [](int step) { return step; }));
  EXPECT_THAT(plain.messages.warnings(), IsEmpty());
}

TEST(Curve, WindowsOfTimeFollowTheValuesTimesAndTheirStepsRise) {
  const Rig rig({.window = {.time = std::chrono::seconds(3)}});
  for (int second = 0; second < 7; ++second) {
    rig.series(second % 2).record(second, Step(5).at(3000 + second));
  }
  EXPECT_THAT(rig.shown("x/max"), ElementsAre(Pair(5, 2), Pair(6, 5), Pair(7, 6)));
}

}  // namespace
}  // namespace ringscribe::test
