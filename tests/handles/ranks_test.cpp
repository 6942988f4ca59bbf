#include <cstdlib>
#include <map>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

class Launchers : public RunTest {
 protected:
  /// Makes these the only launcher variables.
  static void launch(const std::map<std::string, const char*>& variables) {
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
    for (const char* const name :
         {"RANK", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMI_RANK",
          "PMI_SIZE", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"}) {
      variables.contains(name) ? ::setenv(name, variables.at(name), 1) : ::unsetenv(name);
    }
    // NOLINTEND(concurrency-mt-unsafe)
  }

  void TearDown() override { launch({}); }
};

TEST_F(Launchers, EachIsRecognizedAndTheInnermostWins) {
  const auto place = [](const std::map<std::string, const char*>& variables) {
    launch(variables);
    return launcher_rank();
  };
  const auto third_of_four = testing::Optional(testing::FieldsAre(2, 4));
  EXPECT_THAT(
      place({{"RANK", "2"}, {"WORLD_SIZE", "4"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "1"}}),
      third_of_four);
  EXPECT_THAT(place({{"OMPI_COMM_WORLD_RANK", "2"}, {"OMPI_COMM_WORLD_SIZE", "4"}}), third_of_four);
  EXPECT_THAT(place({{"PMI_RANK", "2"}, {"PMI_SIZE", "4"}}), third_of_four);
  EXPECT_THAT(place({{"SLURM_PROCID", "2"}, {"SLURM_NTASKS", "4"}}), third_of_four);
  EXPECT_FALSE(place({{"RANK", "2"}}));
  EXPECT_THAT(refusal([&] { place({{"RANK", "2x"}, {"WORLD_SIZE", "4"}}); }),
              HasSubstr("RANK=\"2x\""));
}

TEST_F(Launchers, RanksGetSubRunsOrOnlyTheFirstRecords) {
  launch({{"RANK", "3"}, {"WORLD_SIZE", "16"}});
  EXPECT_FALSE(Writer(run, {.ranks = Ranks::first_only}).enabled());
  EXPECT_FALSE(exists(run));
  EXPECT_EQ(Writer(run, {.ranks = Ranks::sub_runs}).directory(), run / "rank-03");
  EXPECT_EQ(Writer(run).directory(), run);
  launch({{"RANK", "0"}, {"WORLD_SIZE", "16"}});
  EXPECT_EQ(Writer(run, {.ranks = Ranks::first_only}).directory(), run);
  launch({});
  EXPECT_EQ(Writer(run, {.ranks = Ranks::sub_runs}).directory(), run);
}

TEST_F(Launchers, ASecondLiveWriterGetsASubRunAndAWarning) {
  Messages messages;
  const Writer first(run, messages.collect());
  const Writer second(run / ".." / "run", messages.collect());
  second.scalar("x", 2, 0);
  second.close();
  EXPECT_THAT(scalars_of(read_points(run / "writer-2")), ElementsAre(2));
  EXPECT_THAT(files_in(run), SizeIs(1));
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("sub-run \"writer-2\"")));
  first.close();
  EXPECT_EQ(Writer(run).directory(), run);
}

}  // namespace
}  // namespace ringscribe::test
