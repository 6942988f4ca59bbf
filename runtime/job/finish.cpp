#include "job/finish.hpp"

#include <algorithm>

#include "base/utf8.hpp"
#include "compaction/record_output.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "job/disk_shelf.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

using Path = std::filesystem::path;

/// A file that is made at its first event, under a name that no viewer reads.
class DraftFile final : public EventSink {
 public:
  DraftFile(FileSystem& files, const Path& run, Place place)
      : files_(files), run_(run), path_(run / "combine.tmp"), place_(std::move(place)) {}
  ~DraftFile() override { files_.discard(path_); }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  [[nodiscard]] std::uint64_t events() const noexcept { return events_; }

  char* append(std::size_t size, std::uint64_t /*calls*/) override {
    if (events_++ == 0) {
      files_.create_directories(run_);
      files_.remove(path_);
      out_ = std::make_unique<RecordOutput>(files_.create(path_), false);
      event_ = file_version_event(place_.opened) + mark_field(place_);
    }
    out_->write_record(event_);
    event_.resize(size);
    return event_.data();
  }

  void publish() {
    out_->write_record(event_);
    out_->close();
    FileNamer namer(host_name(), process_id());
    for (const std::string& name : files_.list(run_)) {
      namer.observe(name);
    }
    files_.sync(path_);
    files_.rename(path_, run_ / namer.next(static_cast<std::uint64_t>(unix_seconds())));
    files_.sync(run_);
  }

 private:
  FileSystem& files_;
  Path run_;
  Path path_;
  Place place_;
  std::unique_ptr<RecordOutput> out_;
  /// The latest, which the caller may still be filling in.
  std::string event_;
  std::uint64_t events_ = 0;
};

std::size_t count_alive(JobLogs& logs) {
  return static_cast<std::size_t>(std::ranges::count_if(logs.workers(), [](auto& worker) {
    Log& log = worker.second.log;
    return !log.files().empty() && log.files().back().session->counts &&
           log.writing() == Alive::yes;
  }));
}

std::uint64_t finish_curves(JobLogs& logs, const std::string& part, const FinishOptions& options) {
  DiskShelf shelf(usual_shelf_bytes);
  const NoticeHandler on_notice = [&options](const ReadNotice& notice) {
    if (notice.cause == ReadNotice::Cause::damage) {
      options.on_warning(notice.message);
    }
  };
  for (auto& [name, source] : logs.workers()) {
    source.log.on_notice = on_notice;
  }
  Refolding refolding = refold(
      logs,
      {.old = {.contributions = options.joining == Place::Joining::all}, .on_notice = on_notice},
      shelf);
  std::ranges::for_each(complaints_of(refolding), options.on_warning);
  const auto& latest = logs.own().log.latest_place();
  DraftFile file(logs.files(), logs.run(),
                 {.role = Place::Role::combined,
                  .opened = unix_seconds(),
                  .joining = logs.joining(),
                  .sub_run = latest ? latest->sub_run : "",
                  .part = part,
                  .trial = std::ranges::any_of(
                      logs.sessions(), [](const auto& one) { return one.second.place.trial; })});
  CurveContext context{shelf, options.exact_scalars};
  Bookmark bookmark = bookmark_at(logs);
  bookmark.curves = show_all(std::move(refolding.curves), context, file);
  const std::uint64_t events = file.events();
  if (events != 0) {
    write_bookmark(file, bookmark);
    file.publish();
  }
  return events;
}

std::uint64_t finish_parts(JobLogs& logs, const FinishOptions& options) {
  FileSystem& files = logs.files();
  std::uint64_t events = 0;
  const auto team = std::make_shared<Team>();
  team->set_workers(logs.team());
  std::map<std::string, Place> parts;
  for (const Path& worker : team->workers()) {
    parts.merge(parts_in(files, worker));
  }
  for (const auto& [part, place] : parts) {
    JobLogs of_part(files, logs.run() / part, {logs.joining(), part, team});
    of_part.look();
    events += finish_curves(of_part, part, options);
  }
  return events;
}

}  // namespace

