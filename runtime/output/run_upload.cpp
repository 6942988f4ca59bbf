#include "output/run_upload.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "os/errors.hpp"
#include "os/private_directory.hpp"
#include "os/waiting.hpp"
#include "upload/finish.hpp"
#include "upload/ownership.hpp"

namespace ringscribe::detail {
namespace {

// All of these are seconds.
/// How long after the writer opens an artifact may wait to learn which versions the store has.
constexpr double longest_survey = 5;
/// How often a round that takes long is told of newer events, and checked for a stall.
constexpr double look_at_round = 0.25;
/// A barrier gives up this long before its caller would, so that the caller hears the cause.
constexpr double time_to_answer = 0.02;
/// What a wait gets when the one before has spent the patience.
constexpr double brief_patience = 0.02;
/// A store may retry for minutes by itself, so its silence is reported too, but not before this.
constexpr double shortest_stall = 10;
/// How long a flush waits for a store that says nothing, and how often it asks during a long put.
constexpr double longest_silence = 4;
constexpr double probe_pace = 1;
/// A failing store is worth a flush's wait only if it fails this fast, as it may have come back.
constexpr double prompt_failure = 0.25;
/// How much longer a dying process waits for the store than for other work on its files.
constexpr double more_before_death = 2;

}  // namespace

/// What the rounds on one directory share. It may outlive the writer.
struct RunUpload::Work {
  Work(const std::shared_ptr<FileSystem>& disk, UploadOptions given,
       const std::filesystem::path& directory, std::string first_own, bool is_rank)
      : files(disk),
        options(std::move(given)),
        uploader(*files, options.store, options.root, directory, progress, std::move(first_own),
                 is_rank) {}

  std::int64_t next_version(const std::string& artifact) {
    tried.wait_for(survey_deadline - steady_seconds(), [this] { return has_tried.load(); });
    return uploader.side_files().next_version(artifact);
  }

  std::shared_ptr<FileSystem> files;
  UploadOptions options;
  UploadProgress progress;
  Uploader uploader;
  double survey_deadline = steady_seconds() + longest_survey;
  std::atomic<bool> has_tried{false};
  Notifier tried;
};

struct RunUpload::Round {
  void run(Work& work, UploadThreads& threads) {
    started.store(steady_seconds(), std::memory_order_relaxed);
    try {
      const Overtaking overtaking{
          [this] {
            const std::scoped_lock lock(mutex);
            return std::exchange(newer, {});
          },
          [&threads](std::function<void()> task) { threads.start_aside(std::move(task)); }};
      work.uploader.send(request, &overtaking);
      for (; !left_behind.empty(); left_behind.pop_back()) {
        std::ranges::move(finish_spool(*work.files, work.options.store, work.options.root,
                                       left_behind.back(), work.progress),
                          std::back_inserter(warnings));
      }
    } catch (const std::exception& error) {
      failure = {code_of(error), printable(error.what())};
      busy = dynamic_cast<const SpoolBusy*>(&error) != nullptr;
    }
    work.has_tried = true;
    work.tried.notify_all();
    done.store(true, std::memory_order_release);
    on_done();
  }

  UploadRequest request;
  std::function<void()> on_done;
  std::mutex mutex;
  /// The events that have become due meanwhile. The mutex guards it.
  std::optional<UploadRequest> newer;
  std::vector<IdleSpool> left_behind;
  std::vector<std::string> warnings;
  Status failure;
  bool busy = false;
  /// Only for its writer's strand.
  bool reported_stall = false;
  /// In steady seconds.
  std::atomic<double> started{never};
  /// The release in `run` pairs with the acquire in `advance`.
  std::atomic<bool> done{false};
};

RunUpload::RunUpload(WriterState& writer, RunDirectory& directory, Reporter& reporter,
                     Services& services)
    : writer_(writer),
      options_(writer.options.upload),
      directory_(directory),
      reporter_(reporter),
      threads_(services.executor.uploaders),
      owing_(services.owing),
      timer_(services.strand, [this] { advance(); }),
      schedule_(options_.interval.count(),
                static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(writer.life->opened))),
      flushes_(services) {
  begin();
  private_folders_ = private_folders_around(directory.path());
  directory.artifact_versions().first_free = [work = work_](const std::string& artifact) {
    return work->next_version(artifact);
  };
  directory.check_room = [&directory, limit = side_limit_, files = threads_->files] {
    limit->check(*files, directory.path());
  };
}

RunUpload::~RunUpload() {
  if (flushed_round_ != 0) {  // Otherwise this may be the thread that failed to open the writer.
    owing_.erase(this);
  }
}

void RunUpload::start(SegmentWriter& segments) {
  segments_ = &segments;
  advance();
}

