#pragma once

// What concerns the whole process: its rank, its end, and the program.

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

#include "arguments.hpp"
#include "enqueue/late_array.hpp"
#include "handles/closing.hpp"
#include "interpreter.hpp"
#include "os/fatal_signals.hpp"
#include "os/process_end.hpp"
#include "os/thread_placement.hpp"
#include "program/program.hpp"
#include "ringscribe/ranks.hpp"
#include "ringscribe/runtime.hpp"
#include "writer.hpp"

namespace ringscribe::python {

inline int run_program(const nb::list& given) {
  std::vector<std::string> arguments = to_strings(given);
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    pointers[i] = arguments[i].data();
  }
  const WithoutGil unlocked;
  return program::run(static_cast<int>(arguments.size()), pointers.data());
}

inline void bind_process(nb::module_& module) {
  detail::leave_closing_to_exit([] { return Py_IsInitialized() == 0; });
  Py_AtExit([] {
    detail::abandon_late_arrays();
    // After a KeyboardInterrupt, Python ends itself with SIGINT, and never calls `exit`.
    detail::process_failure().why() ? detail::close_all_writers()
                                    : detail::first_at_exit(detail::close_all_writers);
  });
  nb::borrow<nb::class_<BoundWriter>>(nb::type<BoundWriter>())
      .def("mark_failed", [](const BoundWriter& self, const nb::bytes& why) {
        self.target.mark_failed(view_of(why));
      });
  module.def("flush_on_fatal_signals", flush_on_fatal_signals)
      .def("note_process_failure",
           [](const nb::bytes& why) { detail::process_failure().note(view_of(why)); })
      .def("retake_fatal_signals", [] { detail::retake_fatal_signals(true); })
      .def("begin_helper_thread", detail::begin_helper_thread)
      .def("run_program", run_program)
      .def("close_all_writers", detail::close_all_writers)
      // Errors have gone to each writer's handler, and an ending worker has nobody to raise to.
      .def("flush_all_writers", [] { detail::flush_all_writers(); })
      .def("launcher_rank", []() -> nb::object {
        const auto place = launcher_rank();
        return place ? nb::object(nb::make_tuple(place->rank, place->world_size)) : nb::none();
      });
}

}  // namespace ringscribe::python
