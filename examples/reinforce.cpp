// A low-latency reinforcement-learning loop. Actor threads play cart-pole and log at every step,
// under the drop policy, so no step ever waits for the disk. After each round of episodes the
// policy takes one step of REINFORCE.

#include <barrier>
#include <cmath>
#include <numeric>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>

#include "cart_pole.hpp"
#include "example.hpp"

namespace {

namespace rs = ringscribe;
using cart_pole::World;
using Weights = std::array<double, 4>;

constexpr std::size_t actors = 4;
constexpr int rounds = 100;
constexpr std::size_t longest_episode = 200;

double chance_of_right(const Weights& policy, const Weights& seen) {
  return 1 / (1 + std::exp(-std::inner_product(policy.begin(), policy.end(), seen.begin(), 0.0)));
}

/// For each step, the gradient of the log-probability of the action taken.
using Episode = std::vector<Weights>;

/// Plays one episode, and calls `on_step(world, chance)` before each action.
template <class OnStep>
Episode play(const Weights& policy, std::mt19937& random, OnStep on_step) {
  Episode episode;
  for (World world(random); !world.fallen() && episode.size() < longest_episode;) {
    const Weights seen = world.observe();
    const double chance = chance_of_right(policy, seen);
    on_step(world, chance);
    const bool right = std::bernoulli_distribution(chance)(random);
    std::ranges::transform(seen, episode.emplace_back().begin(),
                           [=](double input) { return input * (right ? 1 - chance : -chance); });
    world.push(right);
  }
  return episode;
}

/// Makes the actions of the longer episodes likelier.
void learn(Weights& policy, const std::array<Episode, actors>& episodes) {
  double mean_length = 0;
  for (const Episode& episode : episodes) {
    mean_length += static_cast<double>(episode.size()) / actors;
  }
  for (const Episode& episode : episodes) {
    const double advantage = (static_cast<double>(episode.size()) - mean_length) / mean_length;
    for (const Weights& gradient : episode) {
      std::ranges::transform(policy, gradient, policy.begin(), [=](double weight, double slope) {
        return weight + (advantage * slope);
      });
    }
  }
}

Weights train(const rs::Writer& writer) {
  Weights policy{};
  std::array<Episode, actors> episodes;
  rs::EpisodeLogger logger(writer);
  std::barrier round_over(actors, [&]() noexcept {
    for (const Episode& episode : episodes) {
      logger.log({{"episode/length", episode.size()}}, {{"episode/policy", policy}});
    }
    learn(policy, episodes);
  });
  const auto act = [&](std::size_t actor) {
    const std::string name = "actor-" + std::to_string(actor);
    const rs::ScalarSeries angle = writer.scalar_series(name + "/angle");
    const rs::ScalarSeries chances = writer.scalar_series(name + "/chance_of_right");
    writer.prepare_thread();
    std::mt19937 random(actor);
    std::int64_t step = 0;
    for (int round = 0; round < rounds; ++round) {
      episodes[actor] = play(policy, random, [&](const World& world, double chance) {
        angle.record(world.observe()[2], step);
        chances.record(chance, step++);
      });
      round_over.arrive_and_wait();
    }
  };
  {
    std::array<std::jthread, actors> threads;
    for (std::size_t actor = 0; actor < actors; ++actor) {
      threads[actor] = std::jthread(act, actor);
    }
  }
  return policy;
}

double mean_length(const Weights& policy) {
  std::mt19937 random(99);
  double steps = 0;
  for (int episode = 0; episode < 50; ++episode) {
    steps += static_cast<double>(play(policy, random, [](const World&, double) {}).size());
  }
  return steps / 50;
}

bool run(const char* directory) {
  const rs::Writer writer(directory, {.overflow = rs::Overflow::drop, .clock = rs::Clock::coarse});
  const Weights policy = train(writer);

  std::vector<std::uint8_t> film;
  std::mt19937 random(7);
  const std::size_t frames =
      play(policy, random, [&](const World& world, double) { world.draw(film); }).size();
  writer.video("rollout", {std::move(film), {frames, World::picture_height, World::picture_width}},
               rounds * actors, {.fps = 50});

  const double before = mean_length({});
  const double after = mean_length(policy);
  std::printf("Mean episode length: %.0f -> %.0f of %zu steps\n", before, after, longest_episode);
  return example::close_and_report(writer) && after > 150;
}

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/reinforce", run); }
