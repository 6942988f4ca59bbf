#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "curve/curve.hpp"
#include "job/survey.hpp"

namespace ringscribe::detail {

struct RefoldRequest {
  /// If it is not empty, only these tags are read, and only up to the cursors.
  TagMap<Opening> only = {};
  /// Whether the cursor of the run's own log says where to stop.
  bool own_end = false;
  /// Whether the bookmarks of a spool count, because this is that spool.
  bool in_spool = false;
  bool from_start = false;
  Entries::OldValues old = {};
  /// Keeps all the single values of each tag that has any in no plain event.
  bool raw = false;
  /// Leaves out the lives from this one on.
  double until = never;
  NoticeHandler on_notice = ignore_notice;
};

struct Refolding {
  /// All tags of the run, or those that were asked for.
  std::vector<Refolded> curves = {};
  /// Those that were read, with their verdicts.
  std::vector<Restart> restarts = {};
  /// Tags on which a writer of the run itself has started over.
  std::set<std::string> started_over = {};
  /// Tags with values that were left out, for options that disagree. With `raw`, those whose
  /// options have changed.
  std::set<std::string> disagreeing = {};
  /// Tags whose points were left as they are, because their values are gone.
  std::set<std::string> lacking = {};
  /// With `raw`, whose curves have no options, those that each tag was given.
  TagMap<Standing> declared = {};
};

/// Reads what the run's curves need from its logs, so that showing them makes the run right. This
/// one function serves a late value, a restart, a new owner, the last worker out, `ringscribe
/// combine` and every reader. Call `logs.look()` first.
Refolding refold(JobLogs& logs, const RefoldRequest& request, Shelf& shelf);

}  // namespace ringscribe::detail
