#include "combine/history.hpp"

#include <algorithm>
#include <utility>

namespace ringscribe::detail {
namespace {

/// The ranks of one attempt start within this many seconds of each other.
constexpr double start_up = 600;

/// The ranks of one launch have one world size.
bool is_of_another_launch(const Source& source, const Place& place, const Place& lead) noexcept {
  return source.is_job_rank(place) && lead.has_rank() && place.world_size != lead.world_size;
}

}  // namespace

std::optional<std::int64_t> TagHistory::learn(const Contributed& value, std::uint64_t position,
                                              const Source& source, std::size_t restarts) {
  const bool first = lowest_.empty();
  const bool new_session = first || lowest_.back().session != source.session();
  const bool goes_back = value.rewinds || (value.part == nullptr && value.step < last_step_);
  const bool starts_again = !first && (new_session ? source.sessions[source.session()].place.stable
                                                   : restarts != restarts_ || goes_back);
  if (new_session) {
    lowest_.push_back({source.session(), value.step});
  }
  lowest_.back().step = std::min(lowest_.back().step, value.step);
  restarts_ = restarts;
  last_step_ = value.step;

  const std::int64_t key = value.key();
  lowest_key_ = std::min(lowest_key_, key);
  highest_key_ = first || starts_again ? key : std::max(highest_key_, key);
  disorder_ = std::max(disorder_,
                       static_cast<std::uint64_t>(highest_key_) - static_cast<std::uint64_t>(key));

  if (starts_again) {
    started_again_at_ = position;
  }
  // With several threads, the first value after the new start need not be the lowest.
  if (!started_again_at_ || (!starts_again && value.step >= lowest_since_)) {
    return std::nullopt;
  }
  lowest_since_ = value.step;
  rewinds_.add(*started_again_at_, value.step);
  return value.step;
}

bool Attempts::leads(const Source& source, const Session& session) noexcept {
  const Place& place = session.place;
  return source.is_run() || (place.role == Place::Role::rank && place.rank == 0 &&
                             source.name().find('/') == std::string::npos);
}

void Attempts::add_starts(const Source& source) {
  for (const Session& session : source.sessions) {
    // The files of a parent that does not know of its job do not say where it started again.
    const bool by_child =
        session.place.parent_opened != 0 && source.name().find('/') == std::string::npos;
    const double time = by_child ? session.place.parent_opened : session.place.opened;
    if ((by_child || leads(source, session)) &&
        !std::ranges::binary_search(starts_, time, {}, &Start::time)) {
      starts_.insert(std::ranges::upper_bound(starts_, time, {}, &Start::time),
                     by_child ? Start{time, session.end} : Start{time, session.end, session.place});
    }
  }
}

std::size_t Attempts::attempt_at(double time) const noexcept {
  const auto later = std::ranges::upper_bound(starts_, time, {}, &Start::time);
  return later == starts_.begin() ? 0 : static_cast<std::size_t>(later - starts_.begin()) - 1;
}

void Attempts::assign(Source& source) {
  if (!std::exchange(joined_, true)) {
    // A rank that closes its writer and opens another is still in the same job.
    const std::vector<Start> all = std::exchange(starts_, {});
    for (const Start& start : all) {
      if (!starts_.empty() && start.place.has_rank() &&
          start.place.process == starts_.back().place.process) {
        starts_.back().end = std::max(starts_.back().end, start.end);
      } else {
        starts_.push_back(start);
      }
    }
  }
  const Session* before = nullptr;
  for (Session& session : source.sessions) {
    const Place& place = session.place;
    session.attempt = std::max(attempt_at(place.opened), before != nullptr ? before->attempt : 0);
    // A child starts after its parent. Any other worker may be a little earlier than its lead.
    if (session.attempt < latest() && place.role != Place::Role::child && !leads(source, session) &&
        place.opened > starts_[session.attempt].end && belongs_to_next(source, session, before)) {
      ++session.attempt;
    }
    session.superseded = session.attempt < latest() &&
                         is_of_another_launch(source, place, starts_[session.attempt + 1].place);
    before = &session;
  }
  source.attempt_of_new_sessions = latest();
}

bool Attempts::belongs_to_next(const Source& source, const Session& session,
                               const Session* before) const noexcept {
  const Place& place = session.place;
  const Start& next = starts_[session.attempt + 1];
  if (is_of_another_launch(source, place, next.place)) {
    return false;
  }
  const bool resized = source.is_job_rank(place) && place.world_size == next.place.world_size &&
                       place.world_size != starts_[session.attempt].place.world_size;
  const bool second_try = before != nullptr && before->attempt == session.attempt &&
                          place.has_rank() && before->place.process != place.process;
  const bool yet_to_record = !session.closed && !session.has_values;
  return session.end >= next.time || yet_to_record ||
         ((resized || second_try) && next.time - place.opened < start_up);
}

void Attempts::add_restarts(const Source& source, std::span<const Restart> restarts) {
  for (const Restart& restart : restarts) {
    const Session& session = source.sessions[restart.session];
    if (!leads(source, session)) {
      continue;
    }
    const double opened = session.place.opened;
    const bool first = restart.at_start && starts_[session.attempt].time == opened;
    cuts_.insert(std::ranges::upper_bound(cuts_, restart.wall_time, {}, &Cut::wall_time),
                 {.step = restart.step,
                  .wall_time = restart.wall_time,
                  .attempt = session.attempt,
                  .first_after = first ? std::optional(opened) : std::nullopt,
                  .of_rank = session.place.has_rank(),
                  .source = &source});
  }
}

std::vector<Attempts::Cut> Attempts::cuts_for(const Source& source,
                                              std::span<const Restart> own) const {
  std::vector<Cut> cuts = cuts_;
  std::erase_if(cuts, [&source](const Cut& cut) { return cut.source == &source; });
  // A worker may be any time ahead of its lead, or behind it. So the restarts to one step in one
  // attempt are paired in order, and so are the two events that each call writes.
  for (const Restart& restart : own) {
    const Session& session = source.sessions[restart.session];
    const auto same = std::ranges::find_if(cuts, [&](const Cut& cut) {
      const bool joined_later =
          !session.place.has_rank() && !restart.at_start && cut.wall_time < session.place.opened;
      return cut.step == restart.step && cut.attempt >= session.attempt &&
             cut.attempt <= last_of(session) && !joined_later;
    });
    if (same != cuts.end()) {
      cuts.erase(same);
    }
  }
  return cuts;
}

bool Attempts::Cut::abandons(const Contributed& value, const Session& session) const noexcept {
  // A rank of an earlier launch may go on recording for a while.
  const bool outdated = (session.superseded && session.attempt < attempt) ||
                        std::max(value.wall_time, session.place.opened) < wall_time;
  if (value.step < step || !outdated) {
    return false;
  }
  // A worker of the new attempt may have recorded while its lead was still loading the checkpoint.
  const bool early = first_after && session.attempt >= attempt &&
                     session.place.role != Place::Role::child &&
                     (of_rank || session.place.has_rank() || session.place.opened < *first_after);
  return !early;
}

}  // namespace ringscribe::detail
