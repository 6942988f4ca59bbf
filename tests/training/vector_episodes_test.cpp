#include <random>

#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

/// Follows one environment, in the plainest way.
struct EpisodeModel {
  double total = 0;
  double length = 0;
  bool waiting = false;
};

class VectorEpisodesTest : public RunTest, public testing::WithParamInterface<Autoreset> {};

TEST_P(VectorEpisodesTest, RecordsWhatAModelOfEachEnvironmentDoes) {
  constexpr std::size_t count = 1100;
  const Writer writer(run);
  VectorEpisodes episodes(writer, count, {GetParam()});
  std::vector<EpisodeModel> models(count);
  std::vector<double> returns;
  std::vector<double> lengths;
  std::vector<std::int64_t> steps;
  std::mt19937 random(1);
  std::vector<float> rewards(count);
  std::vector<int> dones(count);
  for (int step = 1; step <= 40; ++step) {
    const RecordIf recording(step % 10 != 3);
    std::size_t ended = 0;
    for (std::size_t i = 0; i < count; ++i) {
      rewards[i] = std::normal_distribution<float>()(random);
      dones[i] = random() % (step == 20 ? 1 : 8) == 0 ? 2 : 0;
      EpisodeModel& model = models[i];
      if (model.waiting) {
        model.waiting = GetParam() == Autoreset::disabled;
        continue;
      }
      model = {model.total + rewards[i], model.length + 1};
      if (dones[i] != 0) {
        ++ended;
        if (step % 10 != 3) {
          returns.push_back(model.total);
          lengths.push_back(model.length);
          steps.push_back(step);
        }
        model = {.waiting = GetParam() != Autoreset::same_step};
      }
    }
    EXPECT_EQ(episodes.step(rewards, dones, step), ended);
    if (step % 7 == 0) {
      std::vector<bool> mask(count);
      for (std::size_t i = 0; i < count; i += 1 + (random() % 2)) {
        mask[i] = true;
        models[i] = {};
      }
      episodes.reset(mask);
    }
  }
  writer.close();
  const Reading read = read_tag(run, "episode/return", {.raw = true});
  EXPECT_EQ(read.numbers, returns);
  EXPECT_EQ(read.steps, steps);
  EXPECT_EQ(read_tag(run, "episode/length", {.raw = true}).numbers, lengths);
}

INSTANTIATE_TEST_SUITE_P(Modes, VectorEpisodesTest,
                         testing::Values(Autoreset::same_step, Autoreset::next_step,
                                         Autoreset::disabled),
                         [](const auto& mode) { return std::to_string(mode.index); });

TEST_F(VectorEpisodesTest, RefusesArraysOfAnotherSizeBeforeItSumsAnything) {
  const Writer writer(run);
  EXPECT_THAT(refusal([&] { VectorEpisodes(writer, 0, {Autoreset::same_step}); }),
              HasSubstr("environments"));
  VectorEpisodes episodes(writer, 2, {.autoreset = Autoreset::same_step, .prefix = "eval"});
  EXPECT_THAT(refusal([&] { episodes.step({5, 5}, {1}, 0); }),
              AllOf(HasSubstr("dones"), HasSubstr("2 env")));
  episodes.step({1, 2}, {false, true}, 0);
  EXPECT_THAT(scalars_of(flushed(writer, "eval/return")), ElementsAre(2));
}

TEST_F(VectorEpisodesTest, AllEpisodesOfAStepAreOneCall) {
  for (const std::size_t ring_bytes : {1UL << 10U, 1UL << 20U}) {
    const Writer writer(Runtime({.ring_bytes = ring_bytes}), run / std::to_string(ring_bytes));
    const std::vector<int> ones(1000, 1);
    VectorEpisodes(writer, 1000, {Autoreset::same_step}).step(ones, ones, 0);
    EXPECT_THAT(scalars_of(flushed(writer, "episode/length/count")), ElementsAre(1000));
    EXPECT_EQ(writer.stats().accepted, 2);
  }
}

template <class Options>
concept CanLeaveOutTheMode = requires { Options{.prefix = "eval"}; };
static_assert(!CanLeaveOutTheMode<VectorEpisodesOptions>);
static_assert(!std::constructible_from<VectorEpisodes, Writer, std::size_t>);

}  // namespace
}  // namespace ringscribe::test
