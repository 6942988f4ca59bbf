#include <cmath>
#include <fstream>

#include "handles/children.hpp"
#include "job/job_test.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using testing::Pair;

using Combining = JobTest;

TEST_F(Combining, EachReductionIsTakenOverValuesAndNotOverRanks) {
  const std::vector<Writer> ranks = open_ranks(3);
  for (int rank = 0; rank < 3; ++rank) {
    const Writer& writer = ranks[static_cast<std::size_t>(rank)];
    const ScalarSeries mean = writer.scalar_series(
        "mean", {.reduce = Reduce::mean, .description = "A mean", .spread = true});
    const ScalarSeries sum = writer.scalar_series("sum", {.reduce = Reduce::sum});
    const ScalarSeries least = writer.scalar_series("least", {.reduce = Reduce::min});
    // Each rank has one more thread than the one before.
    on_threads(rank + 1, [&](int) {
      for (int step = 0; step < 50; ++step) {
        mean.record_weighted(step + (7 * rank), rank + 1, step);
        mean.record_weighted(NAN, 0, step);
        sum.record(rank, step);
        least.record(step - rank, step);
        writer.scalar("plain", 3 * rank, step);
      }
    });
    writer.text("note", "stays", 0);
    writer.flush();
  }
  close_all(ranks);
  expect_curve("mean", curve_of(0, 50, [](int step) { return step + 11; }));
  expect_curve("mean/min", curve_of(0, 50, [](int step) { return step; }));
  expect_curve("mean/argmax", curve_of(0, 50, [](int) { return 2; }));
  expect_curve("sum", curve_of(0, 50, [](int) { return 8; }));
  expect_curve("least", curve_of(0, 50, [](int step) { return step - 2; }));
  expect_curve("plain", curve_of(0, 50, [](int) { return 4; }));
  expect_curve("ringscribe/workers", {{0, 3}});
  EXPECT_EQ(read_points(run, "mean").at(0).value.metadata().description(), "A mean");
  EXPECT_THAT(read_points(run), SizeIs((7 * 50) + 1));
  EXPECT_EQ(in_default_loader(run / "rank-2", "sum"), curve_of(0, 50, [](int) { return 6; }));
  expect_nothing_to_add();
}

TEST_F(Combining, WindowsAndHistogramsAreMadeOnceFromAllValues) {
  const std::vector<Writer> ranks = open_ranks(2);
  for (int rank = 0; rank < 2; ++rank) {
    const Writer& writer = ranks[static_cast<std::size_t>(rank)];
    const auto window = writer.scalar_series("w", {.window = {.steps = 10, .percentiles = true}});
    const auto timed = writer.scalar_series("t", {.window = {.time = std::chrono::seconds(10)}});
    const auto both = writer.scalar_series("b", {.reduce = Reduce::sum, .window = {.steps = 10}});
    const auto pooled = writer.histogram_series("h", {.reduce = Reduce::sum}, {.edges = {0, 2, 4}});
    for (int step = 0; step < 20; ++step) {
      for (int call = 0; call < 1 + (2 * rank); ++call) {
        window.record(4 * rank, step);
        timed.record(4 * rank, Step(step).at(1000 + step));
        both.record(step, step);
        pooled.record(std::vector{1 + (2 * rank)}, step);
      }
      if (step % 7 == 0) {
        writer.flush();  // A draft in the sub-run must not count twice.
      }
    }
  }
  close_all(ranks);
  for (const std::string tag : {"w", "t"}) {
    expect_curve(tag, {{0, 3}, {10, 3}});
    expect_curve(tag + "/min", {{0, 0}, {10, 0}});
    expect_curve(tag + "/count", {{0, 40}, {10, 40}});
  }
  expect_curve("w/p50", {{0, 4}, {10, 4}});
  expect_curve("b", {{0, 18}, {10, 58}});
  expect_curve("b/count", {{0, 10}, {10, 10}});
  const std::vector<Point> histograms = read_points(run, "h");
  ASSERT_THAT(histograms, SizeIs(20));
  EXPECT_THAT(histograms.back().value.histogram().counts(), ElementsAre(1, 3));
  EXPECT_EQ(histograms.back().value.histogram().sum(), 10);
  expect_nothing_to_add();
}

