#include "curve/thinner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Samples = std::vector<detail::Thinner::Sample>;

Samples thinned(const Samples& samples, std::size_t limit = 1000) {
  detail::Thinner thinner(limit);
  for (const auto& sample : samples) {
    thinner.add(sample);
  }
  return thinner.chosen();
}

std::set<std::uint64_t> positions_of(const Samples& samples) {
  std::set<std::uint64_t> positions;
  for (const auto& sample : samples) {
    positions.insert(sample.position);
  }
  return positions;
}

void set(detail::Thinner::Sample& sample, double value) {
  sample = detail::Thinner::Sample::of(sample.position, sample.step, value);
}

/// What TensorBoard's default loader keeps.
Samples shown(const Samples& samples) {
  Samples kept;
  for (const auto& sample : samples) {
    while (!kept.empty() && kept.back().step >= sample.step) {
      kept.pop_back();
    }
    kept.push_back(sample);
  }
  return kept;
}

/// Noise, whose steps go back about once in `rewind_every` points.
Samples noisy_curve(std::size_t count, std::uint32_t rewind_every = ~0U) {
  std::mt19937 random(rewind_every);
  Samples samples;
  std::int64_t step = -500;
  while (samples.size() < count) {
    step += random() % rewind_every == 0
                ? -static_cast<std::int64_t>(random() % std::min(rewind_every, 5000U))
                : 1;
    samples.push_back(
        detail::Thinner::Sample::of(samples.size(), step, std::normal_distribution()(random)));
  }
  return samples;
}

