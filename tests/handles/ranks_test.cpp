#include <map>

#include "support/fixture.hpp"
#include "support/launcher.hpp"

namespace ringscribe::test {
namespace {

class Launchers : public RunTest {
 protected:
  void TearDown() override { launch({}); }
};

TEST_F(Launchers, EachIsRecognizedAndTheInnermostWins) {
  const auto place = [](const std::map<std::string, std::string>& variables) {
    launch(variables);
    return launcher_rank();
  };
  const auto third_of_four = testing::Optional(testing::FieldsAre(2, 4));
  EXPECT_THAT(
      place({{"RANK", "2"}, {"WORLD_SIZE", "4"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "1"}}),
      third_of_four);
  EXPECT_THAT(place({{"OMPI_COMM_WORLD_RANK", "2"}, {"OMPI_COMM_WORLD_SIZE", "4"}}), third_of_four);
  EXPECT_THAT(place({{"PMI_RANK", "2"}, {"PMI_SIZE", "4"}}), third_of_four);
  EXPECT_THAT(place({{"SLURM_PROCID", "2"}, {"SLURM_STEP_NUM_TASKS", "4"}}), third_of_four);
  EXPECT_FALSE(place({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}})) << "a batch script is no job";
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

TEST_F(Launchers, LightningsOwnIsKnownAlsoInsideABatchScript) {
  const auto place = [](std::map<std::string, std::string> variables) {
    variables.insert({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "1"}, {"LOCAL_RANK", "1"}});
    launch(variables);
    return launcher_rank().value_or(Rank{-1, -1});
  };
  using testing::FieldsAre;
  EXPECT_THAT(place({{"WORLD_SIZE", "3"}, {"NODE_RANK", "0"}}), FieldsAre(1, 3));
  EXPECT_THAT(place({{"WORLD_SIZE", "8"}, {"NODE_RANK", "1"}, {"LOCAL_WORLD_SIZE", "4"}}),
              FieldsAre(5, 8));
  EXPECT_THAT(place({{"WORLD_SIZE", "4"}, {"RANK", "0"}}), FieldsAre(1, 4)) << "a pod's own RANK";
  // Under srun, Slurm has started every rank.
  EXPECT_THAT(place({{"WORLD_SIZE", "8"}, {"SLURM_PROCID", "7"}, {"SLURM_STEP_NUM_TASKS", "8"}}),
              FieldsAre(7, 8));
  EXPECT_THAT(refusal([&] { place({{"WORLD_SIZE", "2"}, {"NODE_RANK", "2"}}); }),
              HasSubstr("NODE_RANK=2"));
}

TEST_F(Launchers, TheFirstRankHasTheRunAndTheOthersKeepTheirDirectories) {
  Messages messages;
  {
    const Writer first = open_rank(1, 2, run, messages.collect());
    EXPECT_EQ(open_rank(0, 2, run, messages.collect()).directory(), run / "rank-0");
  }
  const Writer two = open_rank(2, 11, run, messages.collect());
  EXPECT_EQ(two.directory(), run);
  EXPECT_EQ(open_rank(0, 11, run, messages.collect()).directory(), run / "rank-0");
  EXPECT_EQ(open_rank(1, 11, run, messages.collect()).directory(), run / "rank-01");
  EXPECT_THAT(messages.warnings(), IsEmpty());
}

TEST_F(Launchers, ASubRunIsAFixedPlaceThatLeavesTheRunFree) {
  const Writer evaluator(run, {.sub_run = "eval"});
  EXPECT_EQ(evaluator.directory(), run / "eval");
  EXPECT_THAT(files_in(run), IsEmpty());
  EXPECT_EQ(Writer(run).directory(), run);
  for (const char* const name : {"..", "a/b", "/abs", "x\ny", "my.tfevents"}) {
    EXPECT_THAT(refusal([&] { Writer(run, {.sub_run = name}); }), HasSubstr("sub_run must be"));
  }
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
