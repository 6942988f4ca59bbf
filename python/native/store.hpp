#pragma once

// A `Store` of `_buckets/store.py` as the runtime's `Store`.

#include <nanobind/nanobind.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "interpreter.hpp"
#include "os/private_directory.hpp"
#include "ringscribe/upload.hpp"
#include "stop_requests.hpp"
#include "upload/finish.hpp"
#include "upload/spool.hpp"

namespace ringscribe::python {

/// Once a runtime has started, only its uploading threads take the GIL, and nothing that records
/// waits for them.
class PythonStore final : public Store {
 public:
  /// Needs the GIL. The package keeps each of its stores for good, so this holds no reference.
  explicit PythonStore(nb::handle store)
      : store_(store),
        location_(view_of(nb::cast<nb::bytes>(store.attr("location")))),
        service_(view_of(nb::cast<nb::bytes>(store.attr("service")))) {
    StopRequests::watch();
  }

  [[nodiscard]] std::string location() const override { return location_; }
  [[nodiscard]] std::string service() const override { return service_; }

  std::vector<std::string> list(const std::string& folder) override {
    const GilOnAnyThread gil = take_gil();
    return to_strings(nb::cast<nb::list>(call("list", to_bytes(folder))));
  }

  std::string get(const std::string& name) override {
    const GilOnAnyThread gil = take_gil();
    return std::string(view_of(nb::cast<nb::bytes>(call("get", to_bytes(name)))));
  }

  void put(const std::string& name, const std::filesystem::path& file, std::uint64_t size,
           std::uint64_t unchanged) override {
    const GilOnAnyThread gil = take_gil();
    call("put", to_bytes(name), to_bytes(file.native()), nb::int_(size), nb::int_(unchanged));
  }

 private:
  /// Its text is whole, so the description of the code is not added to it.
  struct Failure : std::system_error {
    Failure(int number, std::string_view given)
        : std::system_error(number, std::generic_category()), text(std::string(given)) {}
    [[nodiscard]] const char* what() const noexcept override { return text.what(); }
    std::runtime_error text;
  };

  static GilOnAnyThread take_gil() {
    if (Py_IsInitialized() == 0) {
      throw Failure(ECANCELED, "Python has ended");
    }
    return {};
  }

  /// `answer` gives an error number, and either the result or the text of the error.
  template <class... Handles>
  nb::object call(const char* method, const Handles&... arguments) {
    StopRequests::watch();  // This may be a forked child.
    nb::object answer;
    try {
      answer = call_python(store_.attr("answer"), nb::str(method), arguments...);
    } catch (const nb::python_error&) {
      throw Failure(EIO, "the call was interrupted");  // Its traceback may show credentials.
    }
    if (const int number = nb::cast<int>(answer[0]); number != 0) {
      throw Failure(number, view_of(nb::cast<nb::bytes>(answer[1])));
    }
    return answer[1];
  }

  nb::handle store_;
  std::string location_;
  std::string service_;
};

inline void bind_store(nb::module_& module) {
  module.def("claim_directory", [](const nb::bytes& top, const nb::bytes& directory) {
    detail::claim_directory(to_path(top), to_path(directory));
    detail::make_private(to_path(directory));
  });
  module.def("has_backlog", [](const nb::bytes& directory) {
    return detail::has_backlog(*detail::local_file_system(), to_path(directory));
  });
  module.def("finish_upload", [](const nb::bytes& spool, nb::handle store, const nb::bytes& top) {
    const auto bound = std::make_shared<PythonStore>(store);
    const std::filesystem::path path = to_path(spool);
    const std::filesystem::path around = to_path(top);
    raise_if_failed([&] {
      const WithoutGil unlocked;
      return detail::finish_spools(path, bound, around);
    }());
  });
}

}  // namespace ringscribe::python
