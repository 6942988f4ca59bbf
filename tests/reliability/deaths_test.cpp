#include "children/deaths.hpp"

#include <cmath>
#include <random>

#include "base/bytes.hpp"
#include "enqueue/worker.hpp"
#include "handles/runtime_access.hpp"
#include "support/child.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class Deaths : public RunTest {
 protected:
  void SetUp() override {
    if (sanitized) {
      GTEST_SKIP() << "the sanitizers have handlers of their own";
    }
  }

  void expect_the_hundred_steps() { EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, 100)); }
};

TEST_F(Deaths, EachThatCanBeCaughtLeavesEveryAcceptedCall) {
  std::minstd_rand random(14);
  for (long number = 0; number < static_cast<long>(Death::kill); ++number) {
    const auto steps = static_cast<long>(1 + (random() % 3000));
    SCOPED_TRACE("death " + std::to_string(number) + " at step " + std::to_string(steps));
    remove_all(run);
    ASSERT_EQ(Child("dies", run, (steps * 100) + number).wait(),
              -signal_of(static_cast<Death>(number)));
    const auto accepted = detail::load<std::int64_t>(read_file(root / "accepted").data());
    const std::vector<std::int64_t> kept = read_tag(run, "x").steps;
    EXPECT_GE(std::ssize(kept), accepted);
    EXPECT_TRUE(kept == steps_between(0, std::ssize(kept)));
    EXPECT_TRUE(read_tag(run, "shared").steps == steps_between(0, steps + 1));
    EXPECT_TRUE(read_tag(run, "mean").steps == steps_between(0, steps));
    EXPECT_TRUE(read_tag(run, "note").steps == steps_between(0, steps));
    EXPECT_THAT(read_tag(run, "window/count").numbers, ElementsAre(steps));
  }
}

TEST_F(Deaths, TwoCrashesAtOnceAnExitAForkAndACorruptHeapChangeNothing) {
  for (const auto& [scenario, signal] : {std::pair("two_crash", SIGSEGV),
                                         {"exits_meanwhile", SIGABRT},
                                         {"handler_raises", SIGSEGV},
                                         {"terminated_in_fork", SIGTERM},
                                         {"corrupts_heap", SIGABRT}}) {
    SCOPED_TRACE(scenario);
    remove_all(run);
    EXPECT_EQ(Child(scenario, run).wait(), -signal);
    expect_the_hundred_steps();
  }
}

TEST_F(Deaths, AStalledDiskDoesNotKeepTheProcessAlive) {
  EXPECT_EQ(Child("dies_on_stalled_disk", run).wait(), -SIGTERM);
}

TEST_F(Deaths, ACrashOnAThreadOfOneRuntimeSavesTheOthers) {
  for (const long which : {0, 1}) {
    remove_all(run);
    EXPECT_EQ(Child("own_thread_crashes", run, which).wait(), -SIGSEGV);
    EXPECT_EQ(steps_of(read_points(run, "x")), steps_between(0, 100));
  }
  EXPECT_THAT(read_points(run / "crashing"), testing::Not(IsEmpty()));
}

TEST_F(Deaths, SignalsThatTheProgramSurvivesAreLeftToIt) {
  Child child("has_handlers", run);
  for (const char* const line : {"t0", "t0", "g0", ""}) {
    EXPECT_EQ(child.read_line(), line);
  }
  EXPECT_EQ(child.wait(), -SIGSEGV);
  expect_the_hundred_steps();
}

TEST_F(Deaths, ANonFiniteValueInAnyFormBringsAllScalarsToTheFile) {
  for (long form = 0; form < 7; ++form) {
    SCOPED_TRACE(form);
    remove_all(run);
    ASSERT_EQ(Child("killed_after_nan", run, form).wait(), -SIGKILL);
    expect_the_hundred_steps();
    EXPECT_THAT(read_tag(run, "mean").numbers, ElementsAre(1, 1));
    EXPECT_THAT(read_tag(run, "window/count").numbers, ElementsAre(1));
    EXPECT_FALSE(std::isfinite(read_tag(run, "last").numbers.at(0)));
  }
}

using Pace = RunTest;

TEST_F(Pace, OnlyATagsFirstNonFiniteValueThatCountsFlushes) {
  const Writer writer(
      run, {.flush_interval = std::chrono::hours(1), .merge_wait = std::chrono::hours(1)});
  const ScalarSeries mean = writer.scalar_series("mean", {.reduce = Reduce::mean});
  writer.scalar("stays", NAN, 0);
  ASSERT_TRUE(eventually([&] { return writer.stats().written == 1; }));
  for (int step = 1; step < 50; ++step) {
    writer.scalar("stays", NAN, step);
    mean.record_weighted(NAN, 0, step);
    std::ignore = writer.series();  // It waits for a pass.
  }
  EXPECT_EQ(writer.stats().written, 1);
  writer.scalar("another", INFINITY, 0);
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 100; }));
}

TEST_F(Pace, EachPassHandsEventsOverUnlessThatIsCostlyOrAnIntervalIsGiven) {
  struct Bucket final : detail::FileSystem {
    bool writes_are_costly(const Path& /*directory*/) override { return true; }
  };
  const auto is_prompt = [](const Writer& writer) {
    return detail::state_of(*detail::WriterAccess::head(writer)).flushes_promptly;
  };
  EXPECT_FALSE(is_prompt(Writer(run, {.flush_interval = std::chrono::seconds(1)})));
  EXPECT_FALSE(is_prompt(Writer(run, {.keep_file_open = false})));
  EXPECT_FALSE(
      is_prompt(Writer(detail::RuntimeAccess::start({}, std::make_shared<Bucket>()), run)));
  const Writer writer(run, {.pack_scalars = true});
  writer.scalar("x", 1, 0);
  EXPECT_TRUE(is_prompt(writer));
  EXPECT_TRUE(eventually([&] { return writer.stats().written == 1; }));
}

}  // namespace
}  // namespace ringscribe::test
