#pragma once

// Hands the program's commands that have URLs to `_buckets/program.py`.

#include <nanobind/nanobind.h>

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "base/utf8.hpp"
#include "interpreter.hpp"
#include "os/process.hpp"
#include "program/program.hpp"

namespace ringscribe::python {

inline int serve_urls(const program::UrlCommand& command) {
  const WithGil locked;
  constexpr std::array uses{"read", "follow", "extend", "upload"};
  nb::list paths;
  for (const std::filesystem::path& path : command.paths) {
    paths.append(to_bytes(path.native()));
  }
  const nb::object run = nb::cpp_function([run_on = command.run](const nb::list& given) {
    const std::vector<std::string> local = to_strings(given);
    const WithoutGil unlocked;
    return run_on({local.begin(), local.end()});
  });
  const nb::str use(uses.at(static_cast<std::size_t>(command.use)));
  return nb::cast<int>(call_python(imports.serve_urls, use, paths, run));
}

inline void bind_urls(nb::module_& module) {
  module
      .def("serve_urls_by",
           [](nb::object serve) {
             imports.serve_urls = serve.release();
             program::serve_urls_by(serve_urls);
           })
      .def("print_diagnostic", [](const nb::bytes& text) {
        detail::print_diagnostic(detail::printable(view_of(text)));
      });
}

}  // namespace ringscribe::python
