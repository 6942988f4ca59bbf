#include "curve/curve_set.hpp"

#include <utility>

#include "curve/value_log.hpp"

namespace ringscribe::detail {

CurveSet::Entry* CurveSet::find(const std::string& tag) {
  const auto found = entries_.find(tag);
  return found != entries_.end() ? &found->second : nullptr;
}

CurveSet::Entry& CurveSet::entry_of(const std::string& tag) {
  if (Entry* const known = find(tag)) {
    return *known;
  }
  Entry& entry =
      entries_.emplace(tag, Entry{Curve(context_, Refolded({.series = {tag}}, context_.shelf))})
          .first->second;
  if (all_frozen_) {
    entry.frozen = true;
    frozen_.push_back(&entry);
  }
  return entry;
}

void CurveSet::note(Entry& entry) {
  const auto list = [&entry](bool& listed, std::vector<Entry*>& all) {
    if (!std::exchange(listed, true)) {
      all.push_back(&entry);
    }
  };
  stirring_ = true;
  list(entry.fresh, fresh_);
  list(entry.waiting, waiting_);
  if (entry.curve.damage().any()) {
    list(entry.damaged, damaged_);
  }
}

std::optional<Members::Change> CurveSet::add(Entry& entry, const Declaration& series,
                                             const Author& author, Batch& batch, double now) {
  if (entry.frozen) [[unlikely]] {
    Shelf& shelf = context_.shelf;
    const auto spot =
        shelf.crowded() && batch.values.size() > 16 ? shelf.put(pack_block(batch)) : std::nullopt;
    if (spot) {
      static_cast<Block&>(batch) = {};
    }
    parked_.push_back({&entry, &series, batch, spot, batch.values.size() * sizeof(Value)});
    shelf.count(0, parked_.back().bytes);
    return Members::Change();
  }
  const bool lingers = entry.curve.lingers(author);
  if (entry.curve.declare(series, author) == Fit::differs) {
    return lingers || batch.values.empty() ? std::optional(Members::Change()) : std::nullopt;
  }
  const Members::Change change = entry.curve.add(author, batch, now);
  note(entry);
  return change;
}

void CurveSet::end(std::uint64_t session) {
  stirring_ = true;
  for (auto& [tag, entry] : entries_) {
    entry.curve.end(session);
  }
}

void CurveSet::show_fresh(EventSink& sink, double now) {
  for (Entry* const entry : std::exchange(fresh_, {})) {
    entry->fresh = false;
    if (!entry->frozen) {
      entry->curve.show(sink, Urge::due, now);
      if (entry->curve.has_backlog()) {
        note(*entry);
      }
    }
  }
}

void CurveSet::show_waiting(EventSink& sink, Urge urge, double now) {
  if (urge == Urge::all) {
    for (auto& [tag, entry] : entries_) {
      note(entry);
    }
  }
  stirring_ = false;
  std::erase_if(waiting_, [&](Entry* entry) {
    if (!entry->frozen) {
      entry->curve.show(sink, urge, now);
      entry->waiting = entry->curve.waiting();
    }
    stirring_ |=
        entry->waiting && (entry->frozen || entry->curve.has_backlog() || entry->curve.is_pinned());
    return !entry->waiting;
  });
}

std::vector<CurveSet::Entry*> CurveSet::freeze(bool all) {
  frozen_ = std::exchange(damaged_, {});
  all_frozen_ = all;
  if (all) {
    frozen_.clear();
    for (auto& [tag, entry] : entries_) {
      frozen_.push_back(&entry);
    }
  }
  for (Entry* const entry : frozen_) {
    entry->frozen = true;
    entry->damaged = false;
  }
  return frozen_;
}

void CurveSet::replace(Refolded repaired, double now) {
  Entry& entry = entry_of(repaired.standing.series.tag);
  entry.curve.replace(std::move(repaired), now);
}

void CurveSet::thaw(const Author& author, bool repaired, double now) {
  all_frozen_ = false;
  for (Entry* const entry : std::exchange(frozen_, {})) {
    entry->frozen = false;
    if (repaired) {
      entry->curve.forget_damage();  // The logs may no longer know the tag.
    }
    note(*entry);
  }
  for (; !parked_.empty(); parked_.pop_front()) {
    Parked& parked = parked_.front();
    context_.shelf.count(std::exchange(parked.bytes, 0), 0);
    if (const auto spot = std::exchange(parked.spot, std::nullopt)) {
      static_cast<Block&>(parked.batch) = unpack_block(context_.shelf.get(*spot));
      context_.shelf.drop(*spot);
    }
    add(*parked.entry, *parked.series, author, parked.batch, now);
  }
}

std::vector<Standing> CurveSet::standings() const {
  std::vector<Standing> all;
  all.reserve(entries_.size());
  for (const auto& [tag, entry] : entries_) {
    all.push_back(entry.curve.standing());
  }
  return all;
}

}  // namespace ringscribe::detail
