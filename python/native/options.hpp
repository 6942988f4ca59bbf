#pragma once

// Python's keyword arguments as the runtime's options. What is not given keeps its C++ default.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "arguments.hpp"
#include "notices.hpp"
#include "ringscribe/options.hpp"
#include "store.hpp"

namespace ringscribe::python {

class Keywords {
 public:
  /// Takes the entries out of `given` as they are read.
  explicit Keywords(nb::dict given) : left_(std::move(given)) {}

  /// Leaves `target` alone if the keyword is absent or None. Returns whether it was set.
  template <class T>
  bool read(const char* name, T& target) {
    const nb::object value = left_.attr("pop")(name, nb::none());
    if (!value.is_none()) {
      convert(name, value, target);
    }
    return !value.is_none();
  }

  template <class Enum>
  void read(const char* name, Enum& target, std::initializer_list<std::string_view> names) {
    if (std::string given; read(name, given)) {
      target = choose<Enum>(name, given, names);
    }
  }

  void refuse_others() const {
    for (const auto [name, value] : left_) {
      const std::string message = "ringscribe: there is no option " + detail::quote(to_tag(name));
      throw nb::type_error(message.c_str());
    }
  }

  template <class T>
  static void convert(const char* name, nb::handle value, T& target) {
    const std::string option = std::string("the option ") + name;
    if constexpr (std::same_as<T, nb::object>) {
      target = nb::borrow(value);
    } else if constexpr (std::same_as<T, std::chrono::duration<double>>) {
      double seconds = 0;
      if (!nb::try_cast(value, seconds) &&
          !(nb::hasattr(value, "total_seconds") &&
            nb::try_cast(value.attr("total_seconds")(), seconds))) {
        refuse_type(option + " must be a number of seconds", value);
      }
      target = T(seconds);
    } else if constexpr (std::same_as<T, std::optional<bool>>) {
      convert(name, value, target.emplace());
    } else if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
      if (!nb::try_cast(value, target)) {
        refuse_type(option + (std::same_as<T, bool> ? " must be a bool" : " must be a str"), value);
      }
    } else {
      double number = 0;
      if (!nb::try_cast(value, number)) {
        refuse_type(option + " must be an integer", value);
      }
      if (number < 0 || number >= 0x1p63 || number != std::floor(number)) {
        throw std::invalid_argument("ringscribe: " + option +
                                    " must be a whole number, and not negative: it is " +
                                    nb::repr(value).c_str());
      }
      target = static_cast<T>(number);
    }
  }

 private:
  nb::dict left_;
};

/// A forked child restarts the runtime in the middle of a call, where Python code must not run.
inline std::function<void()> start_hook(nb::object function) {
  if (PyCallable_Check(function.ptr()) == 0) {
    refuse_type("the option on_start must be callable", function);
  }
  // It is kept for good, since the last thread to let go of it may not take the GIL.
  return [kept = function.release(), process = detail::process_id()] {
    if (process == detail::process_id() && Py_IsInitialized() != 0) {
      const GilOnAnyThread gil;
      try {
        call_python(kept);
      } catch (const nb::python_error& error) {
        throw std::runtime_error(std::string("ringscribe: on_start raised ") +
                                 nb::repr(error.value()).c_str());
      }
    }
  };
}

inline ThreadOptions thread_options(Keywords given) {
  const auto integer = [](const char* problem, nb::handle value) {
    int number = 0;
    if (!nb::try_cast(value, number)) {
      refuse_type(problem, value);
    }
    return number;
  };
  ThreadOptions options;
  nb::object value;
  if (given.read("cpus", value)) {
    if (!nb::isinstance<nb::iterable>(value)) {
      refuse_type("the option cpus must be a list of integers", value);
    }
    for (const nb::handle cpu : value) {
      options.cpus.push_back(integer("the option cpus must hold integers", cpu));
    }
  }
  if (given.read("nice", value)) {
    options.nice = integer("the option nice must be an integer", value);
  }
  if (given.read("on_start", value)) {
    options.on_start = start_hook(value);
  }
  given.refuse_others();
  return options;
}