void RunUpload::begin() {
  FileSystem& files = *threads_->files;
  const std::filesystem::path& path = directory_.path();
  const SpoolContents earlier = list_spool(files, path);
  sealed_before_ = earlier.events.empty() ? "" : earlier.events.rbegin()->first + '\0';
  // If the directory was only made again, what is known of the store still holds.
  if (!work_ || work_->uploader.directory() != path) {
    work_ = std::make_shared<Work>(
        threads_->files, options_, path, sealed_before_,
        !writer_.run.empty() && path.filename().native().starts_with("rank-"));
    if (std::exchange(round_, nullptr)) {
      wake();
    }
    if (flushed_round_ > sent_round_) {
      owe_next_round();
    }
  }
  if (!is_spool(files, path)) {
    std::ranges::for_each(private_folders_, make_private);
  }
  own_spool(files, path, work_->uploader.destination());
  find_left_behind(-never);
}

void RunUpload::find_left_behind(double since) {
  left_behind_ = find_spools(*threads_->files, directory_.path(), false).idle;
  std::erase_if(left_behind_, [&](const IdleSpool& spool) {
    const auto claim =
        other_claim(*threads_->files, spool.directory,
                    {options_.store, options_.root, spool.directory, work_->progress});
    if (claim && !claim->empty() && !closed_) {
      other_claims_.insert(*claim);
    }
    return claim || spool.quiet_since > since;
  });
}

void RunUpload::warn_of_unused_options() {
  const WriterOptions& options = writer_.options;
  const Place& place = writer_.place;
  const bool is_rank = place.role == Place::Role::rank;
  if (!options.keep_file_open || (is_rank ? place.rank != 0 : place.role != Place::Role::own)) {
    return;  // Once is enough for a run with all its sub-runs.
  }
  const std::string location = work_->uploader.destination().location();
  const std::string run = quote_path(is_rank ? location.substr(0, location.rfind('/')) : location);
  if (options.compression != Compression::none || options.disk_budget != 0) {
    reporter_.warn(run +
                   " gets every point in plain event files. Compression and a disk budget have no "
                   "effect there, because they would replace files that a viewer may be reading");
  }
}

void RunUpload::add_sealed(const std::filesystem::path& segment) {
  sealed_before_ = segment.filename().native() + '\0';
  std::error_code gone;
  const std::uint64_t size = file_size(segment, gone);
  event_limit_.add(gone ? 0 : size);
  schedule_.note_backlog();
  wake();
}

void RunUpload::add_files(std::span<const std::filesystem::path> paths) {
  for (const std::filesystem::path& path : paths) {
    std::error_code no_file;
    if (const std::uint64_t size = file_size(path, no_file); !no_file) {
      side_limit_->add(size);
      new_side_bytes_ += size;
    }
  }
  if (new_side_bytes_ >= options_.spool_bytes / 16) {
    schedule_.note_backlog();
    wake();
  }
}

void RunUpload::note_flush() {
  flushed_at_ = steady_seconds();
  owe_next_round();
}

void RunUpload::owe_next_round() {
  if (!finished_ && std::exchange(flushed_round_, rounds_ + 1) <= rounds_) {
    owing_.insert(this);
    schedule_.note_flush();
    wake();
  }
}

std::uint64_t RunUpload::hurry(std::function<void()> on_round) {
  on_round_ = std::move(on_round);
  if (!round_) {
    owe_next_round();  // The one that was to send it may have failed.
  }
  if (flushed_round_ > rounds_) {
    schedule_.note_urgency();
    wake();
  }
  return flushed_round_;
}

bool RunUpload::expects_to_send(std::uint64_t round, double now) {
  if (failed_round_ >= round || fails_slowly_ || abandoned_) {
    return false;
  }
  if (now <= answers_until(now)) {
    return true;
  }
  report_silence();
  return false;
}

double RunUpload::answers_until(double now) {
  const double silence = std::min(options_.patience.count(), longest_silence);
  if (!round_) {
    return was_busy_ ? trying_since_ + silence : never;
  }
  const double started = round_->started.load(std::memory_order_relaxed);
  if (started == never) {
    return std::max(trying_since_, threads_->last_answer()) + silence;
  }
  const UploadProgress& progress = work_->progress;
  const double heard = std::max(was_busy_ ? trying_since_ : started,
                                progress.last_answer.load(std::memory_order_relaxed));
  const double expected_by = progress.expected_by.load(std::memory_order_relaxed);
  if (expected_by <= std::max(heard + silence, now)) {
    return heard + silence;
  }
  // A long put says nothing until it ends, so it is waited for while the store answers a probe.
  const double pace = std::min(probe_pace, silence / 4);
  if (probed_at_ > std::max(heard, progress.last_probe.load(std::memory_order_relaxed))) {
    return probed_at_ + silence - pace;
  }
  if (now >= std::max(heard, probed_at_) + pace) {
    probe(now);
  }
  return never;
}

