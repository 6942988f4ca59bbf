#include "combine/combiner.hpp"

#include <algorithm>
#include <utility>

#include "combine/feed.hpp"
#include "combine/roster.hpp"
#include "combine/survey.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_of_work = 0.1;
/// The workers of a job resume at about one time, and one round should see them all do so.
constexpr double seconds_to_gather_restarts = 0.5;
constexpr double seconds_after_read_error = 10;

}  // namespace

/// One computation of all curves from their start.
struct Combiner::Round {
  Round(FileSystem& files, const CombineOptions& options, Lessons& lessons, Combined& out)
      : job(files, options, lessons, out), orphans_before(lessons.orphans.size()) {
    if (!options.owner_directory.empty()) {
      roster.emplace(job);
    }
  }

  Job job;
  std::size_t orphans_before;
  Survey survey{job};
  Feed feed{job};
  /// Absent if the job is over.
  std::optional<Roster> roster;
  bool surveyed = false;
  // These are steady seconds.
  double began = steady_seconds();
  std::optional<double> caught_up;
  std::optional<double> outdated_since;
  double look_began = 0;
  /// The aim at the start of the look, which alone has seen all that came before it.
  Aim look_aim = Aim::follow;
};

Combiner::Combiner(FileSystem& files, CombineOptions options)
    : files_(files), options_(std::move(options)) {}

Combiner::~Combiner() = default;

void Combiner::start_again() { round_.reset(); }

Combined Combiner::work(Aim aim) {
  try {
    advance(aim);
  } catch (...) {
    start_again();
    out_ = {};
    throw;
  }
  return std::exchange(out_, {});
}

void Combiner::advance(Aim aim) {
  const double until = steady_seconds() + seconds_of_work;
  out_.more = true;
  if (!round_) {
    round_ = std::make_unique<Round>(files_, options_, lessons_, out_);
  }
  Round& round = *round_;
  round.surveyed = round.surveyed || round.survey.advance(until);
  if (!round.surveyed) {
    return;
  }
  if (round.orphans_before != lessons_.orphans.size()) {
    start_again();  // The survey passed by their earlier points.
    return;
  }
  if (!round.feed.in_look()) {
    round.look_began = steady_seconds();
    round.look_aim = aim;
    if (round.roster) {
      round.roster->try_locks(round.look_began);
    }
    round.feed.begin_look();
  }
  round.feed.advance(until);
  if (!round.feed.in_look()) {
    end_look(round.look_aim);
    out_.more = out_.more || round.look_aim < aim;
  }
  round.job.count.write(out_.events);
  if (!round.feed.in_look() && should_start_again(aim, steady_seconds())) {
    start_again();
    out_.more = true;
  }
}

void Combiner::end_look(Aim aim) {
  Round& round = *round_;
  const Pass pass{round.look_began, steady_seconds()};
  round.caught_up = round.caught_up.value_or(pass.ended);
  out_.more = false;
  if (round.roster) {
    round.roster->update(pass.began);
    out_.awaited = round.roster->awaited();
    out_.wait = round.roster->wait();
  }
  const bool all = aim == Aim::finish || (aim == Aim::flush && out_.awaited == 0);
  for (auto& [name, tag] : round.job.tags) {
    if (tag.spoiled) {
      continue;
    }
    if (tag.curve && all) {
      tag.curve->write_all();
    } else if (tag.curve && tag.curve->busy() && round.roster) {
      if (tag.begun && !tag.gathered) {
        // A worker shows as soon as it opens its writer, so this need not wait for a flush.
        tag.gathered = pass.ended + options_.merge_wait;
      }
      Merger& merger = tag.curve->merger();
      if (const auto key = round.roster->passed(tag, pass.began)) {
        merger.release_below(*key);
      }
      merger.set_wait(out_.wait);
      merger.settle(pass);
      tag.curve->write_windows(pass.ended, options_.merge_wait);
    }
    if (aim == Aim::finish) {
      tag.outlet.finish();
    }
  }
  if (aim == Aim::finish) {
    round.feed.warn_of_missed_restarts();
  }
  round.feed.limit_memory();
}

bool Combiner::should_start_again(Aim aim, double now) {
  Round& round = *round_;
  const Feed::Outdated cause = round.feed.outdated();
  if (cause == Feed::Outdated::no || !round.roster) {
    return false;
  }
  if (aim == Aim::finish) {
    return !std::exchange(last_round_,
                          true);  // A worker that keeps going back must not hold it up.
  }
  const double since = round.outdated_since.value_or(now);
  round.outdated_since = since;
  const bool read_error = cause == Feed::Outdated::by_read_error;
  const bool urgent = aim == Aim::flush && out_.awaited == 0 && !read_error;
  if (!urgent &&
      (now - since < (read_error ? seconds_after_read_error : seconds_to_gather_restarts) ||
       (cause != Feed::Outdated::by_restart && now < next_round_))) {
    return false;
  }
  if (cause != Feed::Outdated::by_restart) {
    // A tag may go back in every epoch. The other tags need time for their waits to end, and the
    // rounds should take no more than a tenth of a core.
    next_round_ = now + (2 * out_.wait) + (10 * (round.caught_up.value_or(now) - round.began));
  }
  return true;
}

Combiner::Findings Combiner::findings() const {
  const Job& job = round_->job;
  Findings found{.rewritten_from = {},
                 .lacks_values = job.incomplete,
                 .workers = job.workers.size() - 1,
                 .shared_tags = {},
                 .passed_by = job.sub_runs.passed_by()};
  for (const JobWorker& worker : job.workers) {
    found.alive += !worker.source.is_run() && files_.is_locked(worker.source.directory()) ? 1U : 0U;
  }
  for (const auto& [name, tag] : job.tags) {
    if (const auto step = tag.outlet.rewritten_from()) {
      found.rewritten_from = std::min(found.rewritten_from.value_or(*step), *step);
    }
    // The step of a window or of a rate can move when values are added.
    const TagOptions& options = tag.series.options;
    found.lacks_values = found.lacks_values || (tag.outlet.lacks_values() && !options.windowed() &&
                                                options.rate_interval == 0);
    if (tag.shared) {
      found.shared_tags.insert(name);
    }
  }
  return found;
}

}  // namespace ringscribe::detail
