// Workers that go back to the same checkpoints as their lead, but not at the same moments.

#include <algorithm>
#include <array>
#include <filesystem>

#include "job/job_test.hpp"

namespace ringscribe::test {
namespace {

using Checkpoints = std::array<int, 3>;

class Resuming : public JobTest, public testing::WithParamInterface<Checkpoints> {
 protected:
  static void live(const Writer& writer, int checkpoint, double value) {
    ASSERT_TRUE(writer.resume_from(checkpoint).ok());
    record_line(writer, checkpoint, 10, value);
    writer.flush();
  }
};

TEST_P(Resuming, TheCurveIsTheSameHoweverFarARankIsAheadOrBehind) {
  const Checkpoints& checkpoints = GetParam();
  const Points expected = curve_of(0, 10, [&](int step) {
    const int life = step >= checkpoints[2] ? 2 : static_cast<int>(step >= checkpoints[1]);
    return (10 * life) + 1;
  });
  std::array<std::size_t, 6> turns{0, 0, 0, 1, 1, 1};
  do {
    SCOPED_TRACE(testing::PrintToString(turns));
    std::filesystem::remove_all(run);
    const std::vector<Writer> ranks = open_ranks(2);
    std::array<std::size_t, 2> lives{};
    for (const std::size_t rank : turns) {
      const std::size_t life = lives.at(rank)++;
      live(ranks[rank], checkpoints.at(life), static_cast<double>((10 * life) + (2 * rank)));
    }
    close_all(ranks);
    EXPECT_EQ(in_default_loader(run, "x"), expected);
    expect_nothing_to_add();
  } while (std::ranges::next_permutation(turns).found);
  EXPECT_THAT(messages.warnings(), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Lives, Resuming,
                         testing::Values(Checkpoints{0, 3, 6}, Checkpoints{0, 5, 5},
                                         Checkpoints{0, 0, 0}, Checkpoints{0, 6, 0}));

TEST_F(Resuming, ARankThatIsBehindAndEndsHasNotMadeTheLastRestart) {
  const std::vector<Writer> ranks = open_ranks(2);
  live(ranks[0], 0, 1);
  live(ranks[0], 0, 2);
  live(ranks[1], 0, 100);
  live(ranks[1], 0, 200);
  ranks[1].close();
  live(ranks[0], 0, 3);
  ranks[0].close();
  EXPECT_EQ(in_default_loader(run, "x"), curve_of(0, 10, [](int) { return 3; }));
  expect_nothing_to_add();
}

TEST_F(Resuming, AWorkersRestartDoesNotStandForThatOfALaterAttempt) {
  {
    const Writer parent(run, patient());
    live(Writer(run, {.sub_run = "gone"}), 5, 1);
  }
  const Writer parent(run, patient());
  ASSERT_TRUE(parent.resume_from(5).ok());
  parent.close();
  EXPECT_EQ(in_python_loader(run, "x"), Points());
  expect_nothing_to_add();
}

}  // namespace
}  // namespace ringscribe::test
