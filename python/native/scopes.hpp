#pragma once

// Rules, and what a thread has set for its own calls. Python's blocks may end in any order, as in a
// generator, so these set the thread's state outright and `_scopes.py` restores it.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "arguments.hpp"
#include "enqueue/thread_state.hpp"
#include "ringscribe/ringscribe.hpp"

namespace ringscribe::python {

template <class... Step>
bool ask_callback(std::int64_t key, Step... step) {
  const WithGil locked;
  const nb::object answer = invoke_callback(key, nb::int_(step)...);
  const int truth = parked_at_exit([&] { return PyObject_IsTrue(answer.ptr()); });
  if (truth < 0) {
    throw nb::python_error();
  }
  return truth != 0;
}

inline Rule callback_rule(std::int64_t key, bool takes_step) {
  return takes_step ? Rule([key](std::int64_t step) { return ask_callback(key, step); })
                    : Rule([key] { return ask_callback(key); });
}

inline void set_thread_rule(const Rule* rule) {
  thread_local std::optional<RecordIf> scope;
  scope.reset();
  if (rule != nullptr) {
    scope.emplace(*rule);
  }
}

/// Sets the prefix to `outer` and then `name`, and returns it.
inline std::string set_name_prefix(std::string_view outer, std::string_view name) {
  thread_local std::optional<NameScope> scope;
  std::string prefix(outer);
  detail::extend_prefix(prefix, name);
  scope.reset();
  if (!prefix.empty()) {
    scope.emplace(prefix);
  }
  return prefix;
}

inline void bind_scopes(nb::module_& module) {
  const nb::class_<Rule> rules(module, "Rule",
                               "Decides whether a call records. Made by `every_n_steps` and the "
                               "gates; a bool or a callable does as well.");
  module.def("constant_rule", [](bool on) { return Rule(on); })
      .def("callback_rule", callback_rule)
      .def("every_n_steps", every_n_steps)
      .def("stride_gate", stride_gate)
      .def("time_gate",
           [](double seconds) { return time_gate(std::chrono::duration<double>(seconds)); })
      .def("growing_gate", growing_gate)
      .def("set_thread_rule", set_thread_rule, nb::arg().none())
      .def("set_name_prefix", set_name_prefix)
      .def("set_thread_name", set_thread_name)
      .def(
          "set_thread_step",
          [](std::optional<std::int64_t> step) { set_step(step ? *step : DefaultStep()); },
          nb::arg().none())
      .def("set_thread_step_callback", [](std::int64_t key) {
        set_step([key] {
          const WithGil locked;
          return to_step(invoke_callback(key));
        });
      });
}

}  // namespace ringscribe::python
