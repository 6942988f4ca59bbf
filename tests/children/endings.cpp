// Programs that end in ways which their runs must record.

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "children/children.hpp"

namespace ringscribe::test::children {
namespace {

/// With a window that only the end closes.
Writer recorded(const path& directory) {
  const rlimit no_core{};
  require(::setrlimit(RLIMIT_CORE, &no_core) == 0);
  const Writer writer(directory, {.flush_interval = std::chrono::hours(1)});
  require(writer.scalar_series("window", {.window = {.steps = 1000}}).record(1, 0));
  return writer;
}

const Scenario exits_with("exits_with", [](const path& directory, long status) {
  static const Writer writer = recorded(directory);
  std::exit(static_cast<int>(status));  // NOLINT(concurrency-mt-unsafe): it has one thread
});

const Scenario raises("raises", [](const path& directory, long signal) {
  const Writer writer = recorded(directory);
  std::raise(static_cast<int>(signal));
});

const Scenario opts_out("opts_out", [](const path& directory, long signal) {
  flush_on_fatal_signals(false);
  const Writer writer = recorded(directory);
  std::raise(static_cast<int>(signal));
});

const Scenario throws("throws", [](const path& directory, long /*number*/) {
  std::set_terminate(std::abort);  // The default prints a line.
  const Writer writer = recorded(directory);
  throw std::range_error("diverged");
});

}  // namespace
}  // namespace ringscribe::test::children
