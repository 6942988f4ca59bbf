#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/utf8.hpp"
#include "job/refold.hpp"

namespace ringscribe::detail {

/// Writes all that the curves lack, as if every worker had ended. Returns how they stand then.
std::vector<Standing> show_all(std::vector<Refolded> curves, CurveContext& context,
                               EventSink& sink);

inline std::string complaint_of_options(const std::string& tag) {
  return "the workers give the tag " + quote(tag) +
         " different options, so the values of some are left out. Give it the same in each";
}
/// What the user should hear of a refolding, a line each.
std::vector<std::string> complaints_of(const Refolding& refolding);

struct FinishOptions {
  Place::Joining joining = Place::Joining::usual;
  bool exact_scalars = false;
  /// Whether it does nothing while a worker is known to be running.
  bool only_when_all_ended = false;
  std::function<void(const std::string&)> on_warning = [](const std::string&) {};
};

struct FinishReport {
  /// Whether another writer had the run, so that nothing was done.
  bool taken = false;
  std::size_t workers = 0;
  /// Those that are known to be running still.
  std::size_t alive = 0;
  std::uint64_t events = 0;
  /// The sub-runs that are no workers.
  std::set<std::string> passed_by = {};
};

/// Brings the curves of a run that has no writer, and of its parts, up to what the logs hold. It
/// adds at most one event file to each, whole or not at all. Throws if it cannot.
FinishReport finish_job(FileSystem& files, const std::filesystem::path& run,
                        const FinishOptions& options);

/// The run whose curves the worker in `directory` counts for, which is `directory` if it is none.
std::filesystem::path job_of(FileSystem& files, std::filesystem::path directory);

/// The highest step that any of the tags has in the run from lives before that of the writer, or
/// that its restart has left.
std::optional<std::int64_t> highest_step_before(FileSystem& files, const std::filesystem::path& run,
                                                const Place& writer, bool has_resumed,
                                                const std::vector<std::string>& tags);

}  // namespace ringscribe::detail
