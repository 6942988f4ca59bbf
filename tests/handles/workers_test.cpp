#include <atomic>
#include <thread>

#include "handles/closing.hpp"
#include "support/fixture.hpp"
#include "support/viewers.hpp"

namespace ringscribe::test {
namespace {

using testing::Pair;

class Workers : public RunTest {
 protected:
  Messages messages;
  Writer writer{run, messages.collect({.merge_wait = std::chrono::hours(1)})};
};

TEST_F(Workers, EveryFormOfCallCarriesThePrefix) {
  const Writer actor =
      writer.worker({.prefix = "train"}).worker({.prefix = "a-rather-long-inner-name/"});
  const std::vector<float> values{1, 2};
  for (int step = 0; step < 3; ++step) {
    writer.scalar("x", 0, step);
    writer.worker({.prefix = "other"}).scalar("x", 1, step);
    actor.scalar("x", 2, step);
    actor.scalar("a-tag-of-more-than-16-bytes", 2, step);
  }
  actor.scalar("lazy", [] { return 1; }, 0);
  actor.scalars({{"group", 1}}, 0);
  actor.histogram("histogram", values, 0);
  actor.scalar_series("series").record(1, 0);
  actor.histogram_series("histograms").record(values, 0);
  log_model_statistics(actor, {{"w", {1.0}}}, 0);
  const NameScope scope("scope");
  actor.scalar("scoped", 1, 0);
  actor.write("tensor", values, 0);
  std::vector<std::string> expected{"x", "other/x"};
  for (const char* const tag :
       {"x", "a-tag-of-more-than-16-bytes", "lazy", "group", "histogram", "series", "histograms",
        "layer1-w/value", "scope/scoped", "tensor"}) {
    expected.push_back(std::string("train/a-rather-long-inner-name/") + tag);
  }
  std::vector<std::string> tags;
  for (const SeriesInfo& info : writer.series()) {
    tags.push_back(info.tag);
  }
  EXPECT_EQ(tags, expected);
  EXPECT_THAT(scalars_of(flushed(writer, "other/x")), ElementsAre(1, 1, 1));
  EXPECT_THAT(scalars_of(read_points(run, "x")), ElementsAre(0, 0, 0));
}

TEST_F(Workers, RulesAndStepsAreTheSameOnEveryThread) {
  const Writer actor =
      writer.worker({.record_if = every_n_steps(2)}).worker({.record_if = every_n_steps(3)});
  const ScalarSeries series = actor.scalar_series("series");
  writer.set_step(1);
  EXPECT_EQ(actor.step(), 1);
  for (int step = 0; step < 13; ++step) {
    actor.set_step(step);
    on_threads(1, [&](int) {
      set_step(-6);
      EXPECT_EQ(actor.should_record(), step % 6 == 0);
      actor.scalar("by-tag", 1);
      series.record(1, step);
    });
  }
  EXPECT_EQ(writer.step(), 1);
  EXPECT_THAT(steps_of(flushed(writer, "by-tag")), ElementsAre(0, 6, 12));
  EXPECT_THAT(steps_of(read_points(run, "series")), ElementsAre(0, 6, 12));
}

TEST_F(Workers, AGateRemembersForEachWorkerAndNotForEachThread) {
  const Rule gate = stride_gate(4);
  const Writer early = writer.worker({.prefix = "early", .record_if = gate});
  const Writer late = writer.worker({.prefix = "late", .record_if = gate});
  for (int step = 0; step < 10; ++step) {
    on_threads(1, [&](int) {
      early.scalar("x", 1, step + 101);
      late.scalar("x", 1, step);
    });
  }
  EXPECT_THAT(steps_of(flushed(writer, "early/x")), ElementsAre(101, 105, 109));
  EXPECT_THAT(steps_of(read_points(run, "late/x")), ElementsAre(0, 4, 8));
}

TEST_F(Workers, ThoseOnOneThreadCountAsContributorsAndHaveTheirOwnCurves) {
  const Writer quick(root / "quick", {.flush_interval = std::chrono::milliseconds(1),
                                      .merge_wait = std::chrono::hours(1)});
  std::ignore =
      quick.scalar_series("sum", {.reduce = Reduce::sum, .contributors = 3, .spread = true});
  const std::array actors{quick.worker(), quick.worker({.name = "left"}),
                          quick.worker({.name = "gpu-7"})};
  for (std::size_t best = 0; best < 3; ++best) {
    for (std::size_t i = 0; i < 3; ++i) {
      actors[i].scalar("sum", i == best ? 5 : 1, best);
    }
  }
  ASSERT_TRUE(eventually([&] { return quick.stats().written == 9; }));
  EXPECT_EQ(in_python_loader(root / "quick", "sum"), curve_of(0, 3, [](int) { return 7; }));
  EXPECT_THAT(scalars_of(read_points(root / "quick", "sum/argmax")), ElementsAre(0, 1, 7));
  for (const Writer& actor : actors) {
    actor.scalar_series("own", {.per_thread = true}).record(1, 0);
  }
  EXPECT_THAT(tags_of(flushed(quick)),
              testing::IsSupersetOf({"own/worker-0", "own/left", "own/gpu-7"}));
}

TEST_F(Workers, OneThatMovesBetweenThreadsKeepsItsOrder) {
  const Writer actor = writer.worker({.name = "actor"});
  const ScalarSeries own = actor.scalar_series("own", {.per_thread = true});
  std::atomic<int> turn{0};
  on_threads(2, [&](int thread) {
    for (int step = thread; step < 400; step += 2) {
      while (turn != step) {
        std::this_thread::yield();
      }
      actor.scalar("plain", step, step);
      own.record(step, step);
      ++turn;
    }
  });
  writer.close();
  for (const char* const tag : {"plain", "own/actor"}) {
    EXPECT_EQ(in_default_loader(run, tag), curve_of(0, 400, [](int step) { return step; }));
  }
}

TEST_F(Workers, ThousandsComeAndGoAndKeepTheirWriterAlive) {
  const int count = sanitized ? 2000 : 20'000;
  std::ignore = writer.scalar_series("sum", {.reduce = Reduce::sum});
  on_threads(2, [&](int) {
    for (int i = 0; i < count; ++i) {
      writer.worker().scalar("sum", 1, i % 2);
    }
  });
  const ScalarSeries last = std::exchange(writer, Writer()).worker().scalar_series("sum");
  EXPECT_TRUE(last.record(0.5, 1));
  EXPECT_EQ(Writer(run, messages.collect()).directory(), run / "writer-2");
  EXPECT_TRUE(detail::flush_all_writers().ok());
  EXPECT_THAT(in_default_loader(run, "sum"), ElementsAre(Pair(0, count), Pair(1, count + 0.5)));
}

TEST_F(Workers, ManySharedTagsFitTheMemoryThatTheyReallyTake) {
  for (const int step : {0, 1, 9, 8, 7, 6, 5, 4, 3, 2}) {
    on_threads(1, [&](int) {
      for (int layer = 0; layer < 1000; ++layer) {
        writer.scalar("layer" + std::to_string(layer), step, step);
      }
    });
    std::ignore = writer.series();
  }
  writer.close();
  EXPECT_THAT(writer.stats(), testing::FieldsAre(10'000, 10'000, 0, 0, 0, testing::_));
}

TEST_F(Workers, HelpersOnSeveralGiveOneTrueCurve) {
  std::vector<double> small{1};
  std::vector<double> large{3, 3, 3};
  for (const std::vector<double>* const losses : {&small, &large}) {
    StageLogger logger(writer.worker());
    logger.begin(Stage::train);
    logger.begin_batch();
    logger.end_batch({{"loss", *losses}});
  }
  EXPECT_THAT(scalars_of(flushed(writer, "loss")), ElementsAre(2.5));

  bool record = false;
  const auto made = std::chrono::steady_clock::now();
  RateMeter one(writer.worker().scalar_series("rate", {.record_if = false}), {});
  RateMeter other(
      writer.worker().scalar_series("rate", {.record_if = [&record] { return record; }}), {});
  one.add(1'000'000'000, 0);
  record = true;
  ASSERT_TRUE(eventually([&] { return other.add(0, 0); }));
  const std::chrono::duration<double> most = std::chrono::steady_clock::now() - made;
  EXPECT_THAT(scalars_of(flushed(writer, "rate")), ElementsAre(testing::Ge(0.99e9 / most.count())));
}

TEST_F(Workers, BadOptionsAreRefusedAndADisabledWriterGivesDisabledOnes) {
  EXPECT_THAT(refusal([&] { std::ignore = writer.worker({.name = "\xff"}); }),
              HasSubstr("worker name"));
  EXPECT_THAT(refusal([&] { std::ignore = writer.worker({.prefix = "\xff"}); }),
              HasSubstr("prefix"));
  EXPECT_THAT(refusal([&] { std::ignore = writer.scalar_series("x", {.spread = true}); }),
              HasSubstr("`spread` needs"));
  EXPECT_FALSE(Writer().worker().enabled());
  const Writer actor = writer.worker();
  EXPECT_TRUE(actor.scalar("x", 1, 0));
  writer.close();
  EXPECT_FALSE(actor.scalar("x", 1, 1));
}

}  // namespace
}  // namespace ringscribe::test
