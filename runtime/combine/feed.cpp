#include "combine/feed.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "order/fair_limit.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

constexpr std::size_t events_at_a_time = 1024;
constexpr std::size_t most_open_files = 64;
constexpr std::size_t most_output_bytes = std::size_t{4} << 20;

/// A key that no value of the stream that is yet to be read in this look is below.
std::int64_t lowest_to_come(const Stream& stream, bool first_look) {
  if (stream.unfed == 0) {
    return stream.worker->in_look && !first_look ? stream.passed : highest_step;
  }
  const std::int64_t lowest = stream.history.lowest_key();
  const std::int64_t highest = stream.highest_key.value_or(lowest);
  const std::uint64_t range =
      static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(highest) -
                                   std::min(range, stream.history.disorder()));
}

std::string name_of(const JobWorker& worker) {
  return worker.source.is_run() ? "the run's own writer" : quote(worker.source.name());
}

}  // namespace

void Feed::begin_look() {
  ++looks_;
  for (JobWorker& worker : job_.workers) {
    enter(worker);
  }
}

void Feed::enter(JobWorker& worker) {
  worker.in_look = true;
  queue_.emplace(worker.time_reached, worker.id);
}

void Feed::advance(double until) {
  do {
    const bool urgent = laggard_ != nullptr && laggard_->in_look;
    worker_ = urgent ? laggard_ : &job_.workers[queue_.begin()->second - 1];
    laggard_ = nullptr;
    queue_.erase({worker_->time_reached, worker_->id});
    Source& source = worker_->source;
    const std::uint64_t before = source.events_read();
    const bool more = source.read(events_at_a_time, *this);
    const std::uint64_t count = source.events_read() - before;
    if (count != 0 && looks_ > 1 && !source.is_run()) {
      job_.out.heard = worker_->has_grown = true;
    }
    if (more) {
      enter(*worker_);
      if (job_.workers.size() > most_open_files) {
        source.pause();
      }
    } else {
      worker_->in_look = false;
      for (std::size_t added = job_.find_workers(source.name(), source.others()); added != 0;
           --added) {
        job_.out.heard = true;
        enter(job_.workers[job_.workers.size() - added]);
      }
    }
    // The check takes time for each tag.
    unchecked_events_ += count;
    if (in_look() && (urgent || unchecked_events_ > events_at_a_time + (4 * job_.tags.size()))) {
      limit_memory();
    }
  } while (in_look() && job_.out.events.bytes < most_output_bytes && steady_seconds() < until);
}

void Feed::limit_memory() {
  unchecked_events_ = 0;
  std::vector<JobTag*> holders;
  std::vector<std::size_t> held;
  for (auto& [name, tag] : job_.tags) {
    if (tag.curve && !tag.spoiled && tag.curve->merger().busy()) {
      holders.push_back(&tag);
      held.push_back(tag.curve->merger().bytes());
    }
  }
  const std::size_t allowed = fair_limit(std::move(held), job_.options.merge_bytes);
  std::size_t fullest = 2 * allowed;
  for (JobTag* const tag : holders) {
    Merger& merger = tag->curve->merger();
    if (merger.bytes() <= allowed) {
      continue;
    }
    std::int64_t open = highest_step;
    JobWorker* holding_up = nullptr;
    for (const Stream* const stream : tag->streams) {
      if (const std::int64_t lowest = lowest_to_come(*stream, looks_ == 1);
          in_look() && lowest < open) {
        open = lowest;
        holding_up = stream->worker;
      }
    }
    if (open != lowest_step) {
      merger.release_down_to(allowed, open - 1);
    }
    if (merger.bytes() > fullest) {
      fullest = merger.bytes();
      laggard_ = holding_up;
    }
  }
}

void Feed::spoil(JobTag& tag, Outdated cause) {
  tag.spoiled = true;
  outdated_ = std::max(outdated_, cause);
}

void Feed::spoil_all() {
  outdated_ = Outdated::by_restart;
  for (auto& [name, tag] : job_.tags) {
    tag.spoiled = true;
  }
}

void Feed::on_declaration(const Declaration& series) {
  if (job_.declare(series, *worker_)) {
    review_options(job_.tag(series.tag));
  }
}

void Feed::review_options(JobTag& tag) {
  if (job_.choose_options(tag) && tag.curve) {
    job_.lessons.with_wrong_options.insert(tag.series.tag);
    spoil(tag, Outdated::by_restart);
  }
}

void Feed::on_restart(const Event& event) {
  if (worker_->restarts_read++ < worker_->restarts.size()) {
    return;  // The survey has seen it.
  }
  if (Attempts::leads(worker_->source, worker_->session()) || worker_->highest_fed >= event.step ||
      !worker_->cuts.empty()) {
    spoil_all();
  }
}

void Feed::on_value(const Contributed& value) {
  Stream& stream = job_.stream(*worker_, value);
  JobTag& tag = *stream.tag;
  const std::uint64_t position = worker_->position++;
  worker_->time_reached = value.wall_time;
  stream.unfed -= stream.unfed != 0 ? 1 : 0;
  if (!tag.shared) {
    tag.left_out_own = true;
    return;
  }
  if (position >= worker_->surveyed) {
    check_new(stream, value, position);
  }
  if (tag.spoiled) {
    return;
  }
  if (is_abandoned(stream, value, position)) {
    tag.outlet.mark_stale(value.step);
    return;
  }
  for (const Attempts::Cut& cut : worker_->cuts) {
    if (const Session& session = worker_->session();
        cut.leaves_in_doubt(value, session) && worker_->source.is_job_rank(session.place)) {
      worker_->missed_restart = cut.step;
    }
  }
  feed(stream, value);
}

