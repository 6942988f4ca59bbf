#include "view/run_view.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "format/file_names.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "query/cache.hpp"
#include "query/tree_events.hpp"
#include "query/true_run.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::string_view cached_kind = "overview";

bool holds_events(const std::string& name) {
  return is_event_file_name(name) || archived_name(name).has_value();
}

}  // namespace

void RunView::start_over() {
  curves_ = ThinnedCurves();
  events_ = std::make_unique<RunEvents>(files_, run_, true);
  workers_.clear();
  ++version_;
}

void RunView::refresh(const FoundRun& run, const ReportHandler& report) {
  run_.teams = run.teams;
  try {
    const bool is_new = !events_;
    if (is_new) {
      start_over();
      restore();
    }
    follow(report);
    if (has_lost_its_place()) {
      start_over();
      follow(report);
    }
    const bool waits = steady_seconds() < next_reading_;
    if (!waits &&
        (curves_.needs_reading_again ||
         (!is_being_written() && (curves_.unsettled || files_of_workers() != workers_)))) {
      read_true_points(report);
    }
    if (is_new) {
      curves_.tidy();
    }
    // An entry must cost far less to write and read than the files that it stands for.
    if (unstored_bytes_ >= least_cached_bytes && unstored_bytes_ >= 8 * curves_.bytes() &&
        !curves_.needs_reading_again) {
      wire::Overview files = state_of_files();
      follow(report);
      const auto has_failed = [](const auto& one) { return one.second.failed; };
      if (!curves_.needs_reading_again && std::ranges::none_of(events_->progress(), has_failed)) {
        store(std::move(files));
      }
    }
  } catch (const std::system_error& error) {
    report({ReadNotice{.file = run_.directory, .message = error.what()}});
  }
}

void RunView::follow(const ReportHandler& report) {
  const NoticeHandler on_notice = notices_to(report);
  const BytesHandler on_bytes = bytes_to(report);
  BytesReporter reporter(on_bytes);
  for (auto& [name, progress] : events_->progress()) {
    // An error may pass. Only the last file can go on, since the others' points would come late.
    if (progress.failed && name == events_->progress().rbegin()->first) {
      progress.done = progress.failed = false;
      progress.seen.reset();
    }
  }
  const std::uint64_t before = events_->bytes_read();
  while (events_->next(on_notice)) {
    curves_.add(events_->parser());
    events_->take_plain_scalars([this](const PlainScalars& scalars) { curves_.add(scalars); });
    reporter.reach(events_->bytes_read() - before);
    ++version_;
  }
  unstored_bytes_ += events_->bytes_read() - before;
}

void RunView::read_true_points(const ReportHandler& report) {
  const double began = steady_seconds();
  const NoticeHandler on_notice = notices_to(report);
  const BytesHandler on_bytes = bytes_to(report);
  Files workers = files_of_workers();
  TrueRun truth(files_, run_, {.on_notice = on_notice, .on_bytes = on_bytes});
  start_over();
  curves_.are_true = true;
  RunEvents stored(files_, run_, false);
  EventParser& parser = stored.parser();
  for (BytesReporter reporter(on_bytes); stored.next(on_notice);) {
    if (truth.apply(parser)) {
      curves_.add(parser);
    }
    reporter.reach(stored.bytes_read());
  }
  while (truth.next_folded(parser)) {
    curves_.add(parser);
  }
  curves_.are_true = curves_.unsettled = curves_.needs_reading_again = false;
  events_->progress() = std::move(truth.progress());
  workers_ = std::move(workers);
  unstored_bytes_ = stored.bytes_read();
  const double now = steady_seconds();
  next_reading_ = now + (4 * (now - began));
}

bool RunView::has_lost_its_place() {
  const auto& segments = events_->index().segments();
  return !segments.empty() && std::ranges::any_of(events_->progress(), [&](const auto& entry) {
    const auto& [name, progress] = entry;
    const auto found = segments.find(name);
    if (found == segments.end()) {
      return true;
    }
    const Segment& segment = found->second;
    return progress.replaced || (segment.has_original() && !segment.gzipped &&
                                 segment.archive.empty() && segment.file->size < progress.offset);
  });
}

