#pragma once

// The examples' learning problem: telling two interleaved spirals apart with a small network.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <random>
#include <span>
#include <vector>

namespace spirals {

struct Sample {
  float x = 0;
  float y = 0;
  bool label = false;
};

inline std::vector<Sample> draw(std::size_t count, std::mt19937& random) {
  std::uniform_real_distribution<float> along(0.1F, 1);
  std::normal_distribution<float> noise(0, 0.12F);
  std::vector<Sample> samples(count);
  for (Sample& sample : samples) {
    sample.label = random() % 2 == 0;
    const float radius = along(random);
    const float angle = std::numbers::pi_v<float> * ((2 * radius) + (sample.label ? 1.0F : 0.0F));
    sample.x = (2 * radius * std::cos(angle)) + noise(random);
    sample.y = (2 * radius * std::sin(angle)) + noise(random);
  }
  return samples;
}

struct Score {
  double loss = 0;
  double accuracy = 0;
};

/// Two inputs, one hidden layer with tanh, and a logistic output.
class Network {
 public:
  static constexpr std::size_t hidden = 32;
  /// A hidden unit's weights for x and y and its bias; then the output's weights; then its bias.
  using Parameters = std::array<float, (4 * hidden) + 1>;

  using Activations = std::array<float, hidden>;

  static std::span<const float> hidden_layer(const Parameters& all) {
    return std::span(all).first(3 * hidden);
  }
  static std::span<const float> output_layer(const Parameters& all) {
    return std::span(all).subspan(3 * hidden);
  }

  explicit Network(std::mt19937& random) {
    std::normal_distribution<float> initial;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      weights_[i] = initial(random) * (i < 3 * hidden ? 1 : 0.05F);
    }
  }

  [[nodiscard]] const Parameters& weights() const { return weights_; }

  /// The probability that the point's label is true.
  [[nodiscard]] float predict(float x, float y) const {
    Activations unused;
    return forward(x, y, unused);
  }

  [[nodiscard]] Activations activations(float x, float y) const {
    Activations active;
    forward(x, y, active);
    return active;
  }

  /// The batch's mean cross-entropy and accuracy. Sets `gradient` to that loss's gradient.
  Score backpropagate(std::span<const Sample> batch, Parameters& gradient) const {
    gradient.fill(0);
    Score score;
    const float share = 1 / static_cast<float>(batch.size());
    for (const auto& [x, y, label] : batch) {
      Activations active;
      const float p = forward(x, y, active);
      score.loss -= share * std::log(std::max(label ? p : 1 - p, 1e-7F));
      score.accuracy += (p > 0.5F) == label ? share : 0;
      const float error = share * (label ? p - 1 : p);
      gradient.back() += error;
      for (std::size_t unit = 0; unit < hidden; ++unit) {
        const std::size_t out = (3 * hidden) + unit;
        const float back = error * weights_[out] * (1 - (active[unit] * active[unit]));
        gradient[out] += error * active[unit];
        gradient[3 * unit] += back * x;
        gradient[(3 * unit) + 1] += back * y;
        gradient[(3 * unit) + 2] += back;
      }
    }
    return score;
  }

  [[nodiscard]] Score evaluate(std::span<const Sample> samples) const {
    Parameters unused;
    return backpropagate(samples, unused);
  }

  /// One step of SGD with momentum.
  void descend(const Parameters& gradient, float learning_rate) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      velocity_[i] = (0.9F * velocity_[i]) + gradient[i];
      weights_[i] -= learning_rate * velocity_[i];
    }
  }

 private:
  float forward(float x, float y, Activations& active) const {
    float logit = weights_.back();
    for (std::size_t unit = 0; unit < hidden; ++unit) {
      const float* const in = &weights_[3 * unit];
      active[unit] = std::tanh((in[0] * x) + (in[1] * y) + in[2]);
      logit += weights_[(3 * hidden) + unit] * active[unit];
    }
    return 1 / (1 + std::exp(-logit));
  }

  Parameters weights_{};
  Parameters velocity_{};
};

}  // namespace spirals