void RunUpload::probe(double now) {
  probed_at_ = now;
  try {
    threads_->start_aside([work = work_] {
      try {
        work->uploader.destination().probe();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it counts as silence
      }
    });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): so does this
  }
}

void RunUpload::check_room() {
  if (!closed_) {
    event_limit_.check(*threads_->files, directory_.path());
  }
}

std::optional<double> RunUpload::stored_since() const noexcept {
  return work_->uploader.stored_since();
}

void RunUpload::advance() {
  if (released_) {
    return;
  }
  const double now = steady_seconds();
  if (round_ && round_->done.load(std::memory_order_acquire)) {
    take_outcome(now);
    on_round_();
  } else if (round_) {
    report_if_stalled(now);
    renew_request(now);
  }
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    now < gives_up_at(waiter) ? waiters_.push_back(std::move(waiter)) : give_up(waiter, now);
  }
  if (finished_) {
    return;
  }
  double due =
      schedule_.due(waiters_.empty() ? never : std::min(options_.patience.count() / 8, 2.0));
  if (!round_ && now >= due) {
    start_round(now);
  }
  due = round_ ? now + std::min(look_at_round, options_.interval.count()) : due;
  for (const Waiter& waiter : waiters_) {
    due = std::min(due, gives_up_at(waiter));
  }
  timer_.by(due);
}

void RunUpload::start_round(double now) {
  SegmentWriter& segments = *segments_;
  if (rounds_++ == 0) {
    warn_of_unused_options();
  }
  for (const std::string& claim : std::exchange(other_claims_, {})) {
    reporter_.warn(claim);
  }
  if (work_->uploader.wants_sealed(segments.live_path().filename())) {
    segments.rotate();
  }
  const bool awaited = !waiters_.empty() || closed_;
  // A large file that grows is not sent for each flush of a loop, but once the loop has paused.
  const bool everything =
      awaited || schedule_.is_urgent() ||
      (flushed_round_ > sent_round_ && now >= flushed_at_ + UploadSchedule::flush_pace);
  const bool with_tail = schedule_.start(now, awaited);
  trying_since_ = was_busy_ ? trying_since_ : now;
  const auto round = std::make_shared<Round>();
  round->on_done = timer_.trigger();
  round->request = events_now(with_tail);
  round->request.everything = everything;
  round->request.last = closed_;
  requested_at_ = now;
  round->left_behind = std::exchange(left_behind_, {});
  round_ = round;
  new_side_bytes_ = 0;
  try {
    threads_->submit([round, work = work_, &threads = *threads_] { round->run(*work, threads); },
                     work_->progress);
  } catch (const std::system_error& error) {
    round->failure = {error.code(), std::string("cannot start a thread: ") + error.what()};
    round->done.store(true, std::memory_order_relaxed);
    wake();
  }
}

UploadRequest RunUpload::events_now(bool with_tail) const {
  segments_->settle();
  const std::filesystem::path live = segments_->live_path();
  if (live.empty()) {
    return {.sealed_before = sealed_before_};
  }
  // Nothing is being written to it, so the size is that of whole records.
  std::error_code gone;
  const std::uint64_t size = with_tail ? file_size(live, gone) : 0;
  return {.sealed_before = live.filename(), .tail_size = gone ? 0 : size};
}

void RunUpload::renew_request(double now) {
  const bool wanted = flushed_at_ > requested_at_ || !waiters_.empty();
  const double pause =
      std::min(options_.interval.count(), wanted ? UploadSchedule::flush_pace : never);
  if (now >= requested_at_ + pause) {
    requested_at_ = steady_seconds();
    UploadRequest request = events_now(true);
    const std::scoped_lock lock(round_->mutex);
    round_->newer = std::move(request);
  }
}

void RunUpload::report_if_stalled(double now) {
  const double limit = std::max(options_.patience.count(), shortest_stall);
  const double until = std::max(round_->started.load(std::memory_order_relaxed) + limit,
                                work_->progress.advancing_until(limit));
  if (now > until) {
    report_silence();
  }
}

void RunUpload::report_silence() {
  if (round_ && !abandoned_ && !std::exchange(round_->reported_stall, true)) {
    reporter_.tell({std::make_error_code(std::errc::timed_out),
                    "cannot upload to " + quote_path(work_->uploader.destination().location()) +
                        ", and will go on trying: it has not answered"});
  }
}

