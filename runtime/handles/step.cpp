#include "ringscribe/step.hpp"

#include <cmath>
#include <stdexcept>

namespace ringscribe {

Step Step::at(double unix_seconds) const {
  // TensorBoard's default loader gives up on a file at a NaN time.
  if (!std::isfinite(unix_seconds)) {
    throw std::invalid_argument("ringscribe: a wall time must be finite");
  }
  Step step = *this;
  step.wall_time_ = unix_seconds;
  step.has_wall_time_ = true;
  return step;
}

}  // namespace ringscribe
