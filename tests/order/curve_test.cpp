// Curves alone, with no threads, files or clocks, against simple models.

#include "order/curve.hpp"

#include <cmath>
#include <deque>
#include <map>
#include <numeric>
#include <random>

#include "support/fixture.hpp"
#include "support/property.hpp"

namespace ringscribe::test {
namespace {

using detail::TagOptions;
using testing::Pair;
using Shown = std::map<std::int64_t, float>;

/// A curve for the tag `x`, with a wait of ten passes, and a viewer of what it writes.
class CurveRig final : public detail::EventSink {
 public:
  explicit CurveRig(const TagOptions& options = {})
      : curve(context_, {"x", Kind::scalar, options}, [this](detail::Trouble trouble) {
          troubles.push_back(trouble);
          late += trouble.what != detail::Trouble::What::restarted ? 1 : 0;
        }) {}

  char* append(std::size_t size, std::uint64_t calls) override {
    written_calls += calls;
    return events.emplace_back(size, '\0').data();
  }

  void add(std::uint32_t thread, std::int64_t step, double value, double weight = 1) {
    const detail::Origin origin{thread, labels_.add({"t" + std::to_string(thread % 10)})};
    curve.add({.step = step, .wall_time = now_, .value = value, .weight = weight, .origin = origin},
              shared);
  }

  void pass(int count = 1) {
    for (; count > 0; --count) {
      now_ += 1;
      curve.settle({now_, now_});
    }
  }

  void flush() {
    curve.mark();
    curve.release_marked();
  }

  /// By tag, what TensorBoard's default loader keeps: a point erases those at its step and later.
  [[nodiscard]] std::map<std::string, Shown> shown() const {
    std::map<std::string, Shown> tags;
    for (const std::string& bytes : events) {
      wire::Event event;
      EXPECT_TRUE(event.ParseFromString(bytes));
      for (const wire::Value& value : event.summary().values()) {
        Shown& points = tags[value.tag()];
        points.erase(points.lower_bound(event.step()), points.end());
        points[event.step()] = value.simple_value();
      }
    }
    return tags;
  }

 private:
  detail::WorkerLabels labels_;
  detail::CurveContext context_{*this, labels_, 10, false};
  double now_ = 0;

