#pragma once

// Python's scopes belong to a task, and the runtime's to a thread. So each call first checks that
// its thread has the scopes of its task, which `_handles/scopes.py` keeps in a context variable.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "arguments.hpp"
#include "enqueue/thread_scopes.hpp"
#include "ringscribe/ringscribe.hpp"

namespace ringscribe::python {

/// The GIL guards it.
struct TaskScopes {
  /// The context variable's method. It returns a tuple, whose first item is a serial number.
  nb::handle get;
  /// Returns the calling task's `Settings`, which `_handles/scopes.py` defines.
  nb::handle resolve;
  /// Counts the changes that give no task a new serial number. It is 0 until a scope is opened.
  std::uint64_t epoch = 0;
};
inline TaskScopes task_scopes;

/// Says whose scopes the thread has now.
struct AppliedScopes {
  Py_ssize_t serial = 0;
  std::uint64_t epoch = 0;
};
inline constinit thread_local AppliedScopes applied_scopes;

inline DefaultStep to_default_step(nb::handle number, nb::handle callback_key) {
  if (!callback_key.is_none()) {
    return [key = nb::cast<std::int64_t>(callback_key)] {
      const WithGil locked;
      return to_step(invoke_callback(key));
    };
  }
  return number.is_none() ? DefaultStep() : DefaultStep(nb::cast<std::int64_t>(number));
}

[[gnu::noinline]] inline void apply_task_scopes() {
  thread_local std::optional<RecordIf> rule;
  thread_local std::optional<NameScope> names;
  const std::uint64_t epoch = task_scopes.epoch;  // Another thread may end a scope meanwhile.
  const auto settings = nb::borrow<nb::tuple>(call_python(task_scopes.resolve));
  rule.reset();
  if (const nb::handle given = settings[1]; !given.is_none()) {
    rule.emplace(nb::cast<const Rule&>(given));
  }
  names.reset();
  if (const std::string_view prefix = to_tag(settings[2]); !prefix.empty()) {
    names.emplace(prefix);
  }
  set_step(to_default_step(settings[3], settings[4]));
  applied_scopes = {nb::cast<Py_ssize_t>(settings[0]), epoch};
}

/// Must come before anything that reads the thread's rule, name prefix or step. Needs the GIL.
inline void follow_task_scopes() {
  if (task_scopes.epoch == 0) {
    return;
  }
  const nb::object chain = call_python(task_scopes.get);
  const Py_ssize_t serial = PyLong_AsSsize_t(PyTuple_GetItem(chain.ptr(), 0));
  if (const AppliedScopes applied = applied_scopes;
      applied.serial != serial || applied.epoch != task_scopes.epoch) [[unlikely]] {
    apply_task_scopes();
  }
}

inline void bind_scopes(nb::module_& module) {
  module
      .def("follow_scopes",
           [](nb::handle variable, nb::object resolve) {
             task_scopes.get = nb::object(variable.attr("get")).release();
             task_scopes.resolve = resolve.release();
           })
      .def("refresh_scopes", [] { ++task_scopes.epoch; })
      .def("as_prefix",
           [](std::string_view name) {
             std::string prefix;
             detail::extend_prefix(prefix, name);
             return prefix;
           })
      .def("set_thread_name", set_thread_name);
}

}  // namespace ringscribe::python
