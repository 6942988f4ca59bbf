#include "compaction/thinner.hpp"

#include <algorithm>
#include <cmath>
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
  return thinner.finish();
}

std::set<std::uint64_t> positions_of(const Samples& samples) {
  std::set<std::uint64_t> positions;
  for (const auto& sample : samples) {
    positions.insert(sample.position);
  }
  return positions;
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
    samples.push_back({samples.size(), step, std::normal_distribution()(random)});
  }
  return samples;
}

TEST(Thinning, LeavesAShortCurveWhole) { EXPECT_THAT(thinned(noisy_curve(1000, 7)), SizeIs(1000)); }

TEST(Thinning, KeepsEndsSpikesAndNonFiniteValuesAndLeavesNoGap) {
  Samples samples = noisy_curve(100'000);
  std::set<std::uint64_t> expected{0, 99'999};
  for (std::uint64_t at = 777; at < 100'000; at += 5000) {
    samples[at].value = at % 10'000 == 777 ? 50 : -50;
    samples[at + 1].value = NAN;
    samples[at + 2].value = NAN;
    samples[at + 3].value = -HUGE_VAL;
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
  std::for_each(samples.begin() + 300, samples.end(), [](auto& sample) { sample.value = NAN; });
  const auto kept = positions_of(thinned(samples));
  EXPECT_LE(kept.size(), 1000);
  EXPECT_EQ(std::distance(kept.begin(), kept.find(300)), 300);
}

TEST(Thinning, KeepsANaNAmongStepsThatRepeat) {
  Samples samples = noisy_curve(20'000);
  std::ranges::for_each(samples, [](auto& sample) { sample.step /= 10; });
  samples[5005].value = NAN;
  EXPECT_TRUE(positions_of(thinned(samples)).contains(5005));
}

TEST(Thinning, InStagesGivesWhatItGivesAtOnce) {
  const Samples samples = noisy_curve(60'000);
  Samples joined;
  for (auto part = samples.begin(); part != samples.end(); part += 3000) {
    std::ranges::copy(thinned({part, part + 3000}), std::back_inserter(joined));
    joined = thinned(joined);
  }
  EXPECT_TRUE(std::ranges::includes(positions_of(joined), positions_of(thinned(samples))));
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
    const auto [lowest, highest] =
        std::ranges::minmax(samples, {}, &detail::Thinner::Sample::value);
    EXPECT_TRUE(std::ranges::includes(
        positions_of(kept), positions_of({samples.front(), lowest, highest, samples.back()})));
  }
}

}  // namespace

}  // namespace ringscribe::test
