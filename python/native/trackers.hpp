#pragma once

// What `_drop_in/wrappers.py` needs to tell a tracker of a call, and to know that there is none.

#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/rehearsal.hpp"
#include "event.pb.h"
#include "kinds.hpp"
#include "media/elements.hpp"
#include "media/histogram.hpp"
#include "os/file_system.hpp"

namespace ringscribe::python {

/// Notices any change to the dictionaries in which a tracker would put its wrapper. Before 3.12,
/// Python keeps a version in each. From then on it calls a watcher, through functions that are
/// public but outside the stable ABI.
class Wrappable {
 public:
  /// False while nothing is watched.
  [[nodiscard]] static bool unchanged() noexcept {
#if PY_VERSION_HEX < 0x030C0000
    for (const Entry& entry : entries) {
      if (version_of(entry.dict) != entry.version) [[unlikely]] {
        return false;
      }
    }
#endif
    return watching;
  }

  /// `given` has tuples of a module or a class, a name, and the value that is expected there. If
  /// one differs, nothing is watched.
  static void watch(const nb::list& given) {
    forget();
    entries.clear();
    for (const nb::handle one : given) {
      const nb::object owner = one[0];
      const nb::object name = one[1];
      const nb::object value = one[2];
      const nb::object dict = nb::steal(PyObject_GenericGetDict(owner.ptr(), nullptr));
      if (!dict) {
        throw nb::python_error();
      }
      if (PyDict_GetItem(dict.ptr(), name.ptr()) != value.ptr() || !add(dict)) {
        return;
      }
    }
    watching = true;
  }

  static void forget() noexcept { watching = false; }

 private:
  struct Entry {
    nb::object dict;
    std::uint64_t version;
  };

#if PY_VERSION_HEX < 0x030C0000
  static std::uint64_t version_of(nb::handle dict) noexcept {
    return reinterpret_cast<PyDictObject*>(dict.ptr())->ma_version_tag;
  }

  static bool add(nb::handle dict) {
    entries.push_back({nb::borrow(dict), version_of(dict)});
    return true;
  }
#else
  /// False if Python has no watcher to spare.
  static bool add(nb::handle dict) {
    using Watcher = int(int event, PyObject* dict, PyObject* key, PyObject* value);
    static const auto add_watcher =
        reinterpret_cast<int (*)(Watcher*)>(dlsym(RTLD_DEFAULT, "PyDict_AddWatcher"));
    static const auto watch_dict =
        reinterpret_cast<int (*)(int, PyObject*)>(dlsym(RTLD_DEFAULT, "PyDict_Watch"));
    static const int watcher = add_watcher == nullptr ? -1 : add_watcher([](int, auto...) {
      watching = false;
      return 0;
    });
    const bool added = watcher >= 0 && watch_dict(watcher, dict.ptr()) == 0;
    PyErr_Clear();
    return added;
  }
#endif

  /// Kept for good, since it refers to Python's objects.
  static inline std::vector<Entry>& entries = *new std::vector<Entry>;
  static inline bool watching = false;
};

/// The serialized `Summary` that an encoder makes of the arrays.
inline std::string encoded_summary(const detail::Call& call, std::span<const ArrayView> given,
                                   const detail::Encoder& encode) {
  std::deque<std::vector<std::byte>> copies;
  std::vector<ArrayView> arrays;
  for (const ArrayView& array : given) {
    std::byte* const copy = copies.emplace_back(array.size_bytes()).data();
    detail::copy_elements(array, copy);
    arrays.emplace_back(copy, array.dtype(), array.shape());
  }
  wire::Event event;
  detail::Encoding job{call.series->tag, arrays, event, *detail::local_file_system(),
                       *detail::state_of(call).directory};
  encode(job);
  if (job.histogram) {
    detail::write_histogram(*job.histogram,
                            *event.mutable_summary()->mutable_values(0)->mutable_histogram());
  }
  return event.summary().SerializeAsString();
}

/// Calls `rehearse`, which rehearses `open`, and encodes its summary on this thread.
inline nb::bytes rehearsed_summary(const OpenCall& open, nb::handle rehearse) {
  std::string summary;
  const detail::Audience encode = [&](std::span<const ArrayView> arrays,
                                      const detail::Encoder& encoder) {
    const WithoutGil unlocked;
    summary = encoded_summary(open.call, arrays, encoder);
  };
  struct Restore {
    const detail::Audience* outer;
    ~Restore() { detail::audience = outer; }
  } const restore{std::exchange(detail::audience, &encode)};
  call_python(rehearse);
  return to_bytes(summary);
}

inline void bind_trackers(nb::module_& module) {
  module.def("is_unwrapped", Wrappable::unchanged)
      .def("watch_wrappable", Wrappable::watch)
      .def("forget_wrappable", Wrappable::forget)
      .def("rehearsed_summary", rehearsed_summary)
      .def("tag_and_step", [](const OpenCall& open) {
        return nb::make_tuple(open.call.series->tag, open.call.slot.step);
      });
}

}  // namespace ringscribe::python
