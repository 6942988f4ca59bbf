#include "program/selection.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include "base/utf8.hpp"
#include "os/terminal.hpp"
#include "query/exact_names.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::program {
namespace {

using Paths = std::span<const std::filesystem::path>;

void tell_of_empty_paths(Paths paths, std::span<const detail::FoundRun> runs) {
  std::vector<bool> has_runs(paths.size());
  for (const detail::FoundRun& run : runs) {
    has_runs[run.given] = true;
  }
  detail::FileSystem files;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    // Its runs may have been found under another of the paths.
    if (!has_runs[i] &&
        detail::find_runs(files, paths.subspan(i, 1), detail::ignore_notice).empty()) {
      complain("there are no event files in " + detail::quote_path(paths[i].native()));
    }
  }
}

Paths with_exact_names(const Arguments& arguments, detail::NameFilter& runs,
                       detail::NameFilter& tags) {
  prefer_exact_names(arguments.paths, {arguments.from_step, arguments.to_step}, runs, tags);
  return arguments.paths;
}

}  // namespace

Selection::Selection(const Arguments& arguments, bool follow)
    : runs("run", arguments.runs),
      tags("tag", arguments.tags),
      events(
          with_exact_names(arguments, runs, tags),
          {.skip_damage = true,
           .follow = follow,
           .apply_restarts = arguments.apply_restarts,
           .on_notice = std::ref(notices),
           .run_filter = std::ref(runs),
           .raw = arguments.raw,
           .steps = {arguments.from_step, arguments.to_step}},
          {.counts = [this](std::string_view tag, Kind) { return tags(tag); },
           .on_preparing = [this](std::uint64_t bytes) { preparing_.show(prepared_ += bytes); }}) {
  events.tell_of_search();
  if (!arguments.wait) {
    if (events.all_runs().empty()) {
      detail::refuse_empty_tree(arguments.paths);
    }
    tell_of_empty_paths(arguments.paths, events.all_runs());
  }
}

detail::ReportHandler Selection::reporter(Progress& progress) {
  return [this, &progress, bytes = std::uint64_t{0}](const detail::JobReport& report) mutable {
    if (report.notice) {
      notices(*report.notice);
    }
    progress.show(bytes += report.bytes_read);
  };
}

detail::Sweep Selection::read_hparams() const {
  Progress progress("reading");
  std::uint64_t bytes = 0;
  detail::Sweep sweep = detail::read_sweep(events, {}, [&](const detail::JobReport& report) {
    progress.show(bytes += report.bytes_read);
  });
  std::ranges::for_each(sweep.notes, complain);
  return sweep;
}

void Selection::tell_of_filters() {
  flush_output();
  std::ranges::for_each(detail::complaints_of(runs, tags, !events.runs().empty()), complain);
}

std::vector<detail::FoundRun> runs_at(detail::FileSystem& files, Paths paths, Notices& notices) {
  auto runs = detail::find_runs(files, paths, std::ref(notices));
  if (runs.empty()) {
    detail::refuse_empty_tree(paths);
  }
  tell_of_empty_paths(paths, runs);
  return runs;
}

void pause_for(int milliseconds) {
  if (detail::output_closes_within(milliseconds)) {
    throw ClosedPipe();
  }
}

bool wait_for_paths(const Arguments& arguments) {
  detail::FileSystem files;
  bool existed = true;
  for (const std::filesystem::path& path : arguments.paths) {
    for (; arguments.wait && !files.info(path); existed = false) {
      pause_for(250);
    }
  }
  return existed;
}

void require_unused(const std::filesystem::path& path) {
  if (path.empty()) {
    throw BadUsage("the output path is empty");
  }
  if (exists(symlink_status(path)) && !(is_directory(path) && is_empty(path))) {
    throw BadUsage(detail::quote_path(path.native()) +
                   " already exists: give a new or empty directory");
  }
}

}  // namespace ringscribe::program
