#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "os/file_system.hpp"

namespace ringscribe::detail {

struct CombineReport {
  std::size_t workers = 0;
  /// Those that are known to be running still.
  std::size_t alive = 0;
  /// The combined events that were added.
  std::uint64_t events = 0;
  /// The step from which the run was written again, if its curves lacked values.
  std::optional<std::int64_t> rewritten_from = {};
  /// Whether some were left as they are, because values that they were made from are gone.
  bool lacks_values = false;
  /// The sub-runs that are no workers.
  std::set<std::string> passed_by = {};
};

/// Brings the curves of a run that has no live writer up to what its workers' sub-runs hold. It
/// adds one event file, whole or not at all, or none if there is nothing to add. Throws if it
/// cannot.
CombineReport combine_run(FileSystem& files, const std::filesystem::path& run,
                          const std::function<void(const std::string&)>& on_warning);

}  // namespace ringscribe::detail
