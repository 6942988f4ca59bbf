#pragma once

// The runtime's histogram buckets, for the calls that bin on the calling thread.

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "media/elements.hpp"
#include "media/exponential_grid.hpp"
#include "media/histogram.hpp"

namespace ringscribe::python {

/// Bins an array that is too large to queue, one piece at a time. For one thread.
class HistogramCounter {
 public:
  /// `edges` must rise. If there are none, the buckets are the exponential ones.
  explicit HistogramCounter(std::vector<double> edges)
      : options_{.edges = std::move(edges)}, total_(detail::bin(std::vector<double>{}, options_)) {}

  void add(nb::handle piece) {
    Arrays arrays;
    const ArrayView values = arrays.view(piece);
    arrays.copy_by([&] {
      std::vector<char> elements(values.size_bytes());
      detail::copy_elements(values, elements.data());
      detail::pool(total_, detail::bin({elements.data(), values.dtype(), values.size()}, options_));
    });
  }

  /// Those below the edges, one for each pair of neighbouring edges, and those above.
  [[nodiscard]] std::vector<double> counts() const { return total_.counts; }

  /// The min, max, sum and sum of squares of the finite values. All are 0 if there were none.
  [[nodiscard]] std::vector<double> moments() const {
    const detail::Moments& all = total_.moments;
    return all.count == 0 ? std::vector<double>(4)
                          : std::vector{all.min, all.max, all.sum, all.sum_squares};
  }

  [[nodiscard]] std::uint64_t non_finite() const noexcept { return total_.moments.non_finite; }

 private:
  HistogramOptions options_;
  detail::Histogram total_;
};

inline void bind_histograms(nb::module_& module) {
  nb::class_<HistogramCounter>(module, "HistogramCounter")
      .def(nb::init<std::vector<double>>())
      .def("add", &HistogramCounter::add)
      .def("counts", &HistogramCounter::counts)
      .def("non_finite", &HistogramCounter::non_finite)
      .def("moments", &HistogramCounter::moments);
  // torch's list does not have the last edge, which is the greatest double.
  module.def("exponential_edges", [] {
    return std::vector(detail::exponential.edges.begin(), detail::exponential.edges.end() - 1);
  });
}

}  // namespace ringscribe::python
