#include <atomic>
#include <numeric>

#include "enqueue/gate.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

class Gating : public RunTest {
 protected:
  /// The steps at which a scalar is recorded under `rule`.
  std::vector<int> passing(const Rule& rule, const std::vector<int>& steps) {
    std::vector<int> passed;
    for (const int step : steps) {
      const RecordIf gate(rule);
      if (writer.scalar("x", 1, step)) {
        passed.push_back(step);
      }
    }
    return passed;
  }

  /// The case of `tf.summary`'s own tests: the gate bumps the counter that is also the step.
  template <class Record>
  void expect_even_counts(std::int64_t& counter, Record record) {
    const RecordIf gate([&counter] { return ++counter % 2 == 0; });
    EXPECT_EQ(counter, -1);
    EXPECT_THAT((std::vector{record(), record(), record(), record(), record()}),
                ElementsAre(true, false, true, false, true));
    EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(0, 2, 4));
  }

  Writer writer{run};
};

bool never_by_name() { return false; }

static_assert(!std::is_constructible_v<RecordIf, int>);
static_assert(!std::is_constructible_v<RecordIf, const char*>);
static_assert(!std::is_move_constructible_v<RecordIf>);

TEST_F(Gating, WithNoDefaultWriterNothingIsEvaluated) {
  int evaluations = 0;
  const auto count = [&] { return ++evaluations; };
  const RecordIf gate([&] { return count() > 0; });
  EXPECT_FALSE(scalar("x", count, count));
  EXPECT_FALSE(scalar("x", 1));
  EXPECT_FALSE(scalars({{"x", 1}}));
  EXPECT_FALSE(text("t", [&] { return std::to_string(count()); }));
  EXPECT_FALSE(histogram("h", [&] { return std::vector{count()}; }));
  EXPECT_FALSE(should_record());
  EXPECT_EQ(evaluations, 0);
}

TEST_F(Gating, ABoolTurnsRecordingOnAndOff) {
  {
    const auto scope = writer.as_default();
    EXPECT_TRUE(scalar("default", 1, 0));
    {
      const RecordIf on(true);
      EXPECT_TRUE(scalar("set_on", 1, 0));
    }
    const RecordIf off(false);
    EXPECT_FALSE(scalar("set_off", 1, 0));
  }
  writer.close();
  const auto events = read_events(run);
  ASSERT_THAT(events, SizeIs(3));
  EXPECT_EQ(events[0].file_version(), "brain.Event:2");
  EXPECT_EQ(events[1].summary().values(0).tag(), "default");
  EXPECT_EQ(events[2].summary().values(0).tag(), "set_on");
}

TEST_F(Gating, AStepGivenByReferenceIsReadAfterTheGate) {
  std::int64_t counter = -1;
  expect_even_counts(counter, [&] { return writer.scalar("x", 1, std::cref(counter)); });
}

TEST_F(Gating, AStepGivenByACallableIsReadAfterTheGate) {
  std::int64_t counter = -1;
  const ScalarSeries series = writer.scalar_series("x");
  expect_even_counts(counter, [&] { return series.record(1, [&] { return counter; }); });
}

TEST_F(Gating, ADefaultStepGivenByReferenceIsReadAfterTheGate) {
  std::int64_t counter = -1;
  const auto scope = writer.as_default(std::cref(counter));
  expect_even_counts(counter, [] { return scalar("x", 1); });
}

TEST_F(Gating, APlainStepIsReadAtTheCall) {
  std::atomic<int> counter = 5;
  const RecordIf gate([&] { return ++counter > 0; });
  writer.scalar("x", 1, counter);
  EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(5));
}

TEST_F(Gating, ACallableCanTakeTheStep) {
  EXPECT_THAT(passing([](std::int64_t step) { return step % 2 == 0; }, {0, 1, 2, 3, 4}),
              ElementsAre(0, 2, 4));
  EXPECT_THAT(passing(every_n_steps(3), {-3, -1, 0, 1, 3, 3, 7}), ElementsAre(-3, 0, 3, 3));
  EXPECT_THAT(passing(never_by_name, {0}), IsEmpty());
}

TEST_F(Gating, ALazyStepIsReadOnceAndALazyValueOnlyWhenRecording) {
  int steps = 0;
  int values = 0;
  const RecordIf gate(every_n_steps(2));
  for (int call = 0; call < 4; ++call) {
    writer.scalar("x", [&] { return ++values; }, [&] { return steps++; });
  }
  EXPECT_EQ(values, 2);
  EXPECT_THAT(steps_of(flushed(writer)), ElementsAre(0, 2));
}