TEST_F(Combining, AStepIsWrittenWhenAllLiveRanksHavePassedIt) {
  const MortalRuntime mortal;
  WriterOptions options = patient({.ranks = Ranks::sub_runs});
  options.merge_wait = std::chrono::seconds(1);
  const std::vector ranks{open_rank(0, 3, run, options), open_rank(1, 3, run, options),
                          open_rank(2, 3, run, options, mortal.runtime())};
  for (int step = 0; step < 20; ++step) {
    for (std::size_t rank = 0; rank < (step < 10 ? 3U : 2U); ++rank) {
      ranks[rank].scalar("x", rank, step);
    }
  }
  ASSERT_TRUE(eventually([&] { return read_points(run, "x").size() >= 10; }));
  EXPECT_THAT(read_points(run, "x"), SizeIs(10));
  mortal.kill(ranks[2]);
  ASSERT_TRUE(eventually([&] { return read_points(run, "x").size() == 20; }));
  close_all({ranks[0], ranks[1]});
  expect_curve("x", curve_of(0, 20, [](int step) { return step < 10 ? 1 : 0.5; }));
  expect_curve("ringscribe/workers", {{0, 3}, {10, 2}});
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Combining, TheCountOfWorkersShowsWhereAReducedTagLacksOne) {
  const std::vector ranks{open_rank(0, 2, run, patient({.ranks = Ranks::sub_runs})),
                          open_rank(1, 2, run, patient({.ranks = Ranks::sub_runs}))};
  for (std::size_t rank = 0; rank < 2; ++rank) {
    const ScalarSeries sum = ranks[rank].scalar_series("sum", {.reduce = Reduce::sum});
    for (int step = 0; step < (rank == 0 ? 30 : 20); ++step) {
      ranks[rank].scalar("plain", 1, step);
      if (rank == 0 || step < 10) {
        sum.record(1, step);
      }
    }
  }
  close_all(ranks);
  EXPECT_EQ(in_default_loader(run, "ringscribe/workers"), (Points{{0, 2}, {10, 1}}));
}

TEST_F(Combining, ARankThatHangsBlocksNobodyAndTheLastOneOutFinishesTheCurves) {
  WriterOptions options = patient({.ranks = Ranks::sub_runs});
  options.merge_wait = std::chrono::milliseconds(20);
  const std::vector<Writer> ranks = open_ranks(2, options);
  record_line(ranks[0], 0, 10, 0);
  ASSERT_TRUE(eventually([&] { return read_points(run, "x").size() == 10; }));
  record_line(ranks[1], 0, 5, 4);
  ASSERT_TRUE(eventually([&] { return ranks[0].stats().late == 5; }));
  EXPECT_TRUE(ranks[0].close(std::chrono::seconds(2)).ok());
  record_line(ranks[1], 5, 12, 4);
  ranks[1].close();
  EXPECT_THAT(messages.warnings(), IsEmpty());
  EXPECT_EQ(in_default_loader(run, "x"),
            curve_of(0, 12, [](int step) { return step < 10 ? 2 : 4; }));
  EXPECT_EQ(in_default_loader(run, "ringscribe/workers"), (Points{{0, 2}, {10, 1}}));
  expect_nothing_to_add();
}

TEST_F(Combining, AParentIsAWorkerTooAndKeepsItsOwnTags) {
  const Writer parent(run, patient());
  const Writer child(run, patient({.sub_run = "actor-1"}));
  const Writer other_run(run / "loss_train", {.keep_file_open = false});
  std::ignore = parent.scalar_series("declared", {.reduce = Reduce::sum});
  for (int step = 0; step < 30; ++step) {
    parent.scalars({{"x", 1}, {"own", step}}, step);
    child.scalars({{"x", 3}, {"declared", 2}}, step);
    child.scalar("declared", 3, step);
    other_run.scalar("x", 100, step);
  }
  close_all({other_run, child});
  // A flush shows first points once the parent has seen that its worker has ended.
  ASSERT_TRUE(eventually([&] { return flushed(parent, "own").size() == 30; }));
  expect_curve("x", curve_of(0, 30, [](int) { return 2; }));
  expect_curve("own", curve_of(0, 30, [](int step) { return step; }));
  expect_curve("declared", curve_of(0, 30, [](int) { return 5; }));
  parent.close();
  EXPECT_THAT(parent.stats(), testing::FieldsAre(30, 30, 0, 0, 0, testing::_));
  expect_nothing_to_add();
}

