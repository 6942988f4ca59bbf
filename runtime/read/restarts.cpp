#include "read/restarts.hpp"

#include <filesystem>
#include <limits>

#include "encode/file_names.hpp"
#include "encode/kinds.hpp"
#include "encode/place.hpp"

namespace ringscribe::detail {
namespace {

/// Whether the event sums up the values of its step, so that it stands in place of an earlier one.
/// The first release marked no windows, which are known by their tags.
bool sums_up_its_step(const EventParser& parsed) {
  const auto& values = parsed.values;
  return parsed.workers.staged || parsed.workers.pooled || parsed.workers.combined != 0 ||
         (values.size() >= 4 && values[1].tag.starts_with(values[0].tag) &&
          values[1].tag.ends_with("/min") && values[3].tag.ends_with("/count"));
}

}  // namespace

void Rewinds::add(std::uint64_t position, std::int64_t step) {
  while (!rewinds_.empty() && rewinds_.back().step >= step) {
    rewinds_.pop_back();
  }
  rewinds_.push_back({position, step});
}

bool Rewinds::abandon(std::uint64_t position, std::int64_t step) {
  while (next_ < rewinds_.size() && rewinds_[next_].position <= position) {
    ++next_;
  }
  return next_ < rewinds_.size() && rewinds_[next_].step <= step;
}

void Restarts::Points::rewind(std::uint64_t position, std::int64_t step) {
  if (highest >= step) {
    rewinds.add(position, step);
    const bool lowest = step == std::numeric_limits<std::int64_t>::min();
    highest = lowest ? std::nullopt : std::optional(step - 1);
  }
}

void Restarts::learn(const EventParser& parsed) {
  const Event& event = parsed.event;
  of_child_ = of_child_ ||
              (parsed.workers.mark && place_in(*parsed.workers.mark).role == Place::Role::child);
  if (parsed.writer || event.restart) {
    rewriting_ = parsed.workers.derived;
  }
  if (parsed.writer && keeps_repeats_) {
    std::string process = process_of(std::filesystem::path(event.file).filename().native());
    attempt_ += process != process_ ? 1U : 0U;
    process_ = std::move(process);
  }
  if (event.restart) {
    of_plain_.add(learned_, event.step);
    if (raw_ && !rewriting_) {
      of_raw_.add(learned_, event.step);
    }
  }
  if (raw_ && parsed.workers.raw) {
    learn_raw(*parsed.workers.raw, event.step);
    return;
  }
  const bool keeps_repeats = keeps_repeats_ && !sums_up_its_step(parsed);
  for (const EventValue& value : event.values) {
    Tag& tag = entry_of(tags_, value.tag);
    tag.kind = value.kind;
    const bool resumed = std::exchange(tag.attempt, attempt_) != attempt_;
    if (!keeps_repeats || resumed || tag.plain.highest != event.step) {
      tag.plain.rewind(learned_, event.step);
    }
    tag.plain.add(event.step);
    // A point that was made from contributions may be written long after their raw values.
    if (!rewriting_ && !parsed.workers.derived && parsed.workers.combined == 0) {
      tag.raw.rewind(learned_, event.step);
    }
    ++learned_;
  }
}

void Restarts::learn_raw(const RawField& raw, std::int64_t step) {
  has_raw_ = true;
  Tag& tag = entry_of(tags_, raw.tag);
  if (raw.starts) {
    tag.life_start = learned_;
    tag.life_lowest.reset();
  }
  if (!tag.life_lowest || step < *tag.life_lowest) {
    tag.life_lowest = step;
    tag.lives.add(tag.life_start, step);
  }
  tag.plain.rewind(learned_, step);
  tag.raw.add(step);
  learned_ += raw.count;
}

void Restarts::apply(const EventParser& parsed, std::vector<EventValue>& values) {
  const bool raw = parsed.workers.raw.has_value();
  const Event& event = parsed.event;
  if (parsed.workers.mark && !of_parent_.empty()) {
    opened_ = place_in(*parsed.workers.mark).opened;
  }
  // As the job's curves decide it: an event's own time may be one that the caller gave.
  const double recorded = std::max(event.wall_time, opened_);
  const bool cut_off = raw && std::ranges::any_of(of_parent_, [&](const TimedRestart& restart) {
                         return recorded < restart.wall_time && event.step >= restart.step;
                       });
  std::size_t kept = 0;
  for (const EventValue& value : values) {
    const std::uint64_t position = applied_++;
    // Leave out values that were written after the first pass, since they could contain a rewind.
    if (position >= learned_) {
      continue;
    }
    Tag& tag = entry_of(tags_, value.tag);
    if (cut_off || (facts_of(value.kind).makes_curve && abandons(position, event.step, tag, raw))) {
      ++tag.abandoned.points;
    } else {
      values[kept++] = value;
    }
  }
  values.resize(kept);
}

bool Restarts::abandons(std::uint64_t position, std::int64_t step, Tag& known, bool raw) {
  if (raw) {
    return of_raw_.abandon(position, step) || known.raw.rewinds.abandon(position, step) ||
           known.lives.abandon(position, step);
  }
  if (of_plain_.abandon(position, step)) {
    return true;
  }
  const bool rewound = known.plain.rewinds.abandon(position, step);
  known.abandoned.repeats += rewound && known.plain.rewinds.found_step() == step ? 1U : 0U;
  return rewound;
}

Restarts::Abandoned Restarts::abandoned(
    const std::function<bool(std::string_view, Kind)>& counts) const {
  Abandoned all;
  for (const auto& [name, tag] : tags_) {
    if (tag.abandoned.points != 0 && (!counts || counts(name, tag.kind))) {
      all = {all.points + tag.abandoned.points, all.repeats + tag.abandoned.repeats};
    }
  }
  return all;
}

}  // namespace ringscribe::detail
