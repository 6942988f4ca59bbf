#pragma once

// The runtime, writers and series. `_handles/` gives them their public form.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "deferred.hpp"
#include "errors.hpp"
#include "events.hpp"
#include "handles/fork_succession.hpp"
#include "kinds.hpp"
#include "notices.hpp"
#include "options.hpp"
#include "os/fatal_signals.hpp"
#include "ringscribe/ringscribe.hpp"
#include "scopes.hpp"
#include "summaries/provenance.hpp"

namespace ringscribe::python {

/// A writer, a series or a helper, with the notices that each call on it delivers.
template <class T>
struct Bound {
  T target;
  std::shared_ptr<Notices> notices;
  /// Whether its writer has `defer=True`.
  bool defers = false;

  /// For a call that may record, or that reads the scopes.
  T& use() {
    notices->deliver();
    follow_task_scopes();
    return target;
  }
};

using BoundWriter = Bound<Writer>;

inline detail::WriterHead* head_of(BoundWriter& self) {
  return detail::WriterAccess::head(self.use());
}

inline std::optional<OpenCall> opened(const BoundWriter& self, nb::handle owner,
                                      const detail::Call& call) {
  return call ? std::optional(OpenCall{nb::borrow(owner), call, self.defers}) : std::nullopt;
}

/// As with torch's writer, a scalar with no step is at step 0, where the last one stands.
inline detail::Call admit_as_torch(BoundWriter& self, nb::handle tag, Kind kind, nb::handle step,
                                   nb::handle wall_time, const detail::Caption& caption = {}) {
  detail::WriterHead* const head = head_of(self);
  const std::string_view name = to_tag(tag);
  const StepArgument when(step, wall_time, Steps::as_in_torch);
  const detail::Call call =
      admit_retagging(head, detail::ThreadState::scoped(head, name), kind, when.get(), caption);
  if (call && step.is_none() && kind == Kind::scalar) {
    detail::keep_last(call);
  }
  return call;
}

/// `SummaryWriter.add_scalar`.
inline void add_scalar(BoundWriter& self, nb::handle tag, nb::handle value, nb::handle step,
                       nb::handle wall_time) {
  if (const detail::Call call = admit_as_torch(self, tag, Kind::scalar, step, wall_time)) {
    record_number(call, self.defers, value);
  }
}

/// A method of `FileWriter`. `MakeEvent` turns the caller's bytes into the event to record. Returns
/// whether it recorded, and the step that the caller must resume from if it is a session's start.
template <wire::Event (*MakeEvent)(std::string_view)>
nb::tuple add_event(BoundWriter& self, const nb::bytes& bytes, nb::handle step,
                    nb::handle wall_time) {
  const Writer& writer = self.use();
  wire::Event event = MakeEvent(view_of(bytes));
  const nb::int_ at(step.is_none() ? event.step() : to_step(step, Steps::as_in_torch));
  if (event.session().status() == wire::Session::STATUS_START) {
    return nb::make_tuple(false, to_step(at));
  }
  return nb::make_tuple(record_event(writer, std::move(event), StepArgument(at, wall_time).get()),
                        nb::none());
}

/// Reads the usual dictionary, which has strings and plain numbers.
inline bool read_flat_scalars(nb::handle values,
                              std::vector<std::pair<nb::object, double>>& numbers) {
  if (!PyDict_CheckExact(values.ptr()) || nb::len(values) > detail::SeriesTable::max_series) {
    return false;
  }
  numbers.reserve(nb::len(values));
  for (const auto [tag, value] : nb::borrow<nb::dict>(values)) {
    if (!PyUnicode_CheckExact(tag.ptr()) ||
        !read_plain_number(value, numbers.emplace_back(nb::borrow(tag), 0).second)) {
      return false;
    }
  }
  return true;
}

/// `read(values)` returns a list of pairs. It is called only if the rules agree.
inline bool record_scalars(BoundWriter& self, nb::handle values, nb::handle step,
                           nb::handle wall_time, nb::handle read) {
  detail::WriterHead* const head = head_of(self);
  detail::Call call;
  if (!detail::admit_several(head, StepArgument(step, wall_time).get(), call)) {
    return false;
  }
  if (self.defers) {
    return defer_scalars(head, call, call_python(read, values));
  }
  // All are read first, since that can run code which records.
  std::vector<std::pair<nb::object, double>> numbers;
  if (!read_flat_scalars(values, numbers)) {
    numbers.clear();
    for (const nb::handle pair : call_python(read, values)) {
      numbers.emplace_back(pair[0], to_number(pair[1]));
    }
  }
  detail::ScalarGroup group(call);
  for (const auto& [tag, number] : numbers) {
    group.add_unscoped(detail::ThreadState::scoped(head, to_tag(tag)), number);
  }
  return group.record();
}

/// A chart is its title, whether it has margins, and its tags.
using Chart = std::tuple<std::string, bool, std::vector<std::string>>;

inline bool record_layout(BoundWriter& self,
                          const std::vector<std::pair<std::string, std::vector<Chart>>>& given) {
  std::vector<ChartCategory> layout;
  for (const auto& [category, charts] : given) {
    auto& added = layout.emplace_back(ChartCategory{category}).charts;
    for (const auto& [title, margins, tags] : charts) {
      if (margins) {
        added.emplace_back(MarginChart{title, tags.at(0), tags.at(1), tags.at(2)});
      } else {
        added.emplace_back(LineChart{title, tags});
      }
    }
  }
  return self.use().custom_scalars(layout);
}

inline void bind_recording(nb::class_<BoundWriter>& writers) {
  using Self = BoundWriter&;
  using Any = nb::handle;
  using Text = std::string_view;
  using detail::ThreadState;
  const auto any = nb::arg().none();
  writers
      .def(
          "scalar",
          [](Self self, Any tag, Any value, Any step, Any wall_time) {
            detail::WriterHead* const head = head_of(self);
            const StepArgument when(step, wall_time);
            const detail::Call call = detail::admit(head, to_tag(tag), Kind::scalar, when.get());
            return call && record_number(call, self.defers, evaluated(value));
          },
          any, any, any, any)
      .def("scalars", record_scalars, any, any, any, any)
      .def("add_scalar", add_scalar, any, any, any, any)
      .def("add_event", add_event<parse_event>, any, any, any)
      .def("add_summary", add_event<summary_event>, any, any, any)
      .def("add_graph", add_event<graph_event>, any, any, any)
      .def("add_run_metadata", add_event<run_metadata_event>, any, any, any)
      .def(
          "admit",
          [](Self self, Any owner, Any tag, Text kind, Any step, Any wall_time, bool scoped) {
            detail::WriterHead* const head = head_of(self);
            const StepArgument when(step, wall_time);
            const Text name = scoped ? ThreadState::scoped(head, to_tag(tag))
                                     : ThreadState::prefixed(head, to_tag(tag));
            return opened(self, owner,
                          detail::admit_unscoped(head, name, to_kind(kind), when.get()));
          },
          any, any, any, any, any, any)
      .def(
          "admit_retagging",
          [](Self self, Any owner, Any tag, Text kind, Any step, bool scoped, Text description) {
            detail::WriterHead* const head = head_of(self);
            const StepArgument when(step);
            const Text name = scoped ? ThreadState::scoped(head, to_tag(tag))
                                     : ThreadState::prefixed(head, to_tag(tag));
            return opened(self, owner,
                          admit_retagging(head, name, to_kind(kind), when.get(),
                                          {{}, std::string(description)}));
          },
          any, any, any, any, any, any)
      .def(
          "admit_as_torch",
          [](Self self, Any owner, Any tag, Text kind, Any step, Any wall_time, Text name,
             Text description) {
            return opened(self, owner,
                          admit_as_torch(self, tag, to_kind(kind), step, wall_time,
                                         {std::string(name), std::string(description)}));
          },
          any, any, any, any, any, any, any)
      .def(
          "admit_raw",
          [](Self self, Any owner, Any step, Any wall_time) {
            return opened(
                self, owner,
                detail::admit_unscoped(head_of(self), detail::raw_summary_tag, Kind::tensor,
                                       StepArgument(step, wall_time).get()));
          },
          any, any, any)
      .def(
          "hparams",
          [](Self self, const nb::list& pairs, Text group, Any start) {
            std::vector<Hyperparameter> values;
            for (const Any pair : pairs) {
              values.push_back(to_hyperparameter(pair[0], pair[1]));
            }
            return self.use().hparams(values, group, to_wall_time(start));
          },
          any, any, any)
      .def("custom_scalars", record_layout)
      .def("graph",
           [](Self self, const nb::bytes& graph) { return self.use().graph(view_of(graph)); })
      .def("keras_model",
           [](Self self, Text json, Text tag) { return self.use().keras_model(json, tag); })
      .def("artifact", [](Self self, Text name, const nb::bytes& source, const std::string& type,
                          const std::vector<std::string>& aliases, bool copy_later) {
        const Writer& writer = self.use();
        const std::filesystem::path path = to_path(source);
        const WithoutGil unlocked;
        return writer.artifact(name, path, {type, aliases, copy_later});
      });
}

/// Binds a method that waits, with its form that takes a timeout.
template <class Wait>
void bind_wait(nb::class_<BoundWriter>& writers, const char* name, Wait wait) {
  writers.def(
      name,
      [wait](BoundWriter& self, std::optional<double> timeout) {
        const Status status = timeout ? wait(self.target, std::chrono::duration<double>(*timeout))
                                      : wait(self.target);
        self.notices->deliver();
        raise_if_failed(status);
      },
      nb::arg().none());
}

inline bool is_closed(const BoundWriter& self) {
  detail::stop_if_dying();  // The caller would open the run again.
  detail::WriterHead* const head = detail::WriterAccess::head(self.target);
  if (const detail::WriterState* const state = detail::current_state(head)) {
    return state->closed.load(std::memory_order_relaxed);
  }
  // A forked child has not used it yet.
  return head != nullptr && !detail::succession_of(detail::state_of(*head))->pending();
}

inline void bind_control(nb::class_<BoundWriter>& writers) {
  using Self = BoundWriter&;
  bind_wait(writers, "flush",
            [](const Writer& writer, auto... time) { return writer.flush(time...); });
  bind_wait(writers, "sync",
            [](const Writer& writer, auto... time) { return writer.sync(time...); });
  bind_wait(writers, "close",
            [](const Writer& writer, auto... time) { return writer.close(time...); });
  writers.def("request_flush", [](Self self) { self.use().request_flush(); })
      .def("resume_from",
           [](Self self, std::int64_t step) { raise_if_failed(self.use().resume_from(step)); })
      .def(
          "should_record",
          [](Self self, nb::handle step) {
            return self.use().should_record(StepArgument(step).get());
          },
          nb::arg().none())
      .def("set_step", [](Self self, std::int64_t step) { self.target.set_step(step); })
      .def("step", [](Self self) { return self.target.step(); })
      .def("monitor_system",
           [](Self self, double seconds) {
             self.use().monitor_system(std::chrono::duration<double>(seconds));
           })
      .def("provenance",
           [](Self self, const nb::list& arguments, const nb::list& names, const nb::list& values) {
             detail::Facts more;
             std::ranges::transform(
                 to_strings(names), to_strings(values), std::back_inserter(more),
                 [](const auto& name, const auto& value) { return std::pair(name, value); });
             const std::vector<std::string> words = to_strings(arguments);
             const Writer writer = self.use();
             const WithoutGil unlocked;
             return detail::record_provenance(writer, words, more);
           })
      .def("prepare_thread", [](Self self) { self.use().prepare_thread(); })
      .def("stats",
           [](Self self) {
             const Stats stats = self.use().stats();
             return nb::make_tuple(stats.accepted, stats.written, stats.dropped, stats.failed,
                                   stats.late, stats.blocked_seconds);
           })
      .def("series",
           [](Self self) {
             nb::list infos;
             for (const SeriesInfo& info : self.use().series()) {
               infos.append(nb::make_tuple(info.tag, detail::kind_name(info.kind), info.recorded,
                                           info.skipped, info.non_finite));
             }
             return infos;
           })
      .def("directory", [](Self self) { return to_bytes(self.target.directory().native()); })
      .def("enabled", [](Self self) { return self.target.enabled(); })
      .def("closed", is_closed);
}

inline void bind_series(nb::module_& module) {
  using Any = nb::handle;
  const auto any = nb::arg().none();
  using Scalars = Bound<ScalarSeries>;
  // `_handles/series.py` gives a series its writer as an attribute, so a call in progress keeps
  // that open.
  nb::class_<Scalars>(module, "ScalarSeries", nb::dynamic_attr())
      .def(
          "__init__",
          [](Scalars* self, BoundWriter& writer, Any tag, const Rule& rule, nb::dict options) {
            new (self) Scalars{writer.use().scalar_series(
                                   to_tag(tag), series_options(Keywords(std::move(options)), rule)),
                               writer.notices, writer.defers};
          },
          any, any, any, any)
      .def(
          "record",
          [](Scalars& self, Any value, Any step, Any weight, Any wall_time) {
            const ScalarSeries& series = self.use();
            const detail::Call call =
                detail::SeriesAccess::target(series).admit(StepArgument(step, wall_time).get());
            return call && record_number(call, self.defers, evaluated(value), weight);
          },
          any, any, any, any)
      .def_ro("defers", &Scalars::defers);

  using Histograms = Bound<HistogramSeries>;
  nb::class_<Histograms>(module, "HistogramSeries", nb::dynamic_attr())
      .def(
          "__init__",
          [](Histograms* self, BoundWriter& writer, Any tag, const Rule& rule, nb::dict options,
             std::int64_t buckets, std::vector<double> edges) {
            new (self)
                Histograms{writer.use().histogram_series(
                               to_tag(tag), series_options(Keywords(std::move(options)), rule),
                               {buckets, std::move(edges)}),
                           writer.notices, writer.defers};
          },
          any, any, any, any, any, any)
      .def_ro("defers", &Histograms::defers)
      .def(
          "record",
          [](Histograms& self, Any read_values, Any step, Any wall_time) {
            const StepArgument when(step, wall_time);
            Arrays arrays;
            const auto values =
                arrays.on_demand([&] { return arrays.view(call_python(read_values)); });
            return self.use().record(values, when.get());
          },
          any, any, any);
}

inline void bind_writer(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime",
                      "Background threads, and one ring for each thread that records. Writers "
                      "share a default one.\n\nIts keywords are `ring_bytes`, `payload_bytes`, "
                      "`encoder_threads` and `threads`.")
      .def("__init__",
           [](Runtime* self, const nb::kwargs& options) {
             const RuntimeOptions chosen = runtime_options(Keywords(options));
             // If it fails, it joins threads that may be waiting for the GIL.
             const WithoutGil unlocked(static_cast<bool>(chosen.threads.on_start));
             new (self) Runtime(chosen);
           })
      .def("prepare_thread", &Runtime::prepare_thread,
           "Allocates now what this thread's first calls on the open writers would allocate.");

  nb::class_<BoundWriter> writers(module, "Writer");
  writers
      .def("__init__",
           [](BoundWriter* self) { new (self) BoundWriter{{}, std::make_shared<Notices>()}; })
      .def("worker",
           [](const BoundWriter& self, const std::string& name, const std::string& prefix,
              const Rule& rule) {
             return BoundWriter{self.target.worker({name, prefix, rule}), self.notices,
                                self.defers};
           })
      .def_ro("defers", &BoundWriter::defers);
  bind_recording(writers);
  bind_control(writers);
  bind_series(module);
}

}  // namespace ringscribe::python