TEST_F(Combining, AWorkerWhoseFileWasEmptyAtTheFirstLookIsFoundLater) {
  const Writer parent(run, patient());
  create_directories(run / "actor-1");
  std::ofstream(run / "actor-1/events.out.tfevents.0000000001.host.000000.1").close();
  parent.flush();
  const Writer child(run, patient({.sub_run = "actor-1"}));
  parent.scalar("x", 1, 0);
  child.scalar("x", 3, 0);
  child.close();
  EXPECT_TRUE(eventually(
      [&] { return parent.flush().ok() && in_default_loader(run, "x") == Points{{0, 2}}; }));
  expect_curve("x", curve_of(0, 1, [](int) { return 2; }));
}

TEST_F(Combining, WhatAParentOnlyDeclaresHoldsInEachLife) {
  for (const int first : {0, 5}) {
    const Writer parent(run, patient());
    std::ignore = parent.scalar_series("x", {.reduce = Reduce::sum});
    ASSERT_TRUE(parent.resume_from(first).ok());
    parent.flush();
    for (const char* const name : {"a", "b"}) {
      record_line(Writer(run, {.sub_run = name}), first, first + 8, 1 + first);
    }
  }
  EXPECT_EQ(in_default_loader(run, "x"),
            curve_of(0, 13, [](int step) { return step < 5 ? 2 : 12; }));
  expect_nothing_to_add();
}

TEST_F(Combining, TheTagsThatAParentDiedHoldingAreBroughtBack) {
  record_line(Writer(run, patient()), 0, 5, 1);
  const MortalRuntime mortal;
  const Writer parent(mortal.runtime(), run, patient());
  const Writer actor(run, {.sub_run = "actor"});
  const auto bytes = [&] { return file_size(files_in(run).back()); };
  const auto before = bytes();
  parent.scalars({{"x", 2}, {"new", 3}}, 5);
  ASSERT_TRUE(eventually([&] { return bytes() > before; }));
  mortal.kill(parent);
  EXPECT_THAT(read_points(run, "new"), IsEmpty());
  EXPECT_EQ(combine().alive, 1);
  expect_curve("x", curve_of(0, 6, [](int step) { return step < 5 ? 1 : 2; }));
  expect_curve("new", {{5, 3}});
  expect_nothing_to_add();
}

TEST_F(Combining, AWorkerMayTakeUpATagThatTheParentHasShown) {
  const Writer parent(run, patient());
  record_line(parent, 0, 10, 1);
  parent.flush();
  expect_curve("x", curve_of(0, 10, [](int) { return 1; }));
  record_line(Writer(run, {.sub_run = "late"}), 5, 15, 3);
  parent.flush();
  record_line(parent, 15, 20, 1);
  parent.close();
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 20, [](int step) {
              return std::array{1, 2, 3, 1}[static_cast<std::size_t>(step / 5)];
            }));
}

TEST_F(Combining, ARepairKeepsWhatElseTheRunHasAndNeverLosesAWorker) {
  {
    const Writer parent(run, patient());
    parent.hparams({{"lr", 0.1}});
    record_line(Writer(run, {.sub_run = "a"}), 0, 10, 1);
    for (int step = 0; step < 10; ++step) {
      parent.scalar("own", step, step);
    }
    EXPECT_TRUE(combine().taken);
  }
  record_line(Writer(root / "elsewhere", {.sub_run = "b"}), 4, 10, 3);
  rename(root / "elsewhere" / "b", run / "b");
  EXPECT_GT(combine().events, 0);
  const Points whole = curve_of(0, 10, [](int step) { return step < 4 ? 1 : 2; });
  EXPECT_EQ(in_default_loader(run, "x"), whole);
  expect_curve("own", curve_of(0, 10, [](int step) { return step; }));
  expect_nothing_to_add();
  remove_all(run / "a");
  combine();
  EXPECT_EQ(in_default_loader(run, "x"), whole);
}

