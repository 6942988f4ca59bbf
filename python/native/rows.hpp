#pragma once

// Rows. `_handles/series.py` gives them their public form.

#include <nanobind/nanobind.h>

#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"
#include "options.hpp"
#include "ringscribe/ringscribe.hpp"
#include "writer.hpp"

namespace ringscribe::python {

/// Records a NumPy array of floats with no gaps, or a list of plain numbers. Nothing for any other.
inline std::optional<bool> record_usual_row(const Row& row, nb::handle values, const Step& step) {
  if (PyList_CheckExact(values.ptr()) || PyTuple_CheckExact(values.ptr())) {
    if (nb::len(values) != row.size()) {
      return std::nullopt;
    }
    std::vector<double> numbers(row.size());
    const auto item_of = PyList_CheckExact(values.ptr()) ? PyList_GetItem : PyTuple_GetItem;
    for (Py_ssize_t index = 0; double& number : numbers) {
      if (!read_plain_number(item_of(values.ptr(), index++), number)) {
        return std::nullopt;
      }
    }
    return row.record(numbers, step);
  }
  Py_buffer buffer;
  if (!values.type().is(imports.numpy_array) ||
      PyObject_GetBuffer(values.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> held(&buffer, PyBuffer_Release);
  const std::string_view format = buffer.format;
  if (format != "f" && format != "d") {
    return std::nullopt;
  }
  return detail::record_row(detail::SeriesAccess::target(row), buffer.buf,
                            format == "f" ? DType::float32 : DType::float64,
                            static_cast<std::size_t>(buffer.len / buffer.itemsize), step);
}

/// `read(values, mask, defers)` returns both as arrays. It is called only if the rules agree.
inline bool record_row(Bound<Row>& self, nb::handle values, nb::handle step, nb::handle mask,
                       nb::handle wall_time, nb::handle read) {
  const Row& row = self.use();
  const StepArgument when(step, wall_time);
  if (const auto recorded =
          mask.is_none() ? record_usual_row(row, values, when.get()) : std::nullopt) {
    return *recorded;
  }
  const detail::Call call = detail::SeriesAccess::target(row).admit(when.get());
  if (!call) {
    return false;
  }
  const nb::object pair = call_python(read, values, mask, nb::bool_(self.defers));
  Arrays arrays;
  const ArrayView numbers = arrays.view(nb::object(pair[0]));
  const OptionalArray chosen = arrays.optional_view(pair[1]);
  return arrays.copy_by([&] { return detail::record_row(call, numbers, chosen); });
}

inline void bind_rows(nb::module_& module) {
  using Self = Bound<Row>;
  const auto any = nb::arg().none();
  // As for a series, `_handles/series.py` gives it its writer as an attribute.
  nb::class_<Self>(module, "Row", nb::dynamic_attr())
      .def("__init__",
           [](Self* self, BoundWriter& writer, const nb::list& tags, const Rule& rule,
              nb::dict options) {
             new (self) Self{writer.use().row(to_strings(tags),
                                              series_options(Keywords(std::move(options)), rule)),
                             writer.notices, writer.defers};
           })
      .def("record", record_row, any, any, any, any, any);
  module.def("layer_tags",
             [](const nb::list& names) { return detail::layer_tags(to_strings(names)); });
}

}  // namespace ringscribe::python
