#pragma once

// The training helpers. `training.py` gives them their public form.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "os/shared_counter.hpp"
#include "ringscribe/ringscribe.hpp"
#include "writer.hpp"

namespace ringscribe::python {

/// A float, or an array.
inline Metric to_metric(Arrays& arrays, nb::handle value) {
  return PyFloat_Check(value.ptr()) ? Metric(to_number(value)) : Metric(arrays.view(value));
}

/// From a list of pairs.
template <class T>
NamedList<T> to_named(Arrays& arrays, const nb::list& pairs) {
  std::vector<std::pair<std::string_view, T>> values;
  for (const nb::handle pair : pairs) {
    const nb::object value = pair[1];
    if constexpr (std::same_as<T, Metric>) {
      values.emplace_back(to_tag(pair[0]), to_metric(arrays, value));
    } else if constexpr (std::same_as<T, Bytes>) {
      values.emplace_back(to_tag(pair[0]), arrays.view(nb::cast<nb::bytes>(value)));
    } else {
      values.emplace_back(to_tag(pair[0]), arrays.view(value));
    }
  }
  return values;
}

/// Calls `record(values)`, without the GIL if they are large.
template <class T, class Record>
auto with_named(const nb::list& pairs, Record record) {
  Arrays arrays;
  const NamedList<T> values = to_named<T>(arrays, pairs);
  return arrays.copy_by([&] { return record(values); });
}

inline void bind_stage_logger(nb::module_& module) {
  using Self = Bound<StageLogger>;
  const auto with_metrics = [](auto method) {
    return [method](Self& self, const nb::list& metrics) {
      StageLogger& logger = self.use();
      with_named<Metric>(metrics, [&](const auto& values) { (logger.*method)(values); });
    };
  };
  nb::class_<Self>(module, "StageLogger")
      .def("__init__",
           [](Self* self, BoundWriter& writer) {
             new (self) Self{StageLogger(writer.target), writer.notices};
           })
      .def("begin",
           [](Self& self, std::string_view stage) {
             self.use().begin(
                 choose<Stage>("a stage", stage, {"train", "validation", "test", "predict"}));
           })
      .def("end", with_metrics(&StageLogger::end))
      .def("begin_batch", [](Self& self) { self.use().begin_batch(); })
      .def("end_batch", with_metrics(&StageLogger::end_batch))
      .def("end_epoch", with_metrics(&StageLogger::end_epoch))
      .def("tag", [](Self& self, std::string_view name) { return self.target.tag(name); })
      .def("step", [](Self& self) { return self.target.step(); })
      .def("set_step", [](Self& self, std::int64_t step) { self.target.set_step(step); });
}

inline void bind_loss_monitor(nb::module_& module) {
  using Self = Bound<LossMonitor>;
  using Text = const std::string&;
  nb::class_<Self>(module, "LossMonitor")
      .def("__init__",
           [](Self* self, BoundWriter& writer, std::int64_t every_n_steps, bool console,
              const nb::bytes& file, bool timestamp, Text stamp, Text header, Text tag) {
             new (self) Self{LossMonitor(writer.target, {every_n_steps, console, to_path(file),
                                                         timestamp, stamp, header, tag}),
                             writer.notices};
           })
      .def("begin_epoch", [](Self& self) { self.target.begin_epoch(); })
      .def("resume", [](Self& self, std::int64_t epoch, std::int64_t step_in_epoch,
                        std::int64_t step) { self.target.resume(epoch, step_in_epoch, step); })
      .def("step",
           [](Self& self, nb::handle given) {
             LossMonitor& monitor = self.use();
             Arrays arrays;
             const Metric loss = to_metric(arrays, given);
             return arrays.copy_by([&] { return monitor.step(loss); });
           })
      .def("file", [](Self& self) { return to_bytes(self.target.file().native()); });
}

inline void bind_group(nb::module_& module) {
  using Self = Bound<Group>;
  const auto any = nb::arg().none();
  nb::class_<Self>(module, "Group")
      .def("__init__",
           [](Self* self, BoundWriter& writer, const std::string& scope) {
             new (self) Self{Group(writer.target, scope), writer.notices};
           })
      .def(
          "scalars",
          [](Self& self, const nb::list& pairs, nb::handle step) {
            return with_named<Metric>(
                pairs, [&group = self.use(), when = StepArgument(step)](const auto& values) {
                  return group.scalars(values, when.get());
                });
          },
          any, any)
      .def(
          "figures",
          [](Self& self, const nb::list& pairs, nb::handle step) {
            return with_named<Bytes>(
                pairs, [&group = self.use(), when = StepArgument(step)](const auto& files) {
                  return group.figures(files, when.get());
                });
          },
          any, any)
      .def(
          "audios",
          [](Self& self, const nb::list& pairs, nb::handle step, std::int64_t rate) {
            return with_named<ArrayView>(
                pairs, [&group = self.use(), when = StepArgument(step), rate](const auto& clips) {
                  return group.audios(clips, when.get(), {.sample_rate = rate});
                });
          },
          any, any, any);
}

inline bool log_parameters(BoundWriter& self, const nb::list& given, nb::handle step) {
  const Writer& writer = self.use();
  const StepArgument when(step);
  Arrays arrays;
  std::vector<Parameter> parameters;
  for (const nb::handle one : given) {
    parameters.push_back({std::string(to_tag(one[0])), arrays.view(nb::object(one[1])),
                          arrays.optional_view(one[2])});
  }
  return arrays.copy_by([&] { return log_model_statistics(writer, parameters, when.get()); });
}

inline void bind_training(nb::module_& module) {
  bind_stage_logger(module);
  bind_loss_monitor(module);
  bind_group(module);
  const auto any = nb::arg().none();

  using Episodes = Bound<EpisodeLogger>;
  nb::class_<Episodes>(module, "EpisodeLogger")
      .def(
          "__init__",
          [](Episodes* self, BoundWriter& writer, std::optional<std::int64_t> first) {
            new (self) Episodes{EpisodeLogger(writer.target, first), writer.notices};
          },
          any, any)
      .def("log",
           [](Episodes& self, const nb::list& metrics, const nb::list& samples) {
             EpisodeLogger& logger = self.use();
             Arrays arrays;
             const auto scalars = to_named<Metric>(arrays, metrics);
             const auto histograms = to_named<ArrayView>(arrays, samples);
             return arrays.copy_by([&] { return logger.log(scalars, histograms); });
           })
      .def("episode", [](Episodes& self) { return self.target.episode(); })
      .def("counter_address",
           [](Episodes& self) {
             return detail::address_of(*detail::EpisodeAccess::counter(self.target));
           })
      .def("share_counter", [](Episodes& self, const std::string& address) {
        if (detail::SharedCounter* const counter = detail::shared_counter_at(address)) {
          detail::EpisodeAccess::counter(self.target) = counter;
        }
      });
  module.def("reach_counter", [](const std::string& address) {
    return detail::shared_counter_at(address) != nullptr;
  });

  using Meter = Bound<RateMeter>;
  nb::class_<Meter>(module, "RateMeter")
      .def("__init__",
           [](Meter* self, Bound<ScalarSeries>& series, double interval) {
             new (self) Meter{RateMeter(series.target, std::chrono::duration<double>(interval)),
                              series.notices};
           })
      .def(
          "add",
          [](Meter& self, std::uint64_t items, nb::handle step) {
            return self.use().add(items, StepArgument(step).get());
          },
          any, any);

  module.def("log_model_statistics", log_parameters, any, any, any);
  module.def(
      "log_config",
      [](BoundWriter& writer, const nb::bytes& config, nb::handle step) {
        return log_config(writer.use(), view_of(config), StepArgument(step).get());
      },
      any, any, any);
}

}  // namespace ringscribe::python
