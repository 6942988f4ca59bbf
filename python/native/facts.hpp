#pragma once

// The runtime's limits and the names of its files, for the checks that Python makes first.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <string>

#include "arguments.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/file_names.hpp"
#include "summaries/histogram.hpp"

namespace ringscribe::python {

inline void bind_facts(nb::module_& module) {
  module.attr("MOST_BYTES") = detail::max_payload_bytes;
  module.attr("MOST_TEXTS") = detail::max_payload_bytes / sizeof(std::string);
  module.attr("MOST_AXES") = Dims::max_rank;
  module.attr("MOST_NAMES") = detail::SeriesTable::max_series;
  module.attr("MOST_BUCKETS") = detail::max_buckets;

  module.attr("EVENT_WORD") = detail::event_word;
  module.attr("OPEN_MARKER") = detail::open_marker;
  module.attr("STATE_FILE") = detail::upload_state_file;
  module.attr("STATE_OPEN") = to_bytes(detail::upload_open);
  module
      .def("is_event_file_name",
           [](const nb::bytes& name) { return detail::is_event_file_name(view_of(name)); })
      .def("is_archive_name",
           [](const nb::bytes& name) { return detail::archived_name(view_of(name)).has_value(); })
      .def("is_url", [](const nb::bytes& path) { return detail::is_url(view_of(path)); });
}

}  // namespace ringscribe::python
