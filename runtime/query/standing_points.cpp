#include "query/standing_points.hpp"

#include <algorithm>

#include "job/bookmark.hpp"
#include "job/entries.hpp"

namespace ringscribe::detail {

void StandingPoints::Rewinds::add(const Rewind& rewind) {
  bool abandons = rewind.abandons;
  for (; !all.empty() && all.back().step >= rewind.step && all.back().since == rewind.since;
       all.pop_back()) {
    abandons = abandons || all.back().abandons;
  }
  all.push_back({rewind.position, rewind.step, abandons, rewind.since});
}

const StandingPoints::Rewind* StandingPoints::Rewinds::find(std::uint64_t position,
                                                            std::int64_t step) {
  while (next < all.size() && all[next].position <= position) {
    ++next;
  }
  return next < all.size() && all[next].step <= step && all[next].since <= position ? &all[next]
                                                                                    : nullptr;
}

void StandingPoints::go_back(Tag& tag, std::int64_t step, How how) {
  const bool is_row = !how.folded && !how.replaces;
  if (is_row && step == tag.step && tag.file == file_) {
    return;
  }
  all_stand_ = false;
  const bool abandons = is_row || tag.epoch != epoch_;
  tag.rewinds.add({learned_, step, abandons});
  if (!abandons) {
    tag.versions.add({learned_, step, false, epoch_began_});
  }
  if (is_row && tag.kind == Kind::scalar) {
    (old_ ? old_unsettled_ : unsettled_) = true;
  }
}

void StandingPoints::learn_file(const EventParser& parsed) {
  const Place place = parsed.workers.mark ? place_in(*parsed.workers.mark) : Place{.format = 0};
  old_ = place.format < Place::present_format;
  if (old_ || std::exchange(session_, place.session()) != session_) {
    ++file_;
    if (old_ || place.role != Place::Role::combined) {
      ++epoch_;
      epoch_began_ = learned_;
    }
  }
}

void StandingPoints::learn(const EventParser& parsed) {
  const Event& event = parsed.event;
  const auto& fields = parsed.workers;
  if (parsed.writer) {
    learn_file(parsed);
  } else if (event.restart && !(old_ && fields.derived)) {
    ++epoch_;
    epoch_began_ = learned_;
    (old_ ? old_unsettled_ : unsettled_) = true;
    if (old_) {
      old_restarts_.push_back({learned_, event.wall_time, event.step});
    }
  } else if (fields.values) {
    unsettled_ = true;
  } else if (fields.bookmark) {
    const auto bookmark = read_bookmark(*fields.bookmark);
    unsettled_ = !bookmark || bookmark->partial || !bookmark->settled();
  }
  for (const std::string_view name : parsed.erased) {
    Tag& tag = tag_of(name);
    all_stand_ = false;
    tag.rewinds.add({learned_, event.step, tag.epoch != epoch_ || old_});
    tag.step = std::min(tag.step, {step_before(event.step)});
  }
  const How how{!event.values.empty() && is_folded(parsed, old_), event.replaces};
  all_stand_ = all_stand_ && !event.draft && !event.replaces;
  for (const EventValue& value : event.values) {
    if (facts_of(value.kind).makes_curve) {
      Tag& tag = tag_of(value.tag);
      tag.kind = value.kind;
      learn_value(tag, event.step, how);
    }
  }
}

void StandingPoints::apply_old_restarts(
    const std::function<std::int64_t(double, std::int64_t, std::string_view)>& cut_for) {
  for (const OldRestart& restart : old_restarts_) {
    all_stand_ = false;
    for (auto& [name, tag, successor] : tags_) {
      tag.restarts.add({restart.position, cut_for(restart.time, restart.step, name), true});
    }
  }
}

void StandingPoints::apply(EventParser& parsed, bool folded) {
  Event& event = parsed.event;
  applied_ = folded ? std::max(applied_, stored_) : applied_;
  const bool is_row = folded && !parsed.workers.folded;
  const bool counts = counted_.holds(event.step);
  bool is_last = false;
  std::erase_if(parsed.values, [&](const EventValue& value) {
    if (!facts_of(value.kind).makes_curve) {
      return false;
    }
    if (!folded && applied_ == stored_) {
      return true;
    }
    const std::uint64_t position = applied_++;
    Tag& tag = tag_of(value.tag);
    const Rewind* rewind = tag.rewinds.find(position, event.step);
    const Rewind* const restart = tag.restarts.find(position, event.step);
    rewind = rewind != nullptr && (restart == nullptr || event.draft) ? rewind : restart;
    tag.abandoned += counts && rewind != nullptr && rewind->abandons && !event.draft &&
                             tag.versions.find(position, event.step) == nullptr
                         ? 1
                         : 0;
    // A row that was put in its place is not missing.
    tag.abandoned -= counts && is_row ? 1 : 0;
    is_last = is_last || position == tag.position;
    return rewind != nullptr;
  });
  event.values = parsed.values;
  event.draft = event.draft && is_last;
  event.replaces = false;
}

std::uint64_t StandingPoints::abandoned(
    const std::function<bool(std::string_view, Kind)>& counts) const {
  std::uint64_t all = 0;
  for (const auto& [name, tag, successor] : tags_) {
    if (tag.abandoned > 0 && (!counts || counts(name, tag.kind))) {
      all += static_cast<std::uint64_t>(tag.abandoned);
    }
  }
  return all;
}

}  // namespace ringscribe::detail
