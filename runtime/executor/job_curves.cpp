#include "executor/job_curves.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "combine/combiner.hpp"
#include "executor/advice.hpp"

namespace ringscribe::detail {
namespace {

// All of these are seconds.
constexpr double shortest_interval = 0.02;
constexpr double usual_interval = 0.25;
constexpr double interval_after_failure = 5;
constexpr double longest_flush = 1;
/// A close waits this long at most for workers that keep writing, and less for silent ones.
constexpr double longest_close = 30;
constexpr double shortest_silence = 3;
constexpr double longest_silence = 10;

constexpr std::size_t most_job_warnings = 20;

}  // namespace

JobCurves::JobCurves(WriterState& writer, RunFiles& own, Router& router, Reporter& reporter,
                     const Services& services)
    : writer_(writer), own_(own), router_(router), reporter_(reporter), jobs_(services.combiner) {
  const WriterOptions& options = writer.options;
  if (writer.job_directory != own.directory().path()) {
    if (services.files.is_locked(writer.job_directory)) {
      return;
    }
    run_files_ = std::make_unique<RunFiles>(
        writer,
        std::make_shared<RunDirectory>(services.files, RunDirectory::Wish{writer.job_directory},
                                       options.keep_file_open),
        Place{.role = Place::Role::combined, .opened = writer.place.opened}, reporter, services);
  }
  combiner_ = std::make_unique<Combiner>(services.files,
                                         CombineOptions{.run = writer.job_directory,
                                                        .merge_wait = options.merge_wait.count(),
                                                        .merge_bytes = options.merge_bytes,
                                                        .exact_scalars = options.exact_scalars,
                                                        .owner_directory = own.directory().path()});
}

JobCurves::~JobCurves() = default;

double JobCurves::tick(double now) {
  if (!combiner_ && !std::exchange(told_of_rival_, true)) {
    advise_combining("another writer has the run, so this one does not combine its ranks");
  }
  if (!combiner_ || stage_ >= Stage::sealing) {
    return never;
  }
  if (now >= due_) {
    start();
  }
  // A piece of work may end at any time.
  return std::min(running_ || stage_ != Stage::following ? now + shortest_interval : due_,
                  run_files_ ? run_files_->tick(now) : never);
}

void JobCurves::restart(std::int64_t step) {
  if (run_files_ && stage_ < Stage::sealing) {
    run_files_->write_restart(step);
    run_files_->segments().flush();
  }
  own_.segments().flush();
  restarted_ = true;
}

void JobCurves::flush(bool look, std::function<void()> then) {
  if (run_files_ || !combiner_ || stage_ >= Stage::sealing) {
    then();
  } else if (!look || stage_ != Stage::following) {
    end_flushes({std::move(then)});
  } else {
    flushes_.push_back(std::move(then));
    start();
  }
}

void JobCurves::close(std::function<void()> then) {
  if (!combiner_ || stage_ == Stage::closed) {
    then();
    return;
  }
  closes_.push_back(std::move(then));
  if (stage_ == Stage::following) {
    stage_ = Stage::awaiting_workers;
    close_began_ = last_heard_ = steady_seconds();
    due_ = 0;
    start();
  }
}

void JobCurves::compress(std::function<void()> then) {
  run_files_ ? run_files_->finish(std::move(then)) : then();
}

void JobCurves::start() {
  if (running_) {
    return;
  }
  if (served_flushes_.empty()) {
    served_flushes_.swap(flushes_);
    flush_began_ = steady_seconds();
  }
  using Aim = Combiner::Aim;
  Aim aim = served_flushes_.empty() ? Aim::follow : Aim::flush;
  aim = stage_ == Stage::finishing ? Aim::finish : aim;
  const auto piece = std::make_shared<Combined>();
  jobs_.submit(
      [combiner = combiner_.get(), piece, aim, again = std::exchange(restarted_, false)] {
        if (again) {
          combiner->start_again();
        }
        *piece = combiner->work(aim);
      },
      [this, piece, began = steady_seconds()](const std::exception* error) {
        running_ = false;
        if (error != nullptr) {
          warn("", std::string("cannot combine the workers' curves: ") + error->what());
        }
        // What was computed before a restart must not be written after it.
        piece->more = piece->more || restarted_;
        take(*piece);
        go_on(*piece, error != nullptr ? interval_after_failure : steady_seconds() - began);
      });
  running_ = true;
}

void JobCurves::take(const Combined& piece) {
  if (!run_files_) {
    for (const std::string& tag : piece.shared_tags) {
      router_.hide(tag);
    }
    const double wait =
        std::max(piece.wait, writer_.options.merge_wait.count() + writer_.flush_period());
    router_.show_undecided(steady_seconds(), wait + usual_interval);
  }
  if (!restarted_ && !piece.events.events.empty()) {
    for (const std::string& event : piece.events.events) {
      files().write(event);
    }
    files().segments().flush();
  }
  writer_.counters.late.add(piece.late_values);
  for (const std::string& message : piece.warnings) {
    warn(message, message);
  }
  for (const auto& [tag, worker, cause] : piece.late) {
    warn(tag,
         "the tag " + quote(tag) + " got a value from " + worker +
             " after its step had been combined. It stays in that worker's files, and `ringscribe "
             "combine` adds it when the job has ended. " +
             advice_on_closing(cause == ClosedBy::workers ? ClosedBy::wait : cause,
                               writer_.options));
  }
}

void JobCurves::go_on(const Combined& piece, double seconds) {
  const double now = steady_seconds();
  last_heard_ = piece.heard ? now : last_heard_;
  look_seconds_ += seconds;
  bool at_once = piece.more;
  if (!piece.more) {
    // Looks take no more than an eighth of the time, unless that would leave the curves far behind.
    due_ = now + std::max(std::clamp(piece.wait / 4, shortest_interval, usual_interval),
                          std::min(7 * std::exchange(look_seconds_, 0), 1.0));
  }
  const auto served = !piece.more || now - flush_began_ > longest_flush
                          ? std::exchange(served_flushes_, {})
                          : decltype(flushes_)();
  awaited_ = piece.more ? awaited_ : piece.awaited;
  const bool finished = stage_ == Stage::finishing && !piece.more;
  // Live workers may write faster than their files can be read.
  const bool out_of_time =
      stage_ != Stage::following &&
      (now >= writer_.storage_deadline.load(std::memory_order_relaxed) ||
       (awaited_ != 0 && now - close_began_ > longest_close + longest_silence));
  if (finished || out_of_time) {
    if (!finished) {
      advise_combining("the time ran out before the curves were complete");
    }
    end_flushes(served);
    end();
    return;
  }
  if (stage_ == Stage::awaiting_workers && !piece.more) {
    due_ = std::min(due_, now + std::max(0.05, seconds));
    if (piece.awaited == 0 || has_waited_enough(now, piece.wait)) {
      if (piece.awaited != 0) {
        advise_combining(
            std::to_string(piece.awaited) +
            " of its workers had not closed, or had yet to open, when its owner closed");
      }
      stage_ = Stage::finishing;
      at_once = true;
    }
  }
  if (at_once || !flushes_.empty()) {
    start();
  }
  end_flushes(served);
}

bool JobCurves::has_waited_enough(double now, double wait) const {
  const double deadline = writer_.storage_deadline.load(std::memory_order_relaxed);
  return now - close_began_ >= std::min(longest_close, (deadline - close_began_) / 2) ||
         now - last_heard_ >= std::clamp(wait, shortest_silence, longest_silence);
}

void JobCurves::advise_combining(const std::string& cause) {
  const std::string run = quote_path(writer_.job_directory.native());
  reporter_.warn("the run " + run + " may lack values: " + cause +
                 ". When the job has ended, add them with: ringscribe combine " + run);
}

void JobCurves::warn(const std::string& about, const std::string& message) {
  if (warned_.size() < most_job_warnings && warned_.insert(about).second) {
    reporter_.warn(message);
  }
}

void JobCurves::end_flushes(const std::vector<std::function<void()>>& waiting) {
  if (!waiting.empty()) {
    router_.show_undecided(0, -never);
    router_.write_gathered();
    own_.segments().flush();
  }
  for (const auto& then : waiting) {
    then();
  }
}

void JobCurves::end() {
  stage_ = Stage::sealing;
  end_flushes(std::exchange(served_flushes_, {}));
  end_flushes(std::exchange(flushes_, {}));
  const auto tell = [this] {
    stage_ = Stage::closed;
    for (const auto& then : std::exchange(closes_, {})) {
      then();
    }
  };
  if (run_files_) {
    run_files_->close(tell);
  } else {
    router_.show_undecided(0, -never);
    tell();
  }
}

}  // namespace ringscribe::detail
