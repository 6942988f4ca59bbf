#pragma once

// The runtime's failures as Python's exceptions.

#include <nanobind/nanobind.h>

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "interpreter.hpp"
#include "ringscribe/status.hpp"
#include "ringscribe/training/loss_monitor.hpp"

namespace ringscribe::python {

/// A message may name a file that is not UTF-8.
inline nb::object to_message(std::string_view text) {
  return nb::steal(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

/// Python picks the subclass, such as `PermissionError` or `TimeoutError`, by the number.
inline void set_os_error(std::error_code code, std::string_view message) {
  PyErr_SetObject(PyExc_OSError, nb::make_tuple(code.value(), to_message(message)).ptr());
}

inline void raise_if_failed(const Status& status) {
  if (!status.ok()) {
    set_os_error(status.code(), "ringscribe: " + status.message());
    throw nb::python_error();
  }
}

/// The advice in a message names functions that Python has too.
inline std::string in_python_spelling(std::string message) {
  constexpr std::string_view scope = "ringscribe::";
  if (const std::size_t at = message.rfind(scope); at != std::string::npos) {
    message.replace(at, scope.size(), "ringscribe.");
  }
  return message;
}

inline void bind_errors(nb::module_& module) {
  const nb::exception<NonFiniteLoss> non_finite(module, "NonFiniteLoss", PyExc_FloatingPointError);
  non_finite.attr("__doc__") = "Raised by `LossMonitor.step`, with the epoch and the step.";
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::system_error& error) {
      set_os_error(error.code(), error.what());
    } catch (const std::invalid_argument& error) {
      PyErr_SetObject(PyExc_ValueError, to_message(in_python_spelling(error.what())).ptr());
    }
  });
}

}  // namespace ringscribe::python
