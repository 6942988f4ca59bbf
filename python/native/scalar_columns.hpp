#pragma once

// The rows of scalar tables as NumPy columns.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <stdexcept>
#include <utility>
#include <vector>

#include "interpreter.hpp"
#include "query/parallel_jobs.hpp"
#include "query/scalar_table.hpp"
#include "sweeps.hpp"

namespace ringscribe::python {

/// A new NumPy array, whose items are written in place.
template <class T>
class Column {
 public:
  Column(nb::handle empty, std::size_t size, const char* dtype)
      : array_(call_python(empty, nb::int_(size), nb::str(dtype))) {
    Py_buffer view;
    if (PyObject_GetBuffer(array_.ptr(), &view, PyBUF_CONTIG | PyBUF_FORMAT) != 0) {
      throw nb::python_error();
    }
    items_ = static_cast<T*>(view.buf);
    const bool fits = std::cmp_equal(view.len, size * sizeof(T));
    PyBuffer_Release(&view);  // Nobody else has the array, so its items stay where they are.
    if (!fits) {
      throw std::logic_error("ringscribe: NumPy gave an array of another size");
    }
  }

  [[nodiscard]] T* items() const noexcept { return items_; }
  [[nodiscard]] const nb::object& array() const noexcept { return array_; }

 private:
  nb::object array_;
  T* items_ = nullptr;
};

/// Most of the time goes into touching new memory, so several threads fill the columns.
class ScalarColumns {
 public:
  /// Takes the tables' rows. `empty` is `numpy.empty`.
  static nb::tuple take(std::deque<detail::ScalarTable>& tables, nb::handle empty) {
    std::size_t size = 0;
    for (const detail::ScalarTable& table : tables) {
      size += table.size();
    }
    ScalarColumns columns(empty, size);
    for (detail::ScalarTable& table : tables) {
      columns.add(table);
    }
    columns.fill();
    return nb::make_tuple(columns.runs_.array(), columns.tags_.array(), columns.steps_.array(),
                          columns.wall_times_.array(), columns.values_.array());
  }

 private:
  struct Names {
    nb::object run;
    nb::object tag;
    std::size_t rows;
  };

  /// A block of rows, and where its table's names and its own rows start.
  struct Part {
    detail::ScalarTable::Block rows;
    std::size_t first_name;
    std::size_t first_row;
  };

  ScalarColumns(nb::handle empty, std::size_t size)
      : runs_(empty, size, "O"),
        tags_(empty, size, "O"),
        steps_(empty, size, "i8"),
        wall_times_(empty, size, "f8"),
        values_(empty, size, "f8") {}

  void add(detail::ScalarTable& table) {
    const std::size_t first_name = names_.size();
    for (const detail::ScalarTable::Curve& curve : table.curves()) {
      names_.push_back(
          {to_run_name(curve.run), nb::str(curve.tag.data(), curve.tag.size()), curve.rows});
    }
    for (detail::ScalarTable::Block& block : table.take_rows()) {
      const std::size_t first_row = std::exchange(size_, size_ + block.size());
      parts_.push_back({std::move(block), first_name, first_row});
    }
  }

  /// The other threads only copy pointers. This one holds the GIL, and counts the references: those
  /// to the names first and those to None last, so that a failure between can only leak.
  void fill() {
    for (const Names& names : names_) {
      for (std::size_t row = 0; row < names.rows; ++row) {
        Py_INCREF(names.run.ptr());
        Py_INCREF(names.tag.ptr());
      }
    }
    constexpr std::size_t worth_a_thread = 50'000;
    detail::run_jobs(
        parts_.size(),
        [this](std::size_t part, const detail::ReportHandler&) { copy(parts_[part]); },
        [](const detail::JobReport&) {},
        std::min(detail::reading_threads(), size_ / worth_a_thread));
    for (std::size_t item = 0; item < 2 * size_; ++item) {
      Py_DECREF(Py_None);  // `numpy.empty` fills an array of objects with it.
    }
  }

  void copy(Part& part) const noexcept {
    std::size_t at = part.first_row;
    // The block is freed as soon as it is copied.
    for (const detail::ScalarTable::Row& row : std::exchange(part.rows, {})) {
      const Names& names = names_[part.first_name + row.curve];
      runs_.items()[at] = names.run.ptr();
      tags_.items()[at] = names.tag.ptr();
      steps_.items()[at] = row.step;
      wall_times_.items()[at] = row.wall_time;
      values_.items()[at++] = row.value;
    }
  }

  Column<PyObject*> runs_;
  Column<PyObject*> tags_;
  Column<std::int64_t> steps_;
  Column<double> wall_times_;
  Column<double> values_;
  std::vector<Names> names_;
  std::vector<Part> parts_;
  std::size_t size_ = 0;
};

}  // namespace ringscribe::python