std::vector<Standing> show_all(std::vector<Refolded> curves, CurveContext& context,
                               EventSink& sink) {
  std::vector<Standing> standings;
  for (Refolded& refolded : curves) {
    Curve curve(context, std::move(refolded));
    curve.show(sink, Urge::all, 0);
    standings.push_back(curve.standing());
  }
  return standings;
}

std::vector<std::string> complaints_of(const Refolding& refolding) {
  std::vector<std::string> lines;
  lines.reserve(refolding.disagreeing.size() + refolding.lacking.size());
  for (const std::string& tag : refolding.disagreeing) {
    lines.push_back(complaint_of_options(tag));
  }
  for (const std::string& tag : refolding.lacking) {
    lines.push_back("the tag " + quote(tag) +
                    " got values for points whose other values are gone from the disk, so those "
                    "points stay as they are");
  }
  return lines;
}

FinishReport finish_job(FileSystem& files, const Path& run, const FinishOptions& options) {
  FinishReport report;
  const auto has_ended = [&](JobLogs& logs) {
    logs.look();
    report.workers = logs.team().size();
    report.alive = count_alive(logs);
    report.passed_by = logs.passed_by();
    return !options.only_when_all_ended || (report.alive == 0 && report.workers != 0);
  };
  // A worker that ends while this has the run leaves its values to this.
  for (std::optional<Bookmark> done;;) {
    if (!files.info(run) || files.is_locked(run)) {
      report.taken = !done;
      return report;
    }
    JobLogs logs(files, run, {options.joining});
    if (!has_ended(logs)) {
      return report;
    }
    const auto same_files = [&](const auto& worker) {
      const auto& all = worker.second.log.files();
      return all.empty() || done->cursor_of(worker.first).file == all.back().name;
    };
    if (done && (!options.only_when_all_ended || std::ranges::all_of(logs.workers(), same_files))) {
      return report;
    }
    const Alive writing = logs.own().log.writing();
    const bool free = options.only_when_all_ended ? writing == Alive::no : writing != Alive::yes;
    // The first tells a writer that opens meanwhile to wait.
    const auto notice = free ? files.try_lock_file(run / finishing_lock) : nullptr;
    const auto lock = notice ? files.try_lock(run) : nullptr;
    report.taken = !lock && !done;
    if (!lock) {
      return report;
    }
    if (!has_ended(logs)) {
      continue;  // That worker may end before this lets go.
    }
    report.events += finish_curves(logs, "", options);
    done = bookmark_at(logs);
    report.events += finish_parts(logs, options);
  }
}

Path job_of(FileSystem& files, Path directory) {
  for (auto place = latest_place_in(files, directory);
       place && (place->role == Place::Role::rank || place->role == Place::Role::child) &&
       directory.has_relative_path();
       place = latest_place_in(files, directory)) {
    directory = directory.parent_path();
  }
  return directory;
}

std::optional<std::int64_t> highest_step_before(FileSystem& files, const Path& run,
                                                const Place& writer, bool has_resumed,
                                                const std::vector<std::string>& tags) {
  JobLogs logs(files, run, {});
  logs.look();
  const auto own = logs.sessions().find(writer.session());
  double life = own != logs.sessions().end() ? own->second.author.life : writer.opened;
  life = has_resumed ? never : life;
  if (std::ranges::none_of(logs.sessions(), [life](const auto& one) {
        return one.second.counts && one.second.author.life < life;
      })) {
    return std::nullopt;
  }
  DiskShelf shelf(usual_shelf_bytes);
  std::optional<std::int64_t> highest;
  for (const Refolded& curve : refold(logs, {.until = life}, shelf).curves) {
    if (std::ranges::find(tags, curve.standing.series.tag) != tags.end()) {
      highest = std::max({highest, curve.floor, curve.members.last()});
    }
  }
  return highest;
}

}  // namespace ringscribe::detail