TEST_F(Combining, ANewAttemptReplacesTheChildrenOfTheLastWithNoResume) {
  for (const int attempt : {1, 2}) {
    const Writer parent(run, patient());
    for (const std::string name : {"a", "b"}) {
      record_line(Writer(run, {.sub_run = name + std::to_string(attempt)}), attempt == 1 ? 0 : 6,
                  11 - attempt, attempt);
    }
  }
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 9, [](int step) { return step < 6 ? 1 : 2; }));
  expect_nothing_to_add();
}

TEST_F(Combining, CompressedAndRotatedSubRunsGiveTheSameCurveInLittleMemory) {
  constexpr int steps = 3000;
  const WriterOptions options{
      .rotate_bytes = 40'000, .compression = Compression::gzip, .ranks = Ranks::sub_runs};
  for (int rank = 0; rank < 3; ++rank) {
    const ScalarSeries sum =
        open_rank(rank, 3, run, options).scalar_series("sum", {.reduce = Reduce::sum});
    for (int step = 0; step < steps; ++step) {
      sum.record(step + rank, step);
    }
  }
  open_rank(0, 1, run, patient({.merge_bytes = 1000, .ranks = Ranks::sub_runs})).close();
  const Reading sums =
      read_tag(run, "sum", {.run_filter = [](std::string_view name) { return name == "."; }});
  ASSERT_EQ(sums.steps, steps_between(0, steps));
  for (std::size_t step = 0; step < steps; ++step) {
    ASSERT_EQ(sums.numbers[step], (3 * step) + 3);
  }
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Combining, MoreWorkersThanOpenFilesAreReadInTurn) {
  constexpr int workers = 70;
  for (int worker = 0; worker < workers; ++worker) {
    record_line(Writer(run, {.sub_run = std::to_string(worker)}), 0, 1100, worker);
  }
  EXPECT_EQ(combine().workers, workers);
  expect_curve("x", curve_of(0, 1100, [](int) { return 34.5; }));
}

TEST_F(Combining, OptionsThatDisagreeAreSaidAndNotMixed) {
  const std::vector<Writer> ranks = open_ranks(2);
  ranks[0].scalar_series("x", {.reduce = Reduce::sum}).record(1, 0);
  ranks[1].scalar_series("x", {.reduce = Reduce::max}).record(1, 0);
  close_all(ranks);
  expect_curve("x", {{0, 1}});
  EXPECT_THAT(messages.warnings(), testing::Contains(HasSubstr("different options")));
}

TEST_F(Combining, EachAttemptHasItsOwnOptions) {
  int step = 0;
  for (const Reduce reduce : {Reduce::sum, Reduce::none, Reduce::max}) {
    const Writer parent(run, patient());
    parent.resume_from(step);
    parent.flush();  // The curve now exists, with the options of the attempt before.
    for (const int value : {1, 3}) {
      const Writer child(run, {.sub_run = std::to_string(step) + '-' + std::to_string(value)});
      std::ignore = child.scalar_series("x", {.reduce = reduce});
      record_line(child, step, step + 7, value);
    }
    step += 5;
  }
  expect_curve("x", curve_of(0, 17, [](int at) {
                 return std::array{4, 2, 3, 3}[static_cast<std::size_t>(at / 5)];
               }));
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Combining, ADeclarationThatComesAfterTheFirstPointsMendsThem) {
  const Writer parent(run, patient());
  for (const char* const name : {"a", "b"}) {
    record_line(Writer(run, {.sub_run = name}), 0, 3, 1);
  }
  parent.flush();
  Writer(run, {.sub_run = "c"}).scalar_series("x", {.reduce = Reduce::sum}).record(1, 3);
  parent.close();
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 4, [](int step) { return step < 3 ? 2 : 1; }));
}