TEST_F(Gating, AnInnerScopeReplacesTheOuterOnItsThreadOnly) {
  const ScalarSeries series = writer.scalar_series("x");
  EXPECT_TRUE(series.record(1, 0));
  const RecordIf off(false);
  {
    const RecordIf on(true);
    EXPECT_TRUE(series.record(1, 1));
  }
  EXPECT_FALSE(series.record(1, 2));
  on_threads(1, [&](int) { EXPECT_TRUE(series.record(1, 3)); });
}

TEST_F(Gating, AGroupAsksTheRuleOnce) {
  int asked = 0;
  const RecordIf gate([&] { return ++asked == 1; });
  EXPECT_TRUE(writer.scalars({{"a", 1}, {"b", 2}}, 0));
  EXPECT_FALSE(writer.scalars({{"a", 1}, {"b", 2}}, 1));
  EXPECT_EQ(asked, 2);
}

TEST_F(Gating, AGroupThatIsAViewIsNotComputedWhenOff) {
  int computed = 0;
  const auto compute = [&](const char* tag) { return NamedScalar(tag, ++computed); };
  const std::array tags{"a", "b"};
  const RecordIf off(false);
  EXPECT_FALSE(writer.scalars(tags | std::views::transform(compute), 0));
  EXPECT_EQ(computed, 0);
}

TEST_F(Gating, TheScopeTheWriterAndTheSeriesMustAllAgree) {
  const Writer ruled(root / "ruled", {.record_if = every_n_steps(2)});
  const ScalarSeries plain = ruled.scalar_series("plain");
  const ScalarSeries thirds = ruled.scalar_series("thirds", {.record_if = every_n_steps(3)});
  for (int step = 0; step < 13; ++step) {
    plain.record(1, step);
    const RecordIf gate(step != 6);
    thirds.record(1, step);
  }
  EXPECT_THAT(steps_of(flushed(ruled, "plain")), ElementsAre(0, 2, 4, 6, 8, 10, 12));
  EXPECT_THAT(steps_of(flushed(ruled, "thirds")), ElementsAre(0, 12));
  EXPECT_FALSE(ruled.should_record(1));
}

TEST_F(Gating, AStrideGateAnswersAllTagsOfAStepAlikeAndStartsOverOnARewind) {
  EXPECT_THAT(passing(stride_gate(10), {1, 1, 8, 8, 15, 15, 22, 29, 3, 4}),
              ElementsAre(1, 1, 15, 15, 29, 3));
}

TEST_F(Gating, ACallWithNoStepLeavesAGatesMemoryAlone) {
  const Rule gate = stride_gate(10);
  EXPECT_THAT(passing(gate, {20}), ElementsAre(20));
  const RecordIf scope(gate);
  EXPECT_TRUE(writer.hparams({}));
  EXPECT_THAT(passing(gate, {21, 30}), ElementsAre(30));
}

TEST_F(Gating, AGrowingGateWidensUpToItsLimit) {
  std::vector<int> steps(30);
  std::iota(steps.begin(), steps.end(), 0);
  EXPECT_THAT(passing(growing_gate(1, 2, 6), steps), ElementsAre(0, 1, 3, 7, 13, 19, 25));
}

TEST_F(Gating, AGateRemembersPerThreadAndANewGateRemembersNothing) {
  for (int round = 0; round < 2; ++round) {
    const Rule gate = time_gate(std::chrono::hours(1));
    EXPECT_THAT(passing(gate, {round * 9, (round * 9) + 1}), ElementsAre(round * 9));
    on_threads(1, [&](int) { EXPECT_THAT(passing(gate, {50, 51}), ElementsAre(50)); });
  }
}

TEST(TimeGate, OpensWhenItsIntervalHasPassedButNeverInMidStep) {
  static double now = 0;
  const detail::Gate gate({.interval = 5});
  detail::GateMemory memory;
  const auto ask = [&](int step, double time) {
    now = time;
    return gate.ask(memory, step, [] { return now; });
  };
  EXPECT_THAT((std::vector{ask(0, 100), ask(1, 104), ask(1, 106), ask(2, 106), ask(2, 107),
                           ask(3, 110), ask(4, 111)}),
              ElementsAre(true, false, false, true, true, false, true));
}

TEST(Rules, BadArgumentsAreRefused) {
  EXPECT_THAT(refusal([] { every_n_steps(0); }), HasSubstr("every_n_steps needs a positive"));
  EXPECT_THAT(refusal([] { stride_gate(-1); }), HasSubstr("stride_gate needs a positive"));
  EXPECT_THAT(refusal([] { time_gate(std::chrono::seconds(0)); }), HasSubstr("positive interval"));
  EXPECT_THAT(refusal([] { growing_gate(1, 0.5); }), HasSubstr("factor of at least 1"));
  EXPECT_THAT(refusal([] { const RecordIf gate{std::function<bool()>()}; }), HasSubstr("empty"));
}

}  // namespace
}  // namespace ringscribe::test
