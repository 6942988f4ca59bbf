#include "route/curve_keeper.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "job/finish.hpp"
#include "os/fatal_signals.hpp"

namespace ringscribe::detail {
namespace {

// All of these are seconds.
constexpr double between_shows = 0.1;
constexpr double between_looks = 0.25;
constexpr double between_looks_alone = 1;
constexpr double while_waiting = 0.02;
constexpr double first_repair_pause = 0.25;
constexpr double after_failure = 5;
constexpr double longest_flush = 1;
/// What a live child has recorded before the close takes this long to reach its file.
constexpr double way_to_file = 0.06;
/// A close stops reading workers that write faster than they can be read.
constexpr double longest_chase = 2;
constexpr double between_bookmarks = 10;

}  // namespace

struct CurveKeeper::Reading {
  Reading(FileSystem& files, const std::filesystem::path& run, JobLogs::Options options)
      : logs(files, run, std::move(options)) {}

  JobLogs logs;
  Follower follower{logs};
};

struct CurveKeeper::Repaired {
  Refolding refolding = {};
  Followed writers = {};
  Bookmark mark = {};
  std::optional<Author> author = {};
  bool has_workers = false;
  bool undecided = false;
};

CurveKeeper::CurveKeeper(WriterState& writer, RunFiles& files, Reporter& reporter,
                         const Services& services, Feeder* feeder)
    : writer_(writer),
      files_(files),
      reporter_(reporter),
      disk_(services.files),
      feeder_(feeder),
      team_(feeder != nullptr ? writer.team : std::make_shared<Team>()),
      shelf_(writer.options.merge_bytes,
             disk_.is_local(files.directory().path()) ? files.directory().path() : ""),
      context_{shelf_, writer.options.exact_scalars, writer.options.merge_wait.count()},
      author_(author_of(writer.place)),
      jobs_(services.disk),
      timer_(services.strand, [this] { on_time(); }),
      recovered_(!files.segments().continues_run()),
      // An earlier rank may be of this launch, and a writer that died has left values unshown.
      upset_(!recovered_ &&
             (feeder == nullptr || writer.place.has_rank() || files.directory().found_unclosed())) {
  const bool is_part = !writer.place.part.empty();
  context_.in_company =
      feeder == nullptr ||
      (is_part ? !writer.team->workers().empty()
               : writer.place.joining == Place::Joining::named && !writer.place.is_worker());
  must_look_ = context_.in_company;
  look_due_ = next_beat(steady_seconds(), between_looks_alone);
}

CurveKeeper::~CurveKeeper() = default;

bool CurveKeeper::allows_plain() {
  // The ranks open together, and the next look would come after their first points.
  const Place& place = writer_.place;
  if (const double now = steady_seconds();
      place.has_rank() && !has_workers_ && !context_.in_company && now > ranks_checked_ + 0.005 &&
      place.joining != Place::Joining::none && !place.is_worker() && files_.upload() == nullptr) {
    ranks_checked_ = now;
    try {
      timer_.by(now + between_shows);
      context_.in_company = must_look_ =
          place.part.empty() ? std::ranges::any_of(disk_.list(files_.directory().path()),
                                                   [](const std::string& name) {
                                                     return name.starts_with("rank-");
                                                   })
                             : !writer_.team->workers().empty();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next write tells
    }
  }
  return !context_.in_company && !upset_ && !repairing_all_;
}

std::optional<Members::Change> CurveKeeper::add(CurveSet::Entry& entry, const Declaration& series,
                                                Batch& batch) {
  if (!std::exchange(has_log_, true)) {
    writer_.has_log.store(true, std::memory_order_relaxed);
  }
  if (!recovered_ && !repairing_all_ && !failed_) {
    upset_ = true;
  }
  const double now = steady_seconds();
  timer_.by(now + between_shows);
  return curves_.add(entry, series, author_, batch, now);
}

void CurveKeeper::end_pass(double now) {
  if (has_log_ && !closed_) {
    timer_.by(next_beat(now, between_shows));  // Plain events make a bookmark due too.
  }
  // What is shown meanwhile might lack what the logs have.
  if (upset_ && !failed_) {
    advance(now);
  } else {
    curves_.show_fresh(files_, now);
  }
}

void CurveKeeper::on_time() {
  const double now = steady_seconds();
  advance(now);
  if (!closed_ && now >= show_due_ && !upset_) {
    show_due_ = next_beat(now, between_shows);
    curves_.show_fresh(files_, now);
    curves_.show_waiting(files_, Urge::due, now);
    set_timer(now);
  }
  bookmark_if_due(now);
}

bool CurveKeeper::has_changed() {
  if (writer_.place.joining == Place::Joining::none || files_.upload() != nullptr) {
    return false;  // The files of a spool's workers leave it, and may be on other machines.
  }
  if (has_workers_ || !writer_.place.part.empty()) {
    return has_workers_ || !writer_.team->workers().empty();
  }
  try {
    const auto info = disk_.info(files_.directory().path());
    // Each rotation changes it too, and a listing takes longer with each.
    if (reading_ && !context_.in_company && info && info->links == 2 &&
        disk_.is_local(files_.directory().path())) {
      return false;
    }
    const bool changed = info != looked_at_;
    // It could change again within one tick of the file system's clock.
    looked_at_ = info && unix_seconds() - info->modified > 0.05 ? info : std::nullopt;
    return changed;
  } catch (const std::system_error&) {
    return false;
  }
}

void CurveKeeper::advance(double now) {
  const bool may_start = !running_ && !closed_;
  if (may_start) {
    start_reading(now);
  }
  release_waiters(now, may_start && !running_);
  set_timer(now);
}

void CurveKeeper::set_timer(double now) {
  if (!closed_) {
    const bool is_busy =
        curves_.is_stirring() || curves_.damaged() || upset_ || behind_ || must_look_ || running_;
    // The end of a piece of reading comes here by itself.
    const double showing = has_log_ && is_busy ? next_beat(now, between_shows) : never;
    timer_.by(std::min(
        {running_ ? never : look_due_, showing, waiters_.empty() ? never : now + while_waiting}));
  }
}

void CurveKeeper::start_reading(double now) {
  if (now >= look_due_) {
    look_due_ = next_beat(now, between_looks_alone);
    must_look_ = must_look_ || has_changed();
  }
  const bool may_repair =
      (closing_ ? !failed_ : now >= repair_due_) && !files_.segments().awaits_retry();
  const bool chasing = !closing_ || live_.empty() || now < close_began_ + longest_chase;
  if (upset_ && (may_repair || !failed_) && !files_.segments().awaits_retry()) {
    start_repair(true);
  } else if (!upset_ &&
             (must_look_ || (behind_ && chasing && !(curves_.damaged() && may_repair)))) {
    start_look();
  } else if (!upset_ && curves_.damaged() && may_repair) {
    start_repair(false);
  }
}

void CurveKeeper::prepare_reading() {
  if (const auto* const claim = &files_.directory().claim();
      std::exchange(claim_, claim) != claim) {
    reading_ = std::make_unique<Reading>(
        disk_, claim->path,
        JobLogs::Options{
            .part = writer_.place.part, .team = team_, .alone = files_.upload() != nullptr});
    mark_ = {};
  }
}

void CurveKeeper::start_look() {
  prepare_reading();
  must_look_ = false;
  running_ = true;
  const auto result = std::make_shared<Repaired>();
  jobs_.submit(
      [&reading = *reading_, result, follows = recovered_, known = has_workers_,
       id = author_.session] {
        result->has_workers = known || reading.logs.has_sub_runs();
        result->undecided = reading.logs.is_undecided();
        if (result->has_workers && follows) {
          result->writers = reading.follower.read_on();
          result->mark = bookmark_at(reading.logs);
          result->author = reading.logs.author_of(id);
        }
      },
      [this, result, follows = recovered_, began = steady_seconds()](const std::exception* error) {
        const double now = steady_seconds();
        running_ = false;
        if (closed_) {
          return;
        }
        look_seconds_ += now - began;
        has_workers_ = result->has_workers;
        if (error != nullptr) {
          take_failure(*error, now);
          upset_ = has_workers_;
        } else if (!has_workers_) {
          context_.in_company = context_.in_company && now < marked_ + context_.merge_wait;
          if (result->undecided) {
            looked_at_.reset();  // What is written inside a folder does not change the run's own.
          }
        } else {
          upset_ = upset_ || !follows || result->writers.upset ||
                   (feeder_ != nullptr && result->author && result->author->life != author_.life);
          mark_ = follows ? std::move(result->mark) : mark_;
          take_look(result->writers, now);
        }
        advance(now);
      });
}

void CurveKeeper::take_writers(const Followed& news) {
  live_ = {news.live.begin(), news.live.end()};
  context_.in_company = !live_.empty() || feeder_ == nullptr;
  if (has_workers_ && feeder_ != nullptr) {
    feeder_->catch_up();
  }
}

void CurveKeeper::take_look(Followed& news, double now) {
  const double seconds = news.more ? 0 : std::exchange(look_seconds_, 0);
  // Looks take no more than an eighth of the time, unless that would leave the curves far behind.
  look_due_ = now + std::max(news.live.empty() ? between_looks_alone : between_looks,
                             std::min(7 * seconds, 2.0));
  behind_ = news.more;
  if (upset_) {
    return;
  }
  take_writers(news);
  if (!news.items.empty()) {
    has_log_ = true;
    if (feeder_ != nullptr) {
      feeder_->catch_up();
    }
  }
  followed_bytes_ += news.bytes;
  for (Followed::Item& item : news.items) {
    const std::string& tag = item.series->tag;
    if (const auto change =
            curves_.add(curves_.entry_of(tag), *item.series, item.author, item.batch, now)) {
      writer_.counters.late.add(change->late);
    } else {
      warn_once(complaint_of_options(tag));
    }
  }
  for (const std::uint64_t session : news.ended) {
    curves_.end(session);
  }
  curves_.show_fresh(files_, now);
  files_.segments().flush();
}

void CurveKeeper::start_repair(bool all) {
  prepare_reading();
  repairing_all_ = all;
  if (feeder_ != nullptr) {
    feeder_->catch_up();
  }
  upset_ = false;
  running_ = has_log_ = true;
  files_.segments().flush();
  RefoldRequest request{.own_end = true, .in_spool = true};
  for (const CurveSet::Entry* const entry : curves_.freeze(all)) {
    if (!all) {
      request.only.emplace(entry->curve.series().tag, entry->curve.standing().open);
    }
  }
  // A mount may not give back what was written to a file until that is closed.
  const bool is_local = disk_.is_local(files_.directory().path());
  if (!is_local) {
    files_.segments().rotate();
  }
  auto [file, size] = files_.segments().end();
  size = is_local || files_.segments().live_path().empty() ? size : 0;
  const auto result = std::make_shared<Repaired>();
  jobs_.submit(
      [&reading = *reading_, &shelf = shelf_, result, request = std::move(request), all,
       end = Cursor{file, size}, id = author_.session] {
        JobLogs& logs = reading.logs;
        all ? void(logs.look()) : logs.look_at_run();
        reading.follower.note_writers();
        logs.own().cursor = end;
        result->refolding = refold(logs, request, shelf);
        if (all) {
          reading.follower.tell_of_writers(result->writers);
        }
        result->mark = bookmark_at(logs);
        result->author = logs.author_of(id);
        result->has_workers = !logs.workers().empty();
      },
      [this, result, all, began = steady_seconds()](const std::exception* error) {
        end_repair(*result, all, began, error);
      });
}

void CurveKeeper::end_repair(Repaired& result, bool all, double began,
                             const std::exception* error) {
  const double now = steady_seconds();
  running_ = repairing_all_ = false;
  if (closed_) {
    result.refolding.curves.clear();
    return;
  }
  if (error != nullptr) {
    upset_ = upset_ || all;
    take_failure(*error, now);
  } else {
    // Repairs that follow each other wait twice as long each time, which keeps the samples of
    // TensorBoard even.
    const bool soon = began < repair_due_ + (2 * repair_pause_);
    repair_pause_ =
        all ? repair_pause_ : std::max(soon ? 2 * repair_pause_ : 0, first_repair_pause);
    repair_due_ = all ? repair_due_ : now + std::max(repair_pause_, 10 * (now - began));
    take_repair(result, all, now);
  }
  curves_.thaw(author_, error == nullptr, now);
  result.refolding.curves.clear();
  end_pass(now);
  if (all && !upset_ && !running_) {
    // A resume does not wait for the looks that follow, which busy workers never let end.
    for (Waiter& waiter : waiters_) {
      waiter.until = waiter.urge == Urge::due ? now : waiter.until;
    }
  }
  advance(now);
}

void CurveKeeper::take_repair(Repaired& repaired, bool all, double now) {
  failed_ = failed_once_ = false;
  mark_wanted_ = true;
  if (all) {
    recovered_ = true;
    has_workers_ = repaired.has_workers;
    author_ = repaired.author.value_or(author_);
    mark_ = std::move(repaired.mark);
    behind_ = false;
    look_due_ = now + between_looks;
    take_writers(repaired.writers);
    copy_restarts(repaired.refolding.restarts);
  }
  for (Refolded& curve : repaired.refolding.curves) {
    for (auto& [key, member] : curve.members) {
      const bool is_own = feeder_ != nullptr && key.first == author_.session;
      member.ended = member.ended || (!is_own && !live_.contains(key.first));
    }
    curves_.replace(std::move(curve), now);
  }
  std::ranges::for_each(complaints_of(repaired.refolding),
                        [this](const std::string& line) { warn_once(line); });
  for (const std::string& tag : repaired.refolding.started_over) {
    if (feeder_ != nullptr) {
      feeder_->on_started_over(tag);
    }
  }
}

void CurveKeeper::copy_restarts(const std::vector<Restart>& restarts) {
  for (const Restart& restart : restarts) {
    const Author& by = restart.session->author;
    if (writer_.place.part.empty()) {
      writer_.team->set_moment(restart.step, restart.verdict->moment);
    }
    // The Python loader knows only the restarts of the run's own files.
    if (feeder_ == nullptr && by.life == author_.life && restart.time > opened_ &&
        copied_restarts_.emplace(by.life, restart.step, restart.ordinal).second) {
      write_restart(files_, restart, true);
    }
  }
}

void CurveKeeper::take_failure(const std::exception& error, double now) {
  behind_ = false;
  // Compression may have changed a file under the reading, so the next try comes at once.
  failed_ = std::exchange(failed_once_, true);
  if (!failed_) {
    return;
  }
  repair_due_ = look_due_ = now + after_failure;
  if (files_.directory().exists()) {
    const std::string run = quote_path(files_.directory().path().native());
    warn_once(
        "cannot read the logs of " + run +
        " back, so TensorBoard may show some points without "
        "their latest values. ringscribe's readers have them all, and `ringscribe combine` mends "
        "the run when it has no writer. The cause: " +
        error.what());
  }
}

void CurveKeeper::warn_once(const std::string& message) {
  if (constexpr std::size_t most = 20; warned_.size() < most && warned_.insert(message).second) {
    reporter_.warn(message);
  }
}

void CurveKeeper::flush(bool may_wait, std::function<void()> then) {
  const double now = steady_seconds();
  if (!closing_) {
    must_look_ = must_look_ || (may_wait && has_changed());
    waiters_.push_back({Urge::flush, may_wait ? now + longest_flush : now, std::move(then)});
    may_wait ? advance(now) : release_waiters(now, false);
  } else {
    then();
  }
}

void CurveKeeper::resume(std::function<void()> then) {
  upset_ = !closing_ || upset_;
  failed_ = false;
  waiters_.push_back({Urge::due, never, std::move(then)});
  advance(steady_seconds());
}

void CurveKeeper::close(std::function<void()> then) {
  const double now = steady_seconds();
  if (!std::exchange(closing_, true)) {
    close_began_ = now;
    failed_ = false;
    looked_at_.reset();
    must_look_ = must_look_ || has_changed();
  }
  waiters_.push_back({Urge::all, never, std::move(then)});
  advance(now);
}

void CurveKeeper::abandon(std::function<void()> then) {
  closing_ = closed_ = true;
  release_waiters(steady_seconds(), true);
  jobs_.after_all(std::move(then));
}

void CurveKeeper::release_waiters(double now, bool done) {
  if (waiters_.empty()) {
    return;
  }
  if (closing_ && !closed_) {
    const bool overdue = now >= writer_.storage_deadline.load(std::memory_order_relaxed) - 0.5;
    if (done && !overdue && !live_.empty() && !writer_.place.has_rank() && !took_last_look_) {
      if (now >= close_began_ + way_to_file) {
        took_last_look_ = true;
        start_look();
      }
      done = false;
    }
    if (done || (overdue && now > close_began_ + while_waiting)) {
      end(now);
    }
  }
  std::vector<Waiter> ready;
  std::erase_if(waiters_, [&](Waiter& waiter) {
    const bool goes = closed_ || (waiter.urge != Urge::all && (done || now >= waiter.until));
    return goes && (ready.push_back(std::move(waiter)), true);
  });
  if (!closed_ && !upset_ && std::ranges::count(ready, Urge::flush, &Waiter::urge) != 0) {
    // A flush does not wait for workers that have yet to open.
    const bool expected = std::exchange(context_.in_company, !live_.empty() || feeder_ == nullptr);
    curves_.show_waiting(files_, Urge::flush, now);
    context_.in_company = expected;
  }
  for (const Waiter& waiter : ready) {
    waiter.then();
  }
}

void CurveKeeper::end(double now) {
  closed_ = true;
  curves_.end(author_.session);
  // The rank that goes on shows the rest. A child does that only at its own end.
  const bool others_go_on = !live_.empty() && writer_.place.has_rank() && !process_is_dying();
  curves_.show_waiting(files_, others_go_on ? Urge::due : Urge::all, now);
  if (has_log_ && recovered_ && !upset_ && !running_) {
    write_mark(now);
  }
  files_.segments().flush();
}

void CurveKeeper::bookmark_if_due(double now) {
  if (!has_log_ || !recovered_ || upset_ || running_ || closed_) {
    return;
  }
  // They take an eighth of the run at most, and a file that a disk budget sheds has several.
  const std::uint64_t bytes = files_.segments().bytes_written() - bytes_at_mark_;
  const std::uint64_t rotate = writer_.options.rotate_bytes;
  const std::uint64_t enough =
      std::min(rotate != 0 ? rotate / 4 : ~rotate, std::uint64_t{16} << 20);
  if ((mark_wanted_ && (mark_size_ < 4096 || bytes >= 8 * mark_size_)) ||
      (bytes + (followed_bytes_ / 8) > 8 * mark_size_ &&
       (bytes + followed_bytes_ >= enough || now >= marked_ + between_bookmarks))) {
    write_mark(now);
  }
}

void CurveKeeper::write_mark(double now) {
  if (feeder_ != nullptr) {
    feeder_->catch_up();
  }
  mark_.curves = curves_.standings();
  mark_.partial = files_.upload() != nullptr;
  mark_size_ = write_bookmark(files_, mark_);
  mark_.curves = {};
  marked_ = now;
  mark_wanted_ = false;
  followed_bytes_ = 0;
  bytes_at_mark_ = files_.segments().bytes_written();
}

}  // namespace ringscribe::detail