TEST_F(Combining, ARerunShowsEvenIfTheOldSubRunsWereDeleted) {
  for (const int attempt : {1, 2}) {
    const Writer parent(run, patient());
    const std::string name = "child-" + std::to_string(attempt);
    record_line(Writer(run, {.sub_run = name}), 0, 10 / attempt, attempt);
    parent.close();
    remove_all(run / name);
  }
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 5, [](int) { return 2; }));
}

TEST_F(Combining, AParentThatDoesNotKnowOfItsJobMayRunItTwice) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Writer parent(run);
    for (const char* const name : {"a", "b"}) {
      detail::open_child(default_runtime(), run, {}, name + std::to_string(attempt), -1,
                         detail::opening_time(parent))
          .scalar_series("x", {.reduce = Reduce::sum})
          .record(1, 0);
    }
  }
  combine();
  expect_curve("x", {{0, 2}});
}

TEST_F(Combining, AParentsRestartDiscardsThePointsThatItWasHolding) {
  const Writer parent(run, patient());
  record_line(parent, 0, 6, 1);
  parent.resume_from(3);
  parent.close();
  EXPECT_EQ(in_python_loader(run, "x"), curve_of(0, 3, [](int) { return 1; }));
}

TEST_F(Combining, UnnamedThreadsOfDifferentProcessesKeepTheirOwnCurves) {
  for (const char* const name : {"1", "2"}) {
    Writer(Runtime(), run, {.sub_run = name})
        .scalar_series("x", {.per_thread = true})
        .record(std::stoi(name), 0);
  }
  combine();
  expect_curve("x/1/thread-0", {{0, 1}});
  expect_curve("x/2/thread-0", {{0, 2}});
}

TEST_F(Combining, AWriterThatResumesTakesTheRunFromOneThatLingers) {
  const Writer first(run, patient());
  record_line(first, 0, 10, 1);
  first.flush();
  const Writer second(run, patient());
  ASSERT_TRUE(second.resume_from(5).ok());
  record_line(second, 5, 8, 2);
  close_all({first, second});
  EXPECT_EQ(second.directory(), run);
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 8, [](int step) { return step < 5 ? 1 : 2; }));
}

TEST_F(Combining, ANamedWorkerThatOutlivesAParentJoinsTheNext) {
  Writer parent(run, patient());
  const Writer actor(run, {.sub_run = "actor"});
  record_line(parent, 0, 10, 1);
  record_line(actor, 0, 10, 3);
  actor.flush();
  parent.close();
  parent = Writer(run, patient());
  record_line(parent, 5, 15, 5);
  record_line(actor, 10, 15, 3);
  close_all({parent, actor});
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 15, [](int step) {
              return std::array{2, 5, 4}[static_cast<std::size_t>(step / 5)];
            }));
}

TEST_F(Combining, TheReportsOfARateMeterAtOneStepAreNotSummed) {
  const Writer writer(run);
  RateMeter meter(writer.scalar_series("rate", {.reduce = Reduce::sum}),
                  std::chrono::milliseconds(1));
  for (int report = 0; report < 50; ++report) {
    meter.add(1, 0);
    ASSERT_TRUE(eventually([&] { return meter.add(0, 0); }));
  }
  // No report has more than two items, or covers less than a millisecond.
  EXPECT_THAT(scalars_of(flushed(writer)),
              AllOf(testing::Not(IsEmpty()), testing::Each(testing::Le(2000))));
}

TEST_F(Combining, RateMetersAddUp) {
  const std::vector<Writer> ranks = open_ranks(2);
  for (std::size_t rank = 0; rank < 2; ++rank) {
    RateMeter meter(ranks[rank].scalar_series("rate"), {});
    ASSERT_TRUE(eventually([&] { return meter.add(1000, Step(5 + rank).at(100)); }));
  }
  close_all(ranks);
  const float sum = scalars_of(read_points(run / "rank-0", "rate")).at(0) +
                    scalars_of(read_points(run / "rank-1", "rate")).at(0);
  EXPECT_THAT(in_default_loader(run, "rate"), ElementsAre(Pair(6, testing::FloatEq(sum))));
}

}  // namespace
}  // namespace ringscribe::test
