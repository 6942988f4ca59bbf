#include "ringscribe/training/metric.hpp"

#include <numeric>

#include "encode/elements.hpp"

namespace ringscribe {

double Metric::value() const {
  if (!array_) {
    return number_;
  }
  ArrayView values = *array_;
  std::vector<char> copy;
  if (!values.contiguous()) {
    copy.resize(values.size_bytes());
    detail::copy_elements(values, copy.data());
    values = {copy.data(), values.dtype(), values.shape()};
  }
  double sum = 0;
  detail::for_each_chunk(values, [&sum](std::span<const double> chunk) {
    sum += std::reduce(chunk.begin(), chunk.end());
  });
  return sum / static_cast<double>(values.size());
}

}  // namespace ringscribe
