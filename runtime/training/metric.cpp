#include "ringscribe/training/metric.hpp"

#include <numeric>

#include "enqueue/payload.hpp"
#include "media/elements.hpp"

namespace ringscribe {

double Metric::value() const {
  if (!array_) {
    return number_;
  }
  const ArrayView& values = *array_;
  detail::check_repeats(values);
  double sum = 0;
  detail::for_each_chunk(values, [&sum](std::span<const double> chunk) {
    sum += std::reduce(chunk.begin(), chunk.end());
  });
  return sum / static_cast<double>(values.size());
}

}  // namespace ringscribe
