#include "combine/outlet.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "encode/place.hpp"
#include "read/wire_fields.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

Outlet::Earlier point_in(std::string_view event) {
  Outlet::Earlier point;
  bool malformed = false;
  for (WireFields field(event, malformed); field.next();) {
    if (field.key == wire_key(1, WireFields::fixed64)) {
      point.wall_time = load<double>(field.bytes.data());
    } else if (field.key == wire_key(2, WireFields::varint)) {
      point.step = static_cast<std::int64_t>(field.number);
    }
  }
  return point;
}

}  // namespace

void CombinedEvents::add(std::string event, std::uint64_t values) {
  wire::WorkerFields fields;
  fields.set_combined(std::max<std::uint64_t>(values, 1));
  event += fields.SerializeAsString();
  bytes += event.size();
  events.push_back(std::move(event));
}

void Outlet::add_earlier(const Earlier& point) {
  discard_earlier_from(point.step);
  earlier_.push_back(point);
  had_points_ = true;
}

void Outlet::discard_earlier_from(std::int64_t step) {
  while (!earlier_.empty() && earlier_.back().step >= step) {
    earlier_.pop_back();
  }
}

void Outlet::mark_stale(std::int64_t step) {
  // A window's event has the step of its first value.
  const auto later = std::ranges::upper_bound(earlier_, step, {}, &Earlier::step);
  if (later != earlier_.begin()) {
    std::prev(later)->stale = true;
  }
}

void Outlet::mark_stale_since(double wall_time) {
  for (Earlier& point : earlier_) {
    if (point.wall_time >= wall_time) {
      point = {.step = point.step, .stale = true};
    }
  }
}

char* Outlet::append(std::size_t size, std::uint64_t calls) {
  commit();
  pending_.resize(size);
  pending_calls_ = calls;
  return pending_.data();
}

std::optional<bool> Outlet::commit() {
  if (pending_.empty()) {
    return std::nullopt;
  }
  Earlier point = point_in(pending_);
  // A step that is written again counts only the calls that are new.
  point.values =
      pending_calls_ + (last_ && last_->point.step == point.step ? last_->point.values : 0);
  // An earlier owner may have written the run's newest point before it had all of its values.
  if (!earlier_.empty() && earlier_.back().step == point.step && !earlier_.back().stale) {
    pending_ += replaces_field;
  }
  // An idle window is made from no value, and is stored as if from one.
  const bool passed =
      passes({point.step, point.wall_time, std::max<std::uint64_t>(point.values, 1)});
  if (passed) {
    out_.add(pending_, point.values);
  }
  last_ = {point, std::exchange(pending_, {})};
  return passed;
}

bool Outlet::passes(const Earlier& point) {
  drop_earlier_below(point.step);
  if (earlier_.empty()) {
    return true;
  }
  Earlier had = earlier_.front();
  had.stale = had.stale || (had.wall_time < started_ && point.wall_time >= started_);
  bool wrong = had.stale || mends_late_;
  if (had.step == point.step) {
    earlier_.pop_front();
    const bool fewer = point.values < had.values && !had.stale;
    const bool same = point.values == had.values && point.wall_time == had.wall_time;
    lacks_values_ = lacks_values_ || fewer;
    // The newest point may always be completed.
    wrong = (wrong || earlier_.empty()) && !fewer && !same;
  }
  if (wrong && !rewritten_from_) {
    rewritten_from_ = point.step;
  }
  return rewritten_from_.has_value();
}

void Outlet::drop_earlier_below(std::optional<std::int64_t> step) {
  for (; !earlier_.empty() && (!step || earlier_.front().step < *step); earlier_.pop_front()) {
    const Earlier& had = earlier_.front();
    lacks_values_ = lacks_values_ || !had.stale;
    if (had.stale && !rewritten_from_) {
      // Only a point at a step that is no higher makes a viewer forget this one.
      rewritten_from_ = last_ ? last_->point.step : had.step;
      if (last_) {
        out_.add(last_->event, last_->point.values);
      }
    }
  }
}

void Outlet::finish() {
  commit();
  drop_earlier_below(std::nullopt);
}

}  // namespace ringscribe::detail
