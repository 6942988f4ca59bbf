// A reinforcement-learning loop over a vector of environments. All of them play cart-pole with one
// policy, which takes a step of REINFORCE after each rollout. Nothing is logged in a loop over the
// environments or the steps, and under the drop policy no step ever waits for the disk.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <ringscribe/ringscribe.hpp>
#include <utility>

#include "cart_pole.hpp"
#include "example.hpp"

namespace {

namespace rs = ringscribe;
using cart_pole::World;
using Weights = std::array<double, 4>;

constexpr std::size_t environments = 256;
constexpr int rollouts = 60;
constexpr std::size_t rollout_steps = 50;
constexpr std::size_t longest_episode = 200;

double chance_of_right(const Weights& policy, const Weights& seen) {
  return 1 / (1 + std::exp(-std::inner_product(policy.begin(), policy.end(), seen.begin(), 0.0)));
}

struct Episode {
  explicit Episode(std::mt19937& random) : world(random) {}

  /// Takes one action, and returns the chance that it had.
  double act(const Weights& policy, std::mt19937& random) {
    const Weights seen = world.observe();
    const double chance = chance_of_right(policy, seen);
    const bool right = std::bernoulli_distribution(chance)(random);
    std::ranges::transform(gradient, seen, gradient.begin(), [=](double sum, double input) {
      return sum + (input * (right ? 1 - chance : -chance));
    });
    world.push(right);
    ++length;
    return right ? chance : 1 - chance;
  }

  [[nodiscard]] bool done() const { return world.fallen() || length == longest_episode; }

  World world;
  /// That of the log-probability of all its actions.
  Weights gradient{};
  std::size_t length = 0;
};

/// Makes the actions of the longer episodes likelier.
void learn(Weights& policy, const std::vector<Episode>& episodes) {
  const auto count = static_cast<double>(episodes.size());
  double mean_length = 0;
  for (const Episode& episode : episodes) {
    mean_length += static_cast<double>(episode.length) / count;
  }
  for (const Episode& episode : episodes) {
    const double advantage = (static_cast<double>(episode.length) - mean_length) / mean_length;
    std::ranges::transform(
        policy, episode.gradient, policy.begin(),
        [=](double weight, double slope) { return weight + (4 * advantage * slope / count); });
  }
}

/// Returns the steps that all environments have taken.
std::int64_t train(const rs::Writer& writer, Weights& policy) {
  std::mt19937 random(1);
  std::vector<Episode> playing;
  std::generate_n(std::back_inserter(playing), environments, [&] { return Episode(random); });
  rs::VectorEpisodes episodes(writer, environments, {.autoreset = rs::Autoreset::same_step});
  const rs::ScalarSeries confidence = writer.scalar_series("policy/confidence");
  std::array<float, environments> rewards{};
  std::array<bool, environments> dones{};
  std::int64_t env_step = 0;
  for (int rollout = 0; rollout < rollouts; ++rollout) {
    std::vector<Episode> finished;
    std::array<double, rollout_steps> mean_chances{};
    std::array<std::int64_t, rollout_steps> steps{};
    for (std::size_t step = 0; step < rollout_steps; ++step) {
      for (std::size_t i = 0; i < environments; ++i) {
        mean_chances[step] += playing[i].act(policy, random) / environments;
        rewards[i] = playing[i].world.fallen() ? 0 : 1;
        dones[i] = playing[i].done();
        if (dones[i]) {
          finished.push_back(std::exchange(playing[i], Episode(random)));
        }
      }
      steps[step] = env_step += environments;
      episodes.step(rewards, dones, env_step);
    }
    confidence.record_many(mean_chances, steps);
    learn(policy, finished);
    writer.histogram("policy/weights", policy, env_step);
  }
  return env_step;
}

/// Plays one episode, calls `on_step(world)` before each action, and returns its length.
template <class OnStep>
std::size_t play(const Weights& policy, std::mt19937& random, OnStep on_step) {
  Episode episode(random);
  while (!episode.done()) {
    on_step(episode.world);
    episode.act(policy, random);
  }
  return episode.length;
}

double mean_length(const Weights& policy) {
  std::mt19937 random(99);
  double steps = 0;
  for (int episode = 0; episode < 50; ++episode) {
    steps += static_cast<double>(play(policy, random, [](const World&) {}));
  }
  return steps / 50;
}

bool run(const char* directory) {
  const rs::Writer writer(directory, {.overflow = rs::Overflow::drop, .clock = rs::Clock::coarse});
  Weights policy{};
  const std::int64_t env_step = train(writer, policy);

  std::vector<std::uint8_t> film;
  std::mt19937 random(7);
  const std::size_t frames = play(policy, random, [&](const World& world) { world.draw(film); });
  writer.video("rollout", {std::move(film), {frames, World::picture_height, World::picture_width}},
               env_step, {.fps = 50});

  const double before = mean_length({});
  const double after = mean_length(policy);
  std::printf("Mean episode length: %.0f -> %.0f of %zu steps\n", before, after, longest_episode);
  return example::close_and_report(writer) && after > 150;
}

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/reinforce", run); }