TEST(Thinner, TooManyLikeSpikesAreSampledOverTheWholeRun) {
  for (const bool noisy : {false, true}) {
    Samples samples = noisy_curve(1'000'000);
    for (std::size_t i = 0; i < samples.size(); ++i) {
      set(samples[i], i % 10'000 == 5000 ? 50 : samples[i].value * (noisy ? 1 : 0));
    }
    set(samples[777'777], 500);
    std::array<int, 2> by_half{};
    const Samples kept = thinned(samples);
    for (const auto& sample : kept) {
      by_half.at(sample.position / 500'000) += sample.value == 50 ? 1 : 0;
    }
    EXPECT_THAT(by_half, testing::Each(testing::Ge(5)));
    EXPECT_TRUE(positions_of(kept).contains(777'777));
  }
}

TEST(Thinning, LeavesAShortCurveWhole) { EXPECT_THAT(thinned(noisy_curve(1000, 7)), SizeIs(1000)); }

TEST(Thinning, KeepsEndsSpikesAndNonFiniteValuesAndLeavesNoGap) {
  Samples samples = noisy_curve(100'000);
  std::set<std::uint64_t> expected{0, 99'999};
  for (std::uint64_t at = 777; at < 100'000; at += 5000) {
    set(samples[at], at % 10'000 == 777 ? 50 : -50);
    set(samples[at + 1], NAN);
    set(samples[at + 2], NAN);
    set(samples[at + 3], -HUGE_VAL);
    expected.insert({at, at + 1, at + 2, at + 3});
  }
  const Samples kept = thinned(samples);
  EXPECT_THAT(kept.size(), AllOf(testing::Le(1000), testing::Ge(450)));
  EXPECT_TRUE(std::ranges::includes(positions_of(kept), expected));
  for (std::size_t i = 1; i < kept.size(); ++i) {
    EXPECT_LT(kept[i].step - kept[i - 1].step, 1000);
  }
}

TEST(Thinning, ACurveThatDivergesForGoodKeepsItsFirstNaNAndWhatCameBefore) {
  Samples samples = noisy_curve(50'000);
  std::for_each(samples.begin() + 300, samples.end(), [](auto& sample) { set(sample, NAN); });
  const auto kept = positions_of(thinned(samples));
  EXPECT_LE(kept.size(), 1000);
  EXPECT_EQ(std::distance(kept.begin(), kept.find(300)), 300);
}

TEST(Thinning, KeepsANaNAmongStepsThatRepeat) {
  Samples samples = noisy_curve(20'000);
  std::ranges::for_each(samples, [](auto& sample) { sample.step /= 10; });
  set(samples[5005], NAN);
  EXPECT_TRUE(positions_of(thinned(samples)).contains(5005));
}

double mean_of(const Samples& samples) {
  double sum = 0;
  for (const auto& sample : samples) {
    sum += sample.value;
  }
  return sum / static_cast<double>(samples.size());
}

TEST(Thinning, KeepsTheLevelOfSkewedRareAndPeriodicValues) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const std::vector<std::pair<std::function<double(std::int64_t)>, double>> kinds{
      {[&](std::int64_t) { return std::lognormal_distribution(0.0, 0.5)(random); }, 0.08},
      {[&](std::int64_t) { return std::lognormal_distribution(0.0, 1.0)(random); }, 0.35},
      {[&](std::int64_t) { return random() % 100 == 0 ? 1 : 0; }, 0.015},
      {[](std::int64_t step) { return step % 2 == 0 ? 1 : 0; }, 0.05}};
  for (const auto& [draw, room] : kinds) {
    Samples samples = noisy_curve(400'000);
    for (auto& sample : samples) {
      set(sample, draw(sample.step));
    }
    EXPECT_NEAR(mean_of(thinned(samples)), mean_of(samples), room);
  }
}

TEST(Thinning, KeepsBurstsOfSpikesAndGlitchesOnWaves) {
  struct Case {
    double noise;
    double period;
    std::uint64_t apart;
    double glitch;
  };
  for (const Case& one : {Case{1, HUGE_VAL, 70, 1000}, Case{0, HUGE_VAL, 200, -1},
                          Case{0, 300, 4000, 1}, Case{0, 10, 4000, 10}}) {
    Samples samples = noisy_curve(40'000);
    std::set<std::uint64_t> spikes;
    for (auto& sample : samples) {
      const std::uint64_t at = sample.position;
      const bool is_spike = at >= 3000 && at % one.apart == 7 && spikes.size() < 8;
      set(sample, (one.noise * sample.value) + std::sin(static_cast<double>(at) / one.period) +
                      (is_spike ? one.glitch : 0));
      if (is_spike) {
        spikes.insert(at);
      }
    }
    EXPECT_THAT(positions_of(thinned(samples)), testing::IsSupersetOf(spikes)) << one.apart;
  }
}

TEST(Thinning, InStagesKeepsTheLevelAndTheSpikes) {
  Samples samples = noisy_curve(60'000);
  std::set<std::uint64_t> spikes;
  for (std::uint64_t at = 1234; at < 60'000; at += 6000) {
    set(samples[at], 20);
    spikes.insert(at);
  }
  Samples joined;
  for (auto part = samples.begin(); part != samples.end(); part += 3000) {
    std::ranges::copy(thinned({part, part + 3000}), std::back_inserter(joined));
    joined = thinned(joined);
  }
  EXPECT_TRUE(std::ranges::includes(positions_of(joined), spikes));
  std::erase_if(joined, [&](const auto& one) { return spikes.contains(one.position); });
  EXPECT_NEAR(mean_of(joined), 0, 0.1);
  EXPECT_THAT(joined.size(), AllOf(testing::Ge(450), testing::Le(1000)));
}

TEST(Thinning, NeverRevivesWhatARewindAbandonedHoweverManyThereAre) {
  for (const std::uint32_t rewind_every : {1U, 2U, 10U, 300U, 8000U}) {
    const Samples samples = noisy_curve(40'000, rewind_every);
    const Samples kept = thinned(samples);
    EXPECT_LE(kept.size(), 1000);
    EXPECT_TRUE(std::ranges::includes(positions_of(shown(samples)), positions_of(shown(kept))))
        << rewind_every;
    EXPECT_GE(shown(kept).size(), std::min<std::size_t>(shown(samples).size() / 100, 200))
        << rewind_every;
    EXPECT_TRUE(
        std::ranges::includes(positions_of(kept), positions_of({samples.front(), samples.back()})));
  }
}

}  // namespace

}  // namespace ringscribe::test
