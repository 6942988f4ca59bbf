#pragma once

// How the native code releases the GIL, calls Python, and lets signals interrupt its waits.

#include <nanobind/nanobind.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>

#include "os/waiting.hpp"

namespace ringscribe::python {

namespace nb = nanobind;

/// Runs a function of Python's C interface that may take the GIL. At exit, Python before 3.14 ends
/// a daemon thread that asks for the GIL by unwinding its stack. Unwinding through our C++ frames
/// would abort the process, so this makes the thread sleep until the process ends.
template <class Function>
auto parked_at_exit(Function function) {
  struct Park {
    bool armed = true;
    ~Park() {
      while (armed) {  // NOLINT(bugprone-infinite-loop): that is its job
        std::this_thread::sleep_for(std::chrono::hours(1));
      }
    }
  } park;
  const auto result = function();
  park.armed = false;
  return result;
}

/// The thread's state, while a `WithoutGil` has set it aside.
inline constinit thread_local PyThreadState* set_aside = nullptr;

inline void take_gil_back() {
  parked_at_exit([] {
    PyEval_RestoreThread(std::exchange(set_aside, nullptr));
    return true;
  });
}

/// Gives up the GIL while it lives, unless an outer one has.
class WithoutGil {
 public:
  explicit WithoutGil(bool wanted = true) : active_(wanted && set_aside == nullptr) {
    if (active_) {
      set_aside = PyEval_SaveThread();
    }
  }
  ~WithoutGil() {
    if (active_) {
      take_gil_back();
    }
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  bool active_;
};

/// Undoes a `WithoutGil` while it lives. Only for threads that Python has called us on.
class WithGil {
 public:
  WithGil() : active_(set_aside != nullptr) {
    if (active_) {
      take_gil_back();
    }
  }
  ~WithGil() {
    if (active_) {
      set_aside = PyEval_SaveThread();
    }
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  bool active_;
};

/// Safe on any thread, and after the interpreter has gone.
inline bool holds_gil() noexcept {
#if PY_VERSION_HEX >= 0x030C0000
  return PyThreadState_GetDict() != nullptr;  // From 3.12, each thread has its own current state.
#else
  const PyThreadState* const own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
}

/// Takes the GIL on any thread, while the interpreter runs.
class GilOnAnyThread {
 public:
  GilOnAnyThread()
      : state_(parked_at_exit(PyGILState_Ensure)), set_aside_(std::exchange(set_aside, nullptr)) {}
  ~GilOnAnyThread() {
    set_aside = set_aside_;
    parked_at_exit([this] {
      PyGILState_Release(state_);
      return true;
    });
  }
  GilOnAnyThread(const GilOnAnyThread&) = delete;
  GilOnAnyThread& operator=(const GilOnAnyThread&) = delete;

 private:
  PyGILState_STATE state_;
  /// A signal handler or a finalizer may call the runtime from here, and must give up the GIL.
  PyThreadState* set_aside_;
};

/// The runtime's wait hook. Other Python threads run meanwhile, and so do signal handlers.
inline void wait_interruptibly(const std::function<bool()>& wait_briefly) {
  const bool called_by_python = set_aside != nullptr || holds_gil();
  const WithoutGil unlocked(called_by_python);
  while (!wait_briefly()) {
    if (called_by_python && detail::waits_may_throw()) {
      const WithGil locked;
      if (parked_at_exit(PyErr_CheckSignals) != 0) {
        throw nb::python_error();
      }
    }
  }
}

template <class... Handles>
nb::object call_python(nb::handle function, const Handles&... arguments) {
  const std::array<PyObject*, sizeof...(Handles)> pointers{arguments.ptr()...};
  const nb::handle result = parked_at_exit([&] {
    return PyObject_Vectorcall(function.ptr(), pointers.data(), pointers.size(), nullptr);
  });
  if (!result) {
    throw nb::python_error();
  }
  return nb::steal(result);
}

/// What the native module uses of the package and of NumPy. The package hands its functions over as
/// it is imported, so that this module needs none of it. They are kept for good.
struct Imports {
  nb::handle as_number;
  nb::handle as_step;
  nb::handle invoke;
  nb::handle serve_urls;
  nb::handle serve_board;
  nb::handle numpy_floating;
  nb::handle numpy_integer;
  nb::handle numpy_array;
  /// Null until `as_number` has met one of torch's tensors.
  nb::handle tensor;
  nb::handle tensor_item;
};
inline Imports imports;

inline void bind_imports(nb::module_& module) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  imports.numpy_floating = nb::object(numpy.attr("floating")).release();
  imports.numpy_integer = nb::object(numpy.attr("integer")).release();
  imports.numpy_array = nb::object(numpy.attr("ndarray")).release();
  module
      .def("read_items_of",
           [](nb::handle tensor) {
             if (!imports.tensor) {
               imports.tensor_item = nb::object(tensor.attr("item")).release();
               imports.tensor = tensor.inc_ref();
             }
           })
      .def("read_numbers_by",
           [](nb::object as_number, nb::object as_step) {
             imports.as_number = as_number.release();
             imports.as_step = as_step.release();
           })
      .def("invoke_callbacks_by", [](nb::object invoke) { imports.invoke = invoke.release(); });
}

/// Calls the function of a `Callback` of `_base/callbacks.py`.
template <class... Handles>
nb::object invoke_callback(std::int64_t key, const Handles&... arguments) {
  return call_python(imports.invoke, nb::int_(key), arguments...);
}

}  // namespace ringscribe::python
