#include "query/exact_names.hpp"

#include <system_error>

#include "query/step_index.hpp"
#include "read/run_events.hpp"

namespace ringscribe::detail {
namespace {

void look_for_tags(FileSystem& files, const FoundRun& run, StepRange steps, NameSet& doubtful,
                   NameFilter& tags) {
  const auto see = [&](std::string_view tag, Kind = Kind::scalar) {
    if (const auto found = doubtful.find(tag); found != doubtful.end()) [[unlikely]] {
      tags.take_as_name(*found);
      doubtful.erase(found);
    }
    return false;
  };
  // An index has all the names.
  if (steps != StepRange() && plan_seeking(files, run, steps, see, {})) {
    return;
  }
  const NoticeHandler quietly = ignore_notice;
  for (RunEvents events(files, run, false); !doubtful.empty() && events.next(quietly);) {
    for (const EventValue& value : events.parser().values) {
      see(value.tag);
    }
    events.take_plain_scalars([&see](const PlainScalars& scalars) {
      scalars.for_each([&see](std::string_view tag, double, std::string_view) { see(tag); });
    });
  }
}

}  // namespace

void prefer_exact_names(std::span<const std::filesystem::path> paths, StepRange steps,
                        NameFilter& runs, NameFilter& tags) {
  const NameSet of_runs = runs.doubtful_patterns();
  NameSet of_tags = tags.doubtful_patterns();
  if (of_runs.empty() && of_tags.empty()) {
    return;
  }
  try {
    FileSystem files;
    const std::vector<FoundRun> found = find_runs(files, paths, ignore_notice, MissingPaths::skip);
    for (const FoundRun& run : found) {
      if (of_runs.contains(run.name)) {
        runs.take_as_name(run.name);
      }
    }
    for (const FoundRun& run : found) {
      if (!of_tags.empty() && runs(run.name)) {
        look_for_tags(files, run, steps, of_tags, tags);
      }
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): reading them tells
  }
}

}  // namespace ringscribe::detail
