#pragma once

// A Python frame costs several times what recording a scalar does. So each of the three methods
// that record one is wrapped in a C method, which takes the usual call itself: a plain number or
// tensor, and a plain step. Every other call goes on to the Python method, which remains the
// definition.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

#include "arguments.hpp"
#include "trackers.hpp"
#include "writer.hpp"

namespace ringscribe::python {

/// The attribute, or nothing. The first use of an unpickled object runs Python code here.
inline nb::object attribute(nb::handle owner, nb::handle name) {
  if (!owner) {
    return {};
  }
  const nb::handle found =
      parked_at_exit([&] { return PyObject_GetAttr(owner.ptr(), name.ptr()); });
  if (!found) [[unlikely]] {
    if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) {
      throw nb::python_error();
    }
    PyErr_Clear();
  }
  return nb::steal(found);
}

/// How many blocks of `SummaryWriter.use_metadata` give a time, which only Python knows of.
inline int default_times = 0;

/// A method whose arguments are a tag if `T` is a writer, then a number, and then a step.
template <class T, bool DropIn = false>
class FastPath {
 public:
  /// `doc` begins with the signature, in the form that `inspect` reads.
  static void install(nb::handle type, const std::string& name, const std::string& doc) {
    // Python refers to all of these for good.
    general = nb::object(type.attr(name.c_str())).release();
    native_type = nb::type<Bound<T>>();
    native_name = PyUnicode_InternFromString("_native");
    run_name = PyUnicode_InternFromString("file_writer");
    current_name = PyUnicode_InternFromString("_current");
    step_name = PyUnicode_InternFromString(DropIn ? "global_step" : "step");
    auto* const method =
        new PyMethodDef{(new std::string(name))->c_str(),
                        reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                        METH_FASTCALL | METH_KEYWORDS, (new std::string(doc))->c_str()};
    type.attr(name.c_str()) =
        nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), method));
  }

 private:
  static constexpr Py_ssize_t tags = std::same_as<T, Writer> ? 1 : 0;

  static PyObject* call(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                        PyObject* keywords) {
    const bool usual = keywords == nullptr ? count == tags + 2
                                           : count == tags + 1 && PyTuple_Size(keywords) == 1 &&
                                                 PyTuple_GetItem(keywords, 0) == step_name.ptr();
    if (bool recorded = false; usual && (!DropIn || (default_times == 0 && Wrappable::unchanged())))
        [[likely]] {
      try {
        if (record(self, arguments, recorded)) [[likely]] {
          return Py_NewRef(DropIn ? Py_None : nb::bool_(recorded).ptr());
        }
      } catch (nb::python_error& error) {
        error.restore();
        return nullptr;
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // Nothing was recorded. The Python method picks another tag, or raises the error.
      }
    }
    const auto bind =
        reinterpret_cast<descrgetfunc>(PyType_GetSlot(Py_TYPE(general.ptr()), Py_tp_descr_get));
    PyObject* const method = bind(general.ptr(), self, nullptr);
    if (method == nullptr) {
      return nullptr;
    }
    // No destructor is pending here, so Python may unwind a daemon thread through this frame.
    PyObject* const result =
        PyObject_Vectorcall(method, arguments, static_cast<std::size_t>(count), keywords);
    Py_DECREF(method);
    return result;
  }

  /// Returns whether it took the call.
  [[gnu::flatten]] static bool record(nb::handle self, PyObject* const* arguments, bool& recorded) {
    double number = 0;
    std::int64_t step = 0;
    const nb::handle value = arguments[tags];
    const bool plain = read_plain_number(value, number);
    if ((!plain && !is_plain_tensor(value)) || !read_plain_step(arguments[tags + 1], step)) {
      return false;
    }
    // Held, so that another thread's `close` leaves the run open until this call is in it.
    const nb::object owner =
        DropIn ? attribute(attribute(self, run_name), current_name) : nb::borrow(self);
    const nb::object native = attribute(owner, native_name);
    if (!native || !native.type().is(native_type)) {
      return false;
    }
    Bound<T>& bound = *nb::inst_ptr<Bound<T>>(native);
    if (!plain && bound.defers) {
      return false;
    }
    const T& target = bound.use();
    // Only if the rules agree, since it may wait for a device.
    const auto item = [value] { return to_number(value); };
    if constexpr (tags == 1) {
      const std::string_view tag = to_tag(arguments[0]);
      recorded = plain ? target.scalar(tag, number, step) : target.scalar(tag, item, step);
      if (DropIn && !recorded && is_closed(bound)) {
        return false;  // The Python method reopens it.
      }
    } else {
      recorded = plain ? target.record(number, step) : target.record(item, step);
    }
    return true;
  }

  static inline nb::handle general;
  static inline nb::handle native_type;
  static inline nb::handle native_name;
  static inline nb::handle run_name;
  static inline nb::handle current_name;
  static inline nb::handle step_name;
};

inline void bind_fast_paths(nb::module_& module) {
  module.def("count_default_times", [](int change) { default_times += change; });
  module.def("install_fast_path",
             [](nb::handle type, const std::string& name, const std::string& doc) {
               if (name == "add_scalar") {
                 FastPath<Writer, true>::install(type, name, doc);
               } else if (name == "scalar") {
                 FastPath<Writer>::install(type, name, doc);
               } else {
                 FastPath<ScalarSeries>::install(type, name, doc);
               }
             });
}

}  // namespace ringscribe::python
