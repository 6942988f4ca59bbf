#pragma once

// The scalar calls of a writer with `defer=True`, and the arrays that `_devices/fetching.py` fills.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/late_array.hpp"
#include "enqueue/thread_state.hpp"
#include "media/elements.hpp"
#include "summaries/scalar.hpp"

namespace ringscribe::python {

/// That of `_devices/deferring.py`, which imports this module. Kept for good.
inline nb::handle as_late_number;

/// The numbers of one call. Those on a device become late arrays.
class Numbers {
 public:
  /// Adds a number, or what a tensor will hold.
  void add(nb::handle value) {
    double number = 0;
    if (!read_plain_number(value, number)) {
      const nb::object read = call_python(as_late_number, value);
      if (nb::isinstance<LateArray>(read)) {
        views_.push_back(arrays_.view(read));
        return;
      }
      number = nb::cast<double>(read);
    }
    views_.emplace_back(ArrayView{number}, Dims());
  }

  [[nodiscard]] bool late() const noexcept { return std::ranges::any_of(views_, detail::is_late); }
  [[nodiscard]] const std::vector<ArrayView>& views() const noexcept { return views_; }
  /// For numbers that are not late.
  double operator[](std::size_t index) const noexcept {
    return *static_cast<const double*>(views_[index].data());
  }

 private:
  Arrays arrays_;
  std::vector<ArrayView> views_;
};

/// The second half of a scalar call. `weight` may be None.
inline bool record_number(const detail::Call& call, bool defers, nb::handle value,
                          nb::handle weight = nb::none()) {
  if (!defers || (weight.is_none() && PyFloat_Check(value.ptr()))) {
    const double number = to_number(value);
    return weight.is_none() ? detail::record_scalar(call, number)
                            : detail::record_weighted(call, number, to_number(weight));
  }
  Numbers numbers;
  numbers.add(value);
  if (!weight.is_none()) {
    numbers.add(weight);
  }
  if (numbers.late()) {
    return detail::record_late(call, {&call.series, 1}, numbers.views());
  }
  return weight.is_none() ? detail::record_scalar(call, numbers[0])
                          : detail::record_weighted(call, numbers[0], numbers[1]);
}

/// The second half of `Writer.scalars` at one step.
inline bool defer_scalars(const detail::WriterHead* head, const detail::Call& call,
                          const nb::object& pairs) {
  Numbers numbers;
  std::vector<detail::Series*> series;
  for (const nb::handle pair : pairs) {
    numbers.add(pair[1]);
    series.push_back(&detail::state_of(call).series.resolve(
        detail::ThreadState::scoped(head, to_tag(pair[0])), Kind::scalar));
  }
  if (numbers.late()) {
    return detail::record_late(call, series, numbers.views());
  }
  detail::ScalarGroup group(call);
  for (std::size_t i = 0; i < series.size(); ++i) {
    group.add_unscoped(series[i]->tag, numbers[i]);
  }
  return group.record();
}

inline void bind_deferred(nb::module_& module) {
  using Self = const LateArray&;
  nb::class_<LateArray>(module, "LateArray")
      .def("__init__",
           [](LateArray* self, nb::handle like, const std::vector<std::int64_t>& shape,
              std::int64_t begin) {
             new (self) LateArray{detail::late_array(Arrays().view(like).dtype(), shape, [begin] {
               const WithGil locked;
               invoke_callback(begin);
             })};
           })
      .def("twin", [](Self self) { return self; })
      .def("fill",
           [](Self self, nb::handle given) {
             Arrays arrays;
             const ArrayView values = arrays.view(given);
             if (values.dtype() != self.view.dtype()) {
               refuse_type("expected " + detail::describe(self.view), given);
             }
             arrays.copy_by([&] { detail::arrival_of(self.view)->fill(values); });
           })
      .def("fail", [](Self self, const nb::bytes& reason) {
        detail::arrival_of(self.view)->fail(std::string(view_of(reason)));
      });
  module.def("abandon_late_arrays", detail::abandon_late_arrays)
      .def("read_late_numbers_by", [](nb::object read) { as_late_number = read.release(); })
      .def("mark_runtime_thread", detail::mark_runtime_thread);
}

}  // namespace ringscribe::python