void Feed::warn_of_missed_restarts() {
  for (const JobWorker& worker : job_.workers) {
    if (worker.missed_restart && outdated_ == Outdated::no) {
      job_.warn(name_of(worker) + " did not call resume_from(" +
                std::to_string(*worker.missed_restart) +
                ") when rank 0 did, so all that it recorded after that moment counts as new. If it "
                "was behind and then died, the job's curves hold values that were abandoned");
    }
  }
}

void Feed::check_new(Stream& stream, const Contributed& value, std::uint64_t position) {
  JobTag& tag = *stream.tag;
  const auto from = stream.history.learn(value, position, worker_->source, worker_->restarts_read);
  const bool replaces_old =
      worker_->session().attempt == job_.attempts.latest() && tag.highest_old >= value.step;
  if (tag.options_of < job_.attempts.last_of(worker_->session())) {
    review_options(tag);
  }
  if (replaces_old) {
    spoil(tag, Outdated::by_restart);
  } else if (tag.left_out_own || (from && stream.highest_key && stream.highest_fed >= *from)) {
    spoil(tag, Outdated::by_rewind);
  }
}

bool Feed::is_abandoned(Stream& stream, const Contributed& value, std::uint64_t position) {
  const Session& session = worker_->session();
  if (position < worker_->surveyed) {
    const std::vector<std::int64_t>& replaced_from = stream.tag->replaced_from;
    if (worker_->own_restarts.abandon(position, value.step) ||
        stream.history.abandons(position, value.step) ||
        (session.attempt < replaced_from.size() && job_.attempts.precedes_next(session) &&
         value.step >= replaced_from[session.attempt])) {
      return true;
    }
  }
  return std::ranges::any_of(
      worker_->cuts, [&](const Attempts::Cut& cut) { return cut.abandons(value, session); });
}

void Feed::feed(Stream& stream, const Contributed& value) {
  JobTag& tag = *stream.tag;
  const Session& session = worker_->session();
  if (!tag.curve) {
    tag.curve = std::make_unique<CombinedCurve>(tag.series, job_.options.exact_scalars, tag.outlet,
                                                job_.count);
    if (job_.lessons.with_wrong_options.erase(tag.series.tag) != 0) {
      tag.outlet.mark_stale_since(job_.attempts.latest() != 0 ? job_.attempts.latest_start()
                                                              : -never);
    }
  }
  const TagOptions& options = tag.series.options;
  if (tag.with_other_options.contains(job_.attempts.last_of(session))) {
    if (!tag.outlet.had_points()) {
      job_.warn("the tag " + quote(value.tag) +
                " had other options in an earlier start of the job, so "
                "the values of that start are not combined");
    }
    return;
  }
  if (!tag.curve->takes(value)) {
    job_.warn("the tag " + quote(value.tag) + " has other options in " + name_of(*worker_) +
              " than in another worker, so those values are not combined. Make its series with "
              "the same options in every process");
    return;
  }
  if (!session.marked && options.reduce == Reduce::mean) {
    job_.warn(
        "the run's own writer was opened without the option `combine`, so each of its points "
        "of " +
        quote(value.tag) + " counts as one value of weight 1");
  }
  const std::int64_t key = value.key();
  const std::int64_t number = session.place.number >= 0 ? session.place.number : worker_->id - 2;
  const std::uint64_t values = value.part != nullptr ? value.part->count() : 1;
  if (!tag.curve->add(value, {worker_->id, number, key > stream.highest_key}) && values != 0) {
    job_.out.late_values += values;
    if (!std::exchange(tag.told_of_late, true)) {
      job_.out.late.push_back(
          {tag.series.tag, name_of(*worker_), tag.curve->merger().cause_of(key)});
    }
  }
  stream.highest_key = std::max(stream.highest_key.value_or(key), key);
  stream.highest_fed = std::max(stream.highest_fed, value.step);
  stream.passed =
      options.keyed_by_time() ? key : options.key_of(std::min(value.open_from, value.step), 0);
  stream.session = worker_->source.session();
  worker_->highest_fed = std::max(worker_->highest_fed, value.step);
  if (job_.attempts.precedes_next(session)) {
    tag.highest_old = std::max(tag.highest_old.value_or(value.step), value.step);
  } else {
    tag.begun = true;
  }
}

void Feed::on_notice(const ReadNotice& notice) {
  using Cause = ReadNotice::Cause;
  if (notice.cause == Cause::torn_tail || notice.cause == Cause::shed_media) {
    return;
  }
  job_.incomplete = true;
  if (notice.cause == Cause::damage && notice.skipped_bytes == 0) {
    outdated_ = std::max(outdated_, Outdated::by_read_error);
  }
  // A disk budget has said what it removed.
  if (notice.cause == Cause::damage || job_.options.owner_directory.empty()) {
    job_.warn("not all values can be combined: " + notice.message);
  }
}

}  // namespace ringscribe::detail