inline RuntimeOptions runtime_options(Keywords given) {
  RuntimeOptions options;
  given.read("ring_bytes", options.ring_bytes);
  given.read("payload_bytes", options.payload_bytes);
  given.read("encoder_threads", options.encoder_threads);
  if (nb::object threads; given.read("threads", threads)) {
    if (!nb::isinstance<nb::dict>(threads)) {
      refuse_type("the option threads must be a dict", threads);
    }
    options.threads = thread_options(Keywords(nb::cast<nb::dict>(threads.attr("copy")())));
  }
  given.refuse_others();
  return options;
}

/// Each handler is given as the key of its callback.
inline void read_handlers(Keywords& given, const std::shared_ptr<Notices>& notices,
                          WriterOptions& options) {
  std::int64_t key = 0;
  if (given.read("on_error", key)) {
    options.on_error = [notices, key](const Status& status) {
      notices->post(key, status.message(), status.code().value());
    };
  }
  if (given.read("on_warning", key)) {
    options.on_warning = [notices, key](std::string_view text) { notices->post(key, text); };
  }
  if (given.read("on_sealed", key)) {
    options.on_sealed = [notices, key](const auto& file) { notices->post(key, file.native()); };
  }
  if (given.read("on_shed", key)) {
    options.on_shed = [notices, key](const Shed& shed) {
      constexpr std::array names{"media ", "archive ", "previews "};
      notices->post(key, names.at(static_cast<std::size_t>(shed.what)) +
                             std::to_string(shed.bytes) + ' ' + shed.path.native());
    };
  }
}

inline void read_upload(Keywords& given, UploadOptions& options) {
  if (nb::object bucket; given.read("bucket", bucket)) {
    options.store = std::make_shared<PythonStore>(bucket.attr("store")());
    options.root = to_path(nb::cast<nb::bytes>(bucket.attr("root")));
  }
  given.read("upload_interval", options.interval);
  given.read("upload_patience", options.patience);
  given.read("tail_bytes", options.tail_bytes);
  given.read("spool_bytes", options.spool_bytes);
}

inline WriterOptions writer_options(Keywords given, const Rule& rule,
                                    const std::shared_ptr<Notices>& notices) {
  WriterOptions options{.record_if = rule, .dialect = detail::Dialect::python};
  given.read("overflow", options.overflow, {"block", "drop"});
  given.read("clock", options.clock, {"precise", "coarse"});
  given.read("flush_interval", options.flush_interval);
  given.read("rotate_bytes", options.rotate_bytes);
  given.read("rotate_interval", options.rotate_interval);
  given.read("compression", options.compression, {"none", "gzip"});
  given.read("exact_scalars", options.exact_scalars);
  given.read("merge_wait", options.merge_wait);
  given.read("merge_bytes", options.merge_bytes);
  given.read("pack_scalars", options.pack_scalars);
  given.read("ranks", options.ranks, {"ignore", "sub_runs", "first_only"});
  given.read("file_suffix", options.file_suffix);
  given.read("keep_file_open", options.keep_file_open);
  given.read("retry_bytes", options.retry_bytes);
  given.read("viewer_grace", options.viewer_grace);
  given.read("disk_budget", options.disk_budget);
  given.read("combine", options.combine);
  given.read("sub_run", options.sub_run);
  given.read("dialect", options.dialect, {"cpp", "c", "python", "torch", "tensorflow"});
  read_upload(given, options.upload);
  read_handlers(given, notices, options);
  given.refuse_others();
  return options;
}

inline SeriesOptions series_options(Keywords given, const Rule& rule) {
  SeriesOptions options{.record_if = rule};
  given.read("reduce", options.reduce, {"none", "mean", "sum", "min", "max", "last"});
  given.read("contributors", options.contributors);
  given.read("per_thread", options.per_thread);
  given.read("steps", options.window.steps);
  given.read("seconds", options.window.time);
  given.read("percentiles", options.window.percentiles);
  given.read("display_name", options.display_name);
  given.read("description", options.description);
  given.read("spread", options.spread);
  given.refuse_others();
  return options;
}

}  // namespace ringscribe::python
