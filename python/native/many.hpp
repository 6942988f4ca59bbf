#pragma once

// The calls that take arrays of scalars. `_handles/` and `training.py` give them
// their public form.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "enqueue/admit.hpp"
#include "ringscribe/ringscribe.hpp"
#include "training.hpp"
#include "writer.hpp"

namespace ringscribe::python {

inline bool has_rules(const detail::WriterHead* caller, const Rule* own) noexcept {
  return caller != nullptr && !detail::rules_always_agree(*caller, own);
}

/// `read` returns the values and the mask.
inline bool record_pool(Bound<ScalarSeries>& self, nb::handle read, nb::handle step,
                        nb::handle wall_time) {
  const StepArgument when(step, wall_time);
  Arrays arrays;
  OptionalArray mask;
  const auto values = arrays.on_demand([&] {
    const nb::object pair = call_python(read);
    mask = arrays.optional_view(pair[1]);
    return arrays.view(nb::object(pair[0]));
  });
  return self.use().record_many(values, when.get(), mask);
}

inline bool record_rows(Bound<ScalarSeries>& self, nb::handle read, nb::handle steps,
                        nb::handle mask, nb::handle wall_time) {
  Arrays arrays;
  const auto values = arrays.on_demand([&] { return arrays.view(call_python(read)); });
  return self.use().record_many(values, arrays.view(steps), arrays.optional_view(mask),
                                to_wall_time(wall_time));
}

/// `read` returns a list of tags and arrays.
inline bool record_columns(BoundWriter& self, nb::handle read, nb::handle steps, nb::handle mask,
                           nb::handle wall_time) {
  Arrays arrays;
  const auto columns = arrays.on_demand(
      [&] { return to_named<ArrayView>(arrays, nb::cast<nb::list>(call_python(read))); });
  return self.use().scalars(columns, arrays.view(steps), arrays.optional_view(mask),
                            to_wall_time(wall_time));
}

inline void bind_distribution(nb::module_& module) {
  using Self = Bound<Distribution>;
  const auto any = nb::arg().none();
  // As for a series, `_handles/series.py` gives it its writer as an attribute.
  nb::class_<Self>(module, "Distribution", nb::dynamic_attr())
      .def(
          "__init__",
          [](Self* self, BoundWriter& writer, nb::handle tag, double interval,
             std::vector<double> quantiles, double expected_interval) {
            new (self) Self{
                writer.use().distribution(to_tag(tag), {std::chrono::duration<double>(interval),
                                                        std::move(quantiles), expected_interval}),
                writer.notices};
          },
          any, any, any, any, any)
      .def("add_count", [](Self& self, double value,
                           std::uint64_t count) { return self.use().add(value, count); })
      .def("add", [](Self& self, double value) { return self.use().add(value); })
      .def("add_all", [](Self& self, nb::handle given) {
        const Distribution& distribution = self.use();
        Arrays arrays;
        const ArrayView values = arrays.view(given);
        return arrays.copy_by([&] { return distribution.add(values); });
      });
}

inline void bind_vector_episodes(nb::module_& module) {
  using Self = Bound<VectorEpisodes>;
  const auto any = nb::arg().none();
  nb::class_<Self>(module, "VectorEpisodes")
      .def("__init__",
           [](Self* self, BoundWriter& writer, std::size_t environments, std::string_view autoreset,
              const std::string& prefix) {
             const auto mode =
                 choose<Autoreset>("autoreset", autoreset, {"same_step", "next_step", "disabled"});
             new (self)
                 Self{VectorEpisodes(writer.use(), environments, {mode, prefix}), writer.notices};
           })
      .def(
          "step",
          [](Self& self, nb::handle rewards, nb::handle dones, nb::handle step) {
            const StepArgument when(step);
            Arrays arrays;
            return self.use().step(arrays.view(rewards), arrays.view(dones), when.get());
          },
          any, any, any)
      .def(
          "reset",
          [](Self& self, nb::handle mask) { self.target.reset(Arrays().optional_view(mask)); },
          any);
}

inline void bind_many(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::borrow<nb::class_<Bound<ScalarSeries>>>(nb::type<Bound<ScalarSeries>>())
      .def("has_rules",
           [](Bound<ScalarSeries>& self) {
             const auto& target = detail::SeriesAccess::target(self.use());
             return has_rules(target.writer.get(), target.rule.get());
           })
      .def("record_pool", record_pool, any, any, any)
      .def("record_rows", record_rows, any, any, any, any);
  nb::borrow<nb::class_<BoundWriter>>(nb::type<BoundWriter>())
      .def("has_rules", [](BoundWriter& self) { return has_rules(head_of(self), nullptr); })
      .def("columns", record_columns, any, any, any, any);
  bind_distribution(module);
  bind_vector_episodes(module);
}

}  // namespace ringscribe::python