void RunUpload::take_outcome(double now) {
  const std::shared_ptr<Round> round = std::move(round_);
  std::ranges::move(work_->uploader.side_files().take_warnings(),
                    std::back_inserter(round->warnings));
  for (const std::string& warning : round->warnings) {
    reporter_.warn(warning);
  }
  cause_ = round->failure;
  was_busy_ = round->busy;
  const bool store_failed = !cause_.ok() && !round->busy;
  failed_round_ = store_failed ? rounds_ : failed_round_;
  fails_slowly_ =
      store_failed && now > round->started.load(std::memory_order_relaxed) + prompt_failure;
  if (!cause_.ok()) {
    std::ranges::move(round->left_behind, std::back_inserter(left_behind_));
    schedule_.fail(now);
    if (store_failed && !abandoned_ && cause_.code() != std::errc::operation_canceled) {
      reporter_.tell({cause_.code(), "cannot upload to " +
                                         quote_path(work_->uploader.destination().location()) +
                                         ", and will try again: " + cause_.message()});
    }
    return;
  }
  schedule_.succeed();
  finished_ = round->request.last;
  if (flushed_round_ > std::exchange(sent_round_, rounds_) &&
      work_->uploader.side_files().has_put_off()) {
    owe_next_round();
  }
  if (finished_ || flushed_round_ <= rounds_) {
    owing_.erase(this);
  }
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    waiter.round <= rounds_ || finished_ ? waiter.then() : waiters_.push_back(std::move(waiter));
  }
}

void RunUpload::close() {
  const bool again = std::exchange(closed_, true);
  segments_->finish();
  if (again) {
    return;
  }
  try {
    find_left_behind(opened_);  // Such as the workers of a pool that was terminated.
  } catch (const std::system_error& error) {
    reporter_.error(error, 0);
  }
  schedule_.note_backlog();
  wake();
}

void RunUpload::await(const Barrier& barrier, std::function<void()> then) {
  if (barrier.goal == Goal::release) {
    released_ = true;
    // These are waits that their callers have broken off.
    for (const Waiter& waiter : std::exchange(waiters_, {})) {
      waiter.then();
    }
    flushes_.release();
    owing_.erase(this);
  }
  if (finished_ || abandoned_ || barrier.goal == Goal::release) {
    if (!finished_ && barrier.failure) {
      *barrier.failure = failure();
    }
    then();
    return;
  }
  const double now = steady_seconds();
  const bool spent =
      threads_->has_just_given_up(options_.store->location(), directory_.path(), now);
  waiters_.push_back({std::move(then), rounds_ + 1, barrier,
                      now + (spent ? brief_patience : options_.patience.count())});
  wake();
}

void RunUpload::await_flush(const Barrier& barrier, std::function<void()> then) {
  if (finished_ || abandoned_ || !writer_.place.part.empty()) {
    then();
    return;
  }
  note_flush();
  if (!barrier.after_handlers) {
    // A signal's handler is no loop, and the process may end when it returns.
    await({.goal = Goal::sync, .deadline = steady_seconds() + longest_silence}, std::move(then));
    return;
  }
  flushes_.add(barrier.deadline, std::move(then));
}

double RunUpload::gives_up_at(const Waiter& waiter) const {
  if (cause_.code() == std::errc::operation_canceled) {
    return -never;
  }
  if (waiter.barrier.goal == Goal::die) {
    return writer_.storage_deadline.load(std::memory_order_relaxed) + more_before_death;
  }
  if (waiter.barrier.deadline != never) {
    return waiter.barrier.deadline - time_to_answer;
  }
  const double patience = options_.patience.count();
  const bool queued = round_ && round_->started.load(std::memory_order_relaxed) == never;
  return std::max(waiter.patient_until, queued ? threads_->advancing_until(patience)
                                               : work_->progress.advancing_until(patience));
}

void RunUpload::give_up(const Waiter& waiter, double now) {
  const Barrier& barrier = waiter.barrier;
  Status status = failure();
  if (barrier.deadline != never) {
    status = {std::make_error_code(std::errc::timed_out), status.message()};
  } else {
    threads_->give_up(options_.store->location(), directory_.path(), now);
  }
  abandoned_ = abandoned_ || barrier.goal == Goal::finish;
  if (barrier.goal != Goal::sync) {
    reporter_.tell(status, true);  // At exit, nobody looks at the outcome.
  }
  if (barrier.failure) {
    *barrier.failure = std::move(status);
  }
  waiter.then();
}

Status RunUpload::failure() const {
  const std::string spool = quote_path(directory_.path().native());
  const std::string store = quote_path(work_->uploader.destination().location());
  const Status cause =
      cause_.ok() ? Status(std::make_error_code(std::errc::timed_out), "it has not answered")
                  : cause_;
  const bool ends = writer_.closed.load(std::memory_order_relaxed);
  return {cause.code(),
          "cannot upload to " + store + ": " + cause.message() + ". The rest waits in the spool" +
              (ends ? ". To send it, run: ringscribe upload " + spool + ' ' + store : ' ' + spool)};
}

}  // namespace ringscribe::detail
