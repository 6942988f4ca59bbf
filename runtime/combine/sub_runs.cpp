#include "combine/sub_runs.hpp"

#include <algorithm>
#include <system_error>

#include "encode/file_names.hpp"
#include "os/clock.hpp"
#include "read/run_index.hpp"

namespace ringscribe::detail {

std::vector<std::string> WorkerSubRuns::find_new(const std::string& parent,
                                                 std::vector<std::string> entries) {
  std::ranges::sort(entries);
  std::vector<std::string> added;
  for (const std::string& entry : entries) {
    const std::string name = parent.empty() ? entry : std::string(parent).append("/").append(entry);
    try {
      if (!found_.contains(name) && !is_event_file_name(entry) && is_worker(name)) {
        found_.insert(name);
        if (real_paths_.insert(canonical(run_ / name)).second) {
          added.push_back(name);
        }
      }
    } catch (const std::system_error&) {
      passed_by_.insert(name);  // It is tried again at the next look.
    }
  }
  return added;
}

bool WorkerSubRuns::is_worker(const std::string& name) {
  const auto info = files_.info(run_ / name);
  const auto known = others_.find(name);
  if (!info || info->type != FileInfo::Type::directory ||
      (known != others_.end() && known->second == *info)) {
    return false;
  }
  RunIndex index(files_, run_ / name);
  const FileHead head = index.latest_head();
  if (head.place && head.place->is_worker()) {
    passed_by_.erase(name);
    return true;
  }
  // A directory that has only just changed may be about to get a first record, or to change again
  // within one tick of the file system's clock.
  if (unix_seconds() - info->modified > 5) {
    others_[name] = *info;
  }
  if (head.form != Form::unknown) {
    passed_by_.insert(name);
  }
  return false;
}

}  // namespace ringscribe::detail
