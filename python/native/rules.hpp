#pragma once

// The rules that decide whether a call records. `_runs/rules.py` gives them their public form.

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>

#include "interpreter.hpp"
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

inline void bind_rules(nb::module_& module) {
  // `_runs/rules.py` notes on each rule how it was made, so that it can be pickled.
  const nb::class_<Rule> rules(module, "Rule", nb::dynamic_attr(),
                               "Decides whether a call records. Made by `every_n_steps` and the "
                               "gates; a bool or a callable does as well.");
  module.def("constant_rule", [](bool on) { return Rule(on); })
      .def("callback_rule", callback_rule)
      .def("every_n_steps", every_n_steps)
      .def("stride_gate", stride_gate)
      .def("time_gate",
           [](double seconds) { return time_gate(std::chrono::duration<double>(seconds)); })
      .def("growing_gate", growing_gate);
}

}  // namespace ringscribe::python