bool RunView::is_being_written() const {
  return run_.only.empty() && has_writer(files_, run_.directory, events_->index().others());
}

RunView::Files RunView::files_of_workers() const {
  Files all;
  // Most runs have no folders. A part's workers lie elsewhere.
  const auto& segments = events_->index().segments();
  const FileHead head = segments.empty() ? FileHead() : segments.rbegin()->second.head;
  if (events_->index().others().empty() && head.form != Form::unknown &&
      (!head.place || head.place->part.empty())) {
    return all;
  }
  if (JobLogs logs = logs_of(files_, run_); logs.has_sub_runs()) {
    logs.look();
    for (const std::filesystem::path& worker : logs.team()) {
      for (const std::string& name : files_.list(worker)) {
        if (const auto info = holds_events(name) ? files_.info(worker / name) : std::nullopt) {
          all.emplace_back(worker / name, *info);
        }
      }
    }
  }
  std::ranges::sort(all, {}, &Files::value_type::first);
  return all;
}

wire::Overview RunView::state_of_files() const {
  wire::Overview overview;
  for (const std::string& name : files_.list(run_.directory)) {
    if (run_.only.empty() ? holds_events(name) : name == run_.only) {
      *overview.add_files() = state_of_file(files_, run_.directory, name);
    }
  }
  return overview;
}

void RunView::store(wire::Overview overview) {
  // If the workers have gone on, it will be read again, or its owner is folding them.
  if (!workers_.empty() && files_of_workers() == workers_) {
    for (const auto& [path, info] : workers_) {
      *overview.add_workers() = state_of_file(files_, run_.directory, path);
    }
  }
  for (const auto& [name, progress] : events_->progress()) {
    wire::Overview::Segment& segment = *overview.add_segments();
    segment.set_name(name);
    segment.set_offset(progress.offset);
    segment.set_done(progress.done);
    segment.set_wall_time(progress.wall_time);
    segment.set_lasting_events(progress.lasting_events);
  }
  curves_.store(overview);
  store_cached(run_, cached_kind, overview);
  unstored_bytes_ = 0;
}

void RunView::restore() {
  wire::Overview overview;
  RunIndex index(files_, run_.directory, run_.only);
  index.refresh();
  if (index.usage().bytes < least_cached_bytes || !load_cached(run_, cached_kind, overview)) {
    return;
  }
  const auto is_beyond = [this](FileChange most) {
    return [this, most](const wire::FileState& then) {
      return change_since(files_, run_.directory, then) > most;
    };
  };
  if (std::ranges::any_of(overview.files(), is_beyond(FileChange::grown)) ||
      std::ranges::any_of(overview.workers(), is_beyond(FileChange::grown))) {
    return;
  }
  curves_.restore(overview);
  for (const wire::Overview::Segment& segment : overview.segments()) {
    events_->progress()[segment.name()] = {.offset = segment.offset(),
                                           .wall_time = segment.wall_time(),
                                           .lasting_events = segment.lasting_events(),
                                           .done = segment.done()};
  }
  if (std::ranges::none_of(overview.workers(), is_beyond(FileChange::none))) {
    for (const wire::FileState& file : overview.workers()) {
      workers_.emplace_back(file.path(), files_.info(file.path()).value_or(FileInfo()));
    }
  }
}

double RunView::began() const { return events_ ? events_->index().began() : 0; }

ThinnedCurves RunView::slice(const std::string& tag, StepRange steps) const {
  TreeEvents events(
      run_, {.skip_damage = true, .on_notice = ignore_notice, .steps = steps},
      {.counts = [&tag](std::string_view one, Kind) { return one == tag; }, .hopeful = true});
  for (;; events.start_again()) {
    ThinnedCurves curves(tag);
    curves.are_true = true;
    while (!(events.hopes() && events.doubts()) && events.next() != nullptr) {
      curves.add(events.parsed());
      events.take_plain_scalars([&curves](const PlainScalars& scalars) { curves.add(scalars); });
    }
    if (!events.hopes() || !events.doubts()) {
      return curves;
    }
  }
}

}  // namespace ringscribe::detail
