#include "job/job_test.hpp"
#include "support/child.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using StoredJob = JobTest;

TEST_F(StoredJob, ForkedChildrenShareTheHelpersOfTheirParent) {
  if (sanitized) {
    GTEST_SKIP() << "the sanitizers cannot follow threads into a forked child";
  }
  ASSERT_EQ(Child("actors", run).wait(), 0);
  expect_curve("train/sum", {{0, 3}, {2, 3}});
  expect_curve("return", curve_of(0, 12, [](int episode) { return episode / 4; }));
  EXPECT_THAT(scalars_of(read_points(run, "rate")),
              AllOf(testing::Not(IsEmpty()), testing::Each(0)));
  expect_nothing_to_add();
}

TEST_F(StoredJob, FormatTwoOpensAndGivesTheSameCurvesAgain) {
  copy(std::filesystem::path(RINGSCRIBE_TESTS_DIR) / "fixtures/format-2/run", run,
       std::filesystem::copy_options::recursive);
  for (const bool again : {false, true}) {
    if (again) {
      for (const auto& file : files_in(run)) {
        remove(file);
      }
      EXPECT_GT(combine().events, 0);
    }
    expect_curve("loss", curve_of(0, 30, [](int step) { return step < 10 ? 103 : 203; }));
    expect_curve("loss/argmax", curve_of(0, 30, [](int) { return 1; }));
    expect_curve("plain", curve_of(0, 30, [](int step) { return step + 0.5; }));
    expect_curve("latency/count", {{0, 20}, {10, 20}, {20, 20}});
    expect_curve("latency/p99", {{0, 4}, {10, 4}, {20, 4}});
    expect_curve("ringscribe/workers", {{0, 2}});
    EXPECT_THAT(read_points(run, "weights").back().value.histogram().counts(), ElementsAre(1, 1));
    expect_nothing_to_add();
  }
  const Reading own = read_tag(run / "rank-1", "loss", {.apply_restarts = true});
  EXPECT_EQ(own.steps, steps_between(0, 30));
  EXPECT_THAT(own.causes, ElementsAre(ReadNotice::Cause::abandoned));
}

TEST_F(StoredJob, FormatThreeOpensAndGivesTheSameCurvesAgain) {
  const auto fixture = std::filesystem::path(RINGSCRIBE_TESTS_DIR) / "fixtures/format-3";
  const ReadOptions top{.run_filter = [](std::string_view name) { return name == "."; }};
  copy(fixture / "run", run, std::filesystem::copy_options::recursive);
  expect_nothing_to_add();
  EXPECT_EQ(in_default_loader(run, "loss"),
            curve_of(0, 30, [](int step) { return step < 10 ? 103 : 203; }));
  EXPECT_EQ(in_default_loader(run, "plain"), curve_of(0, 30, [](int step) { return step + 0.5; }));
  EXPECT_EQ(in_default_loader(run, "latency/count"), (Points{{0, 20}, {10, 20}, {20, 20}}));
  EXPECT_EQ(in_default_loader(run, "seldom"), (Points{{4, 1}}));
  EXPECT_EQ(read_tag(run / "parts_a", "parts").numbers, std::vector(30, 0.5));
  EXPECT_EQ(read_tag(run, "loss", top).steps, steps_between(0, 30));
  EXPECT_THAT(read_tag(run, "loss", {.raw = true}).numbers, SizeIs(60));

  EXPECT_THAT(read_points(fixture / "killed", "loss"), IsEmpty());
  EXPECT_EQ(read_tag(fixture / "killed", "loss", top).numbers, std::vector(15, 103.0));
}

TEST_F(StoredJob, FormatTwoCanBeResumed) {
  copy(std::filesystem::path(RINGSCRIBE_TESTS_DIR) / "fixtures/format-2/run", run,
       std::filesystem::copy_options::recursive);
  const std::vector<Writer> ranks = open_ranks(2);
  for (const Writer& rank : ranks) {
    ASSERT_TRUE(rank.resume_from(20).ok());
  }
  for (const Writer& rank : ranks) {
    rank.scalar_series("loss", {.reduce = Reduce::mean, .spread = true}).record(7, 20);
  }
  close_all(ranks);
  const ReadOptions top{.run_filter = [](std::string_view name) { return name == "."; }};
  std::vector<double> expected(10, 103);
  expected.resize(20, 203);
  expected.push_back(7);
  EXPECT_EQ(read_tag(run, "loss", top).numbers, expected);
  EXPECT_THAT(in_default_loader(run, "loss"), SizeIs(21));
  EXPECT_EQ(in_default_loader(run, "plain"), curve_of(0, 20, [](int step) { return step + 0.5; }));
}

}  // namespace
}  // namespace ringscribe::test
