#pragma once

// A pole hinged on a cart, which an agent keeps upright by pushing left or right. The constants are
// those of Barto, Sutton and Anderson (1983).

#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

namespace cart_pole {

class World {
 public:
  static constexpr std::size_t picture_height = 64;
  static constexpr std::size_t picture_width = 160;

  explicit World(std::mt19937& random) {
    std::uniform_real_distribution<double> near_rest(-0.05, 0.05);
    for (double* const value : {&position_, &velocity_, &angle_, &spin_}) {
      *value = near_rest(random);
    }
  }

  /// The state, each part scaled to about -1..1.
  [[nodiscard]] std::array<double, 4> observe() const {
    return {position_ / track, velocity_ / 2, angle_ / steepest, spin_ / 2};
  }

  [[nodiscard]] bool fallen() const {
    return std::abs(position_) > track || std::abs(angle_) > steepest;
  }

  /// Advances by 20 ms.
  void push(bool right) {
    constexpr double gravity = 9.8;
    constexpr double pole_mass = 0.1;
    constexpr double mass = 1 + pole_mass;
    constexpr double half_pole = 0.5;
    constexpr double seconds = 0.02;
    const double sine = std::sin(angle_);
    const double cosine = std::cos(angle_);
    const double drive =
        ((right ? 10 : -10) + (pole_mass * half_pole * spin_ * spin_ * sine)) / mass;
    const double torque = ((gravity * sine) - (cosine * drive)) /
                          (half_pole * ((4.0 / 3) - (pole_mass * cosine * cosine / mass)));
    position_ += seconds * velocity_;
    velocity_ += seconds * (drive - (pole_mass * half_pole * torque * cosine / mass));
    angle_ += seconds * spin_;
    spin_ += seconds * torque;
  }

  /// Appends one gray picture.
  void draw(std::vector<std::uint8_t>& film) const {
    constexpr double pixels_per_meter = 30;
    for (std::size_t row = 0; row < picture_height; ++row) {
      const double y = (48 - static_cast<double>(row)) / pixels_per_meter;
      for (std::size_t column = 0; column < picture_width; ++column) {
        const double x = ((static_cast<double>(column) - 80) / pixels_per_meter) - position_;
        const bool cart = std::abs(x) < 0.3 && y <= 0 && y > -0.25;
        const bool pole = y > 0 && y < 1.2 && std::abs(x - (y * angle_)) < 0.05;
        film.push_back(cart || pole ? 40 : 255);
      }
    }
  }

 private:
  static constexpr double track = 2.4;
  static constexpr double steepest = 0.2094;  // 12 degrees

  double position_ = 0;
  double velocity_ = 0;
  double angle_ = 0;
  double spin_ = 0;
};

}  // namespace cart_pole