 public:
  detail::Curve curve;
  std::deque<std::string> events;
  std::uint64_t written_calls = 0;
  std::vector<detail::Trouble> troubles;
  std::size_t late = 0;
  bool shared = true;
};

int pick(int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); }

float reduced(Reduce reduce, const std::vector<std::pair<double, double>>& weighted) {
  double sum = 0;
  double weighted_sum = 0;
  double weights = 0;
  for (const auto& [value, weight] : weighted) {
    sum += value;
    weighted_sum += value * weight;
    weights += weight;
  }
  const std::array results{weighted_sum / weights, sum, std::ranges::min(weighted).first,
                           std::ranges::max(weighted).first};
  return static_cast<float>(results[static_cast<std::size_t>(reduce) - 1]);
}

TEST(CurveModel, WhateverHappensAViewerShowsEveryPoint) {
  check_property([] {
    CurveRig rig;
    std::array<std::int64_t, 4> steps{};
    std::array<std::uint32_t, 4> threads{1, 2, 3, 4};
    std::map<float, std::int64_t> added;
    for (int action = 0; action < 120; ++action) {
      const auto who = static_cast<std::size_t>(pick(4));
      if (const int what = pick(24); what == 0) {
        rig.flush();
      } else if (what == 1) {
        rig.curve.release_down_to(rig.curve.bytes() / 2);
      } else if (what == 2) {
        threads[who] += 10;  // A new thread inherits the label, and starts low.
        steps[who] = pick(20);
      } else if (what < 7) {
        rig.pass(1 + pick(6));
      } else {
        steps[who] += pick(6) - 1;
        added[static_cast<float>(action)] = steps[who];
        rig.add(threads[who], steps[who], action);
      }
    }
    rig.pass(11);
    std::map<float, std::int64_t> seen;
    auto tags = rig.shown();
    for (const auto& [tag, points] : tags) {
      for (const auto& [step, value] : points) {
        seen[value] = step;
      }
    }
    RC_ASSERT(seen == added);
    RC_ASSERT(rig.written_calls == added.size());
    RC_ASSERT(tags["x"].size() + rig.late == added.size());
    RC_ASSERT(!rig.curve.busy());
  });
}

TEST(CurveModel, PointsInAnyOrderWithinTheWaitAllReachTheTag) {
  check_property([](unsigned seed, std::uint8_t count) {
    std::vector<int> steps(count);
    std::iota(steps.begin(), steps.end(), -5);
    std::shuffle(steps.begin(), steps.end(), std::minstd_rand(seed));
    CurveRig rig;
    Shown expected;
    for (const int step : steps) {
      rig.add(static_cast<std::uint32_t>(1 + pick(5)), step, step);
      expected[step] = static_cast<float>(step);
      rig.pass(expected.size() % 32 == 0 ? 1 : 0);
    }
    RC_ASSERT(rig.events.empty());
    rig.pass(11);
    RC_ASSERT(rig.shown()["x"] == expected);
  });
}

TEST(CurveModel, WorkersInLockstepEndWithTheRightValueWhateverIsFlushedWhen) {
  check_property([](bool counted) {
    const auto reduce = static_cast<Reduce>(1 + pick(4));
    CurveRig rig({.reduce = reduce, .contributors = counted ? 3U : 0U});
    Shown expected;
    std::uint64_t calls = 0;
    for (std::int64_t step = 0; step < 12; ++step) {
      std::vector<std::pair<double, double>> values;
      for (int left = 1 + pick(7); left > 0; --left, ++calls) {
        const auto [value, weight] = values.emplace_back(pick(100) - 50, 1 + pick(8));
        rig.add(static_cast<std::uint32_t>(1 + pick(3)), step, value, weight);
        rig.pass(pick(3) == 0 ? pick(14) : 0);
        if (pick(6) == 0) {
          rig.flush();
        }
      }
      expected[step] = reduced(reduce, values);
    }
    rig.pass(11);
    RC_ASSERT(rig.shown() == (std::map<std::string, Shown>{{"x", expected}}));
    RC_ASSERT(rig.written_calls == calls);
  });
}

TEST(CurveModel, FreeRunningWorkersGiveOneEventAStep) {
  check_property([] {
    CurveRig rig({.reduce = Reduce::sum});
    std::array<int, 5> next{};
    Shown expected;
    for (int round = 0; round < 9; ++round) {
      for (std::uint32_t thread = 0; thread < next.size(); ++thread) {
        for (int burst = pick(12); burst > 0; --burst) {
          expected[next[thread]] += static_cast<float>(thread + 1);
          rig.add(thread + 1, next[thread]++, thread + 1);
        }
      }
      rig.pass();
    }
    rig.pass(11);
    RC_ASSERT(rig.shown()["x"] == expected);
    RC_ASSERT(rig.events.size() == expected.size());
  });
}

TEST(CurveModel, AStepIsRightWhicheverThreadsCarryItsValuesWithinTheWait) {
  check_property([](bool one_thread) {
    CurveRig rig({.reduce = Reduce::sum});
    rig.shared = !one_thread;
    std::array<int, 6> lags{};
    std::ranges::generate(lags, [] { return pick(9); });
    Shown expected;
    for (int tick = 0; tick < 50; ++tick) {
      for (const int lag : lags) {
        if (const int step = tick - lag; step >= 0 && step < 40) {
          rig.add(static_cast<std::uint32_t>(one_thread ? 1 : 1 + pick(3)), step, 1);
          expected[step] = lags.size();
        }
      }
      rig.pass();
    }
    rig.pass(11);
    RC_ASSERT(rig.shown() == (std::map<std::string, Shown>{{"x", expected}}));
    RC_ASSERT(rig.events.size() == expected.size());
    RC_ASSERT(rig.troubles.empty());
  });
}

TEST(Curve, ATaskThatLagsByMoreThanTheWaitErasesNothing) {
  CurveRig rig({.reduce = Reduce::sum});
  rig.shared = false;
  for (int tick = 0; tick < 60; ++tick) {
    if (tick >= 20) {
      rig.add(1, tick - 20, 100);
    }
    rig.add(1, tick, 1);
    rig.pass();
  }
  rig.flush();
  EXPECT_THAT(rig.shown()["x"], AllOf(SizeIs(60), testing::Each(Pair(testing::_, 1))));
  EXPECT_THAT(rig.shown()["x/t1"], SizeIs(40));
  EXPECT_EQ(rig.late, 40);
}

TEST(CurveModel, AnAlarmWritesAReductionAtOnceAndStillEndsWithTheRightValues) {
  check_property([] {
    CurveRig rig({.reduce = Reduce::sum});
    const int lag = pick(5);
    Shown expected;
    for (int tick = 0; tick < 40; ++tick) {
      rig.add(1, tick, 1);
      expected[tick] += 1;
      if (tick >= lag) {
        rig.add(2, tick - lag, 10);
        expected[tick - lag] += 10;
      }
      if (pick(9) == 0) {
        rig.curve.mark();
        rig.curve.draft_marked();
        RC_ASSERT(rig.shown()["x"] == expected);
      }
      rig.pass();
    }
    rig.pass(11);
    RC_ASSERT(rig.shown() == (std::map<std::string, Shown>{{"x", expected}}));
    RC_ASSERT(lag != 0 || rig.events.size() == expected.size());
    RC_ASSERT(rig.written_calls == 80U - static_cast<unsigned>(lag));
    RC_ASSERT(!rig.curve.busy());
  });
}

TEST(CurveModel, AnAlarmLeavesWindowsOverAReductionRight) {
  check_property([] {
    const TagOptions options{.reduce = Reduce::sum, .window = {.steps = 1 + pick(7)}};
    CurveRig rig(options);
    const int lag = pick(5);
    // What the values up to a tick give when nothing is written early.
    const auto undisturbed = [&](int last) {
      CurveRig calm(options);
      for (int tick = 0; tick <= last; ++tick) {
        calm.add(1, tick, tick);
        if (tick + lag <= last) {
          calm.add(2, tick, 100);
        }
      }
      calm.flush();
      return calm.shown();
    };
    for (int tick = 0; tick < 40; ++tick) {
      rig.add(1, tick, tick);
      if (tick >= lag) {
        rig.add(2, tick - lag, 100);
      }
      if (pick(9) == 0) {
        rig.curve.mark();
        rig.curve.draft_marked();
        RC_ASSERT(rig.shown() == undisturbed(tick));
      }
      rig.pass();
    }
    rig.pass(22);
    RC_ASSERT(rig.shown() == undisturbed(39));
    RC_ASSERT(rig.written_calls == 80U - static_cast<unsigned>(lag));
    RC_ASSERT(!rig.curve.busy());
  });
}

TEST(Curve, AnAlarmDuringARollbackKeepsTheNewValues) {
  CurveRig rig({.reduce = Reduce::mean});
  rig.shared = false;
  for (int step = 0; step < 4; ++step) {
    rig.add(1, step, 1);
  }
  rig.pass(11);
  rig.add(1, 1, 2);
  rig.curve.mark();
  rig.curve.draft_marked();
  rig.add(1, 2, 2);
  rig.flush();
  EXPECT_THAT(rig.shown(), ElementsAre(Pair("x", Shown{{0, 1}, {1, 2}, {2, 2}})));
}

TEST(Curve, AStepThatIsReopenedDuringAnAlarmKeepsAllItsValues) {
  CurveRig rig({.reduce = Reduce::sum});
  rig.add(1, 0, 1);
  rig.curve.mark();
  rig.curve.draft_marked();
  rig.add(1, 1, 1);
  rig.pass(22);
  rig.curve.mark();
  rig.add(2, 1, 10);
  rig.curve.draft_marked();
  rig.add(3, 1, 100);
  rig.flush();
  EXPECT_EQ(rig.shown()["x"], (Shown{{0, 1}, {1, 111}}));
}

TEST(Curve, ALatePointKnowsWhatClosedItsStep) {
  CurveRig rig({.reduce = Reduce::sum});
  const auto fill = [&](int first) {
    for (int step = first; step < first + 10; ++step) {
      rig.add(1, step, 1);
    }
  };
  fill(0);
  rig.pass(11);
  fill(10);
  rig.flush();
  fill(20);
  rig.curve.release_down_to(0);
  for (const int step : {5, 15, 25}) {
    rig.add(2, step, 1);
  }
  using detail::ClosedBy;
  EXPECT_THAT(rig.troubles, ElementsAre(testing::FieldsAre(testing::_, ClosedBy::wait),
                                        testing::FieldsAre(testing::_, ClosedBy::flush),
                                        testing::FieldsAre(testing::_, ClosedBy::memory)));
}

TEST(Curve, ASpreadHasTheExtremesAndTheWorkerOfTheGreatest) {
  CurveRig rig({.reduce = Reduce::mean, .spread = true});
  rig.add(1, 0, 2);
  rig.add(3, 0, 8);
  rig.add(4, 0, NAN, 0);
  rig.flush();
  rig.add(2, 0, 8);
  rig.add(1, 1, 1);
  rig.add(5, 1, NAN);
  rig.flush();
  auto shown = rig.shown();
  EXPECT_THAT(shown["x"], ElementsAre(Pair(0, 6), Pair(1, testing::IsNan())));
  EXPECT_THAT(shown["x/min"], ElementsAre(Pair(0, 2), Pair(1, testing::IsNan())));
  EXPECT_THAT(shown["x/max"], ElementsAre(Pair(0, 8), Pair(1, testing::IsNan())));
  EXPECT_THAT(shown["x/argmax"], ElementsAre(Pair(0, 2), Pair(1, 5)));
}

TEST(Curve, AKnownNumberOfContributorsClosesAStepAtOnce) {
  CurveRig rig({.reduce = Reduce::mean, .contributors = 2});
  rig.add(1, 0, 1);
  rig.add(1, 0, 2);
  rig.pass(3);
  EXPECT_THAT(rig.events, IsEmpty());
  rig.add(2, 0, 6);
  rig.add(2, 0, NAN, 0);
  rig.pass();
  EXPECT_THAT(rig.shown()["x"], ElementsAre(Pair(0, 3)));
}

TEST(Curve, ThreadsThatHaveEndedDoNotCloseAStepForThoseToCome) {
  for (const std::size_t contributors : {0U, 2U}) {
    CurveRig rig({.reduce = Reduce::sum, .contributors = contributors});
    std::uint32_t thread = 0;
    for (const int step : {0, 0, 1, 2, 1, 2}) {
      rig.add(++thread, step, 1);
      rig.curve.forget(thread);
      rig.pass(thread == 2 ? 20 : 2);
    }
    rig.flush();
    EXPECT_THAT(rig.shown()["x"], ElementsAre(Pair(0, 2), Pair(1, 2), Pair(2, 2)));
  }
}

TEST(Curve, AWindowCountsAReducedStepOnceHoweverOftenItIsFlushed) {
  CurveRig rig({.reduce = Reduce::sum, .window = {.steps = 10}});
  for (int call = 0; call < 20; ++call) {
    rig.add(1, call / 2, 1);
    rig.flush();
  }
  EXPECT_THAT(rig.shown()["x/min"], ElementsAre(Pair(0, 2)));
  EXPECT_THAT(rig.shown()["x/count"], ElementsAre(Pair(0, 10)));
}

TEST(Curve, AWindowOfStepsDoesNotWaitForeverAndTakesLatePoints) {
  CurveRig rig({.window = {.steps = 10}});
  rig.add(1, 9, 1);
  rig.pass(22);
  EXPECT_THAT(rig.events, SizeIs(1));
  rig.add(1, 10, 1);
  rig.pass(11);
  rig.add(2, 3, 99);
  rig.pass(30);
  EXPECT_THAT(rig.shown()["x/max"], ElementsAre(Pair(9, 1), Pair(10, 99)));
  EXPECT_EQ(rig.late, 1);
}

TEST(Curve, AValueForAnOlderStepOfAReductionGoesToItsThread) {
  CurveRig rig({.reduce = Reduce::mean});
  rig.add(1, 0, 1);
  rig.add(1, 1, 1);
  rig.flush();
  rig.add(2, 0, 5, 10);
  rig.add(2, 1, 3);
  rig.flush();
  EXPECT_THAT(rig.shown(), ElementsAre(Pair("x", ElementsAre(Pair(0, 1), Pair(1, 2))),
                                       Pair("x/t2", ElementsAre(Pair(0, 5)))));
}

TEST(Curve, ANaNShowsInEveryReduction) {
  for (const Reduce reduce : {Reduce::mean, Reduce::sum, Reduce::min, Reduce::max}) {
    CurveRig rig({.reduce = reduce});
    rig.add(1, 0, 1);
    rig.add(2, 0, NAN);
    rig.add(3, 0, 2);
    rig.flush();
    EXPECT_TRUE(std::isnan(rig.shown()["x"].at(0)));
  }
}

TEST(Curve, GoingBackToAClosedStepAndOnFromThereIsARestart) {
  CurveRig rig({.reduce = Reduce::sum});
  rig.shared = false;
  for (const int step : {1, 2, 3, 4}) {
    rig.add(1, step, 1);
  }
  rig.flush();
  for (const int step : {2, 2, 3}) {
    rig.add(1, step, 1);
  }
  rig.pass(23);
  EXPECT_THAT(rig.shown(), ElementsAre(Pair("x", ElementsAre(Pair(1, 1), Pair(2, 2), Pair(3, 1)))));
  EXPECT_THAT(rig.troubles, SizeIs(1));
  EXPECT_EQ(rig.written_calls, 7);
}

TEST(Curve, TheMemoryLimitReleasesTheLowestSteps) {
  CurveRig rig;
  for (int step = 0; step < 1000; ++step) {
    rig.add(1, step, 0);
  }
  const std::size_t full = rig.curve.bytes();
  rig.curve.release_down_to(full / 4);
  EXPECT_THAT(rig.curve.bytes(), AllOf(testing::Le(full / 4), testing::Gt(full / 8)));
  EXPECT_THAT(rig.shown()["x"].rbegin()->first, AllOf(testing::Ge(749), testing::Lt(875)));
}

TEST(CurveModel, WindowsOfStepsMatchTheirPointsWhateverIsFlushedWhen) {
  check_property([](bool shared) {
    const int width = 1 + pick(9);
    CurveRig rig({.window = {.steps = width}});
    rig.shared = shared;
    std::map<int, std::pair<int, std::vector<std::pair<double, double>>>> windows;
    for (int step = -20, calls = 0; calls < 60; ++calls, step += pick(3)) {
      const double value = pick(100);
      auto& window = windows.try_emplace((step + (20 * width)) / width, step, 0).first->second;
      window.second.emplace_back(value, 1);
      rig.add(shared ? static_cast<std::uint32_t>(1 + pick(3)) : 1, step, value);
      if (pick(8) == 0) {
        rig.flush();
      }
    }
    rig.flush();
    std::map<std::string, Shown> expected;
    for (const auto& [index, window] : windows) {
      const auto& [step, values] = window;
      expected["x"][step] = reduced(Reduce::mean, values);
      expected["x/min"][step] = reduced(Reduce::min, values);
      expected["x/max"][step] = reduced(Reduce::max, values);
      expected["x/count"][step] = static_cast<float>(values.size());
    }
    RC_ASSERT(rig.shown() == expected);
    RC_ASSERT(rig.written_calls == 60U);
  });
}

TEST(Curve, WindowsOfTimeCloseByThemselvesAndTheirStepsRise) {
  CurveRig rig({.window = {.time = std::chrono::seconds(3)}});
  for (int second = 0; second < 7; ++second) {
    rig.add(static_cast<std::uint32_t>(1 + (second % 2)), 5 - second, second);
    rig.pass();
  }
  rig.pass(3);
  EXPECT_THAT(rig.shown()["x/max"], ElementsAre(Pair(5, 2), Pair(6, 5), Pair(7, 6)));
}

TEST(CurveModel, PercentilesAreWithinOnePercent) {
  check_property(
      [](unsigned seed) {
        CurveRig rig({.window = {.steps = 1 << 20, .percentiles = true}});
        rig.shared = false;
        std::minstd_rand random(seed);
        std::lognormal_distribution<double> latency(pick(20) - 15, 0.1 + pick(4));
        const int zeros_and_negatives = pick(3);
        std::vector<double> values(static_cast<std::size_t>(1 + pick(3000)));
        for (double& value : values) {
          value = latency(random) * (1 - (static_cast<int>(random() % 3) * zeros_and_negatives));
          rig.add(1, 0, value);
        }
        rig.flush();
        std::ranges::sort(values);
        for (const auto& [tag, thousandths] :
             {std::pair("x/p50", 500U), {"x/p99", 990U}, {"x/p99.9", 999U}}) {
          const double exact = values[(((values.size() * thousandths) + 999) / 1000) - 1];
          RC_ASSERT(std::abs(rig.shown()[tag].at(0) - exact) <= 0.01 * std::abs(exact));
        }
      },
      60);
}

}  // namespace
}  // namespace ringscribe::test
