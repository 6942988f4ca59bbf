#pragma once

// Hyperparameters, comparisons and the curves of a plot as Python's objects.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "errors.hpp"
#include "sweep/bands.hpp"
#include "sweep/comparison.hpp"
#include "sweep/pooled_buckets.hpp"

namespace ringscribe::python {

/// As `os.fsdecode`.
inline nb::object to_run_name(const std::string& name) {
  nb::object text = nb::steal(PyUnicode_DecodeFSDefaultAndSize(name.data(), std::ssize(name)));
  if (!text) {
    throw nb::python_error();
  }
  return text;
}

inline nb::list to_messages(const std::vector<std::string>& texts) {
  nb::list messages;
  for (const std::string& text : texts) {
    messages.append(to_message(text));
  }
  return messages;
}

inline nb::object to_setting(const std::optional<detail::HparamValue>& value) {
  // The name of a run need not be UTF-8.
  const auto* const text = value ? std::get_if<std::string>(&*value) : nullptr;
  return text != nullptr && !detail::is_utf8(*text) ? to_run_name(*text) : nb::cast(value);
}

template <class Pairs>
nb::dict to_settings(const Pairs& pairs) {
  nb::dict settings;
  for (const auto& [name, value] : pairs) {
    settings[nb::cast(name)] = to_setting(value);
  }
  return settings;
}

/// What each run that counts has recorded, what holds for every run, and the columns' titles.
inline nb::tuple to_hparam_tables(const detail::Sweep& sweep) {
  const nb::dict recorded;
  const nb::dict holding;
  for (const detail::SweepRun& run : sweep.runs) {
    holding[to_run_name(run.found.name)] = to_settings(sweep.hparams_of(run));
    if (run.counts && !run.hparams.empty()) {
      recorded[to_run_name(run.found.name)] = to_settings(run.hparams);
    }
  }
  return nb::make_tuple(recorded, holding, to_settings(detail::hparam_columns(sweep)));
}

/// The name of the run and the facts, for each life. A job's ranks are left to the job.
inline nb::list to_lives(const detail::Sweep& sweep) {
  nb::list lives;
  for (const std::size_t index : sweep.counted()) {
    const detail::SweepRun& run = sweep.runs[index];
    for (const auto& [tag, facts] : run.lives) {
      lives.append(nb::make_tuple(to_run_name(run.found.name), to_settings(facts)));
    }
  }
  return lives;
}

inline nb::list to_rows(const detail::Comparison& comparison) {
  const auto name_of = [&](std::size_t run) {
    return to_run_name(comparison.sweep.runs[run].found.name);
  };
  nb::list rows;
  for (const detail::ComparedTag& tag : comparison.tags) {
    for (const detail::ComparedGroup& group : tag.groups) {
      nb::list names;
      for (const std::size_t run : group.group.runs) {
        names.append(name_of(run));
      }
      const nb::dict failed;
      for (const std::size_t run : group.failed) {
        failed[name_of(run)] = to_message(comparison.sweep.runs[run].outcome.text());
      }
      const nb::dict row;
      row["tag"] = tag.tag;
      row["group"] = to_settings(group.group.key);
      for (const auto& [name, field] : fields_of(comparison.sweep, tag, group)) {
        const auto* const text = std::get_if<std::string>(&field);
        row[name] = text != nullptr ? to_setting(*text) : nb::cast(field);
      }
      row["names"] = names;
      row["failures"] = failed;
      row["hparams"] = to_settings(group.hparams);
      rows.append(row);
    }
  }
  return rows;
}

/// The fields of `Band` in `_reading/bands.py`, for each.
inline nb::list to_curves(const std::vector<detail::Band>& bands) {
  struct Point {
    std::int64_t step;
    std::uint64_t runs;
    std::array<double, 5> numbers;
  };
  nb::list curves;
  for (const detail::Band& band : bands) {
    std::vector<Point> points;
    points.reserve(band.points.size());
    for (const auto& [step, time, runs, idle] : band.points) {
      points.push_back(
          {step,
           runs.count(),
           {time, runs.mean(), runs.deviation().value_or(NAN), runs.min(), runs.max()}});
    }
    curves.append(nb::make_tuple(band.tag, to_run_name(band.part), to_settings(band.group.key),
                                 band.group.runs.size(), band.bin,
                                 nb::bytes(points.data(), points.size() * sizeof(Point)), band.all,
                                 band.partial, band.non_finite));
  }
  return curves;
}

inline void bind_pooled_buckets(nb::module_& module) {
  using detail::Cell;
  nb::class_<Cell>(module, "Buckets")
      .def("totals",
           [](const Cell& self) {
             return nb::make_tuple(self.count, self.mean(), self.min, self.max);
           })
      .def("quantile",
           [](const Cell& self, double share) { return self.within(self.buckets.at(share)); })
      .def("cells", [](const Cell& self) {
        nb::list cells;
        self.buckets.for_each_cell([&cells](std::uint32_t cell, std::uint64_t count) {
          using detail::Quantiles;
          cells.append(nb::make_tuple(Quantiles::lower_edge_of(cell),
                                      Quantiles::lower_edge_of(cell + 1), count));
        });
        return cells;
      });
}

}  // namespace ringscribe::python
