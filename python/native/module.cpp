// `ringscribe._native`, whose interface is in `_native.pyi`. It is one translation unit, because
// most of the time to compile one goes to the headers of nanobind, protobuf and Boost.

#include <nanobind/nanobind.h>

#include "board.hpp"
#include "deferred.hpp"
#include "errors.hpp"
#include "facts.hpp"
#include "fast_paths.hpp"
#include "histograms.hpp"
#include "interpreter.hpp"
#include "kinds.hpp"
#include "many.hpp"
#include "os/waiting.hpp"
#include "places.hpp"
#include "process.hpp"
#include "reader.hpp"
#include "rows.hpp"
#include "rules.hpp"
#include "scopes.hpp"
#include "store.hpp"
#include "trackers.hpp"
#include "training.hpp"
#include "urls.hpp"
#include "writer.hpp"

// NOLINTNEXTLINE: nanobind's macro, and the name that Python looks for
NB_MODULE(_native, module) {
  using namespace ringscribe::python;
  nb::set_leak_warnings(false);  // Writers may be left open, and daemon threads may hold them.
  ringscribe::detail::set_wait_hook(wait_interruptibly);
  module.attr("__version__") = RINGSCRIBE_VERSION;
  bind_imports(module);
  bind_facts(module);
  bind_errors(module);
  bind_rules(module);
  bind_scopes(module);
  bind_deferred(module);
  bind_kinds(module);
  bind_histograms(module);
  bind_writer(module);
  bind_places(module);
  bind_fast_paths(module);
  bind_trackers(module);
  bind_training(module);
  bind_many(module);
  bind_rows(module);
  bind_reader(module);
  bind_board(module);
  bind_store(module);
  bind_process(module);
  bind_urls(module);
}
