#include "view/thinned_curves.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "curve/event_samples.hpp"
#include "job/bookmark.hpp"
#include "job/entries.hpp"

namespace ringscribe::detail {
namespace {

/// As many as TensorBoard serves by default.
std::size_t limit_of(Kind kind) noexcept {
  switch (kind) {
    case Kind::scalar:
      return 1000;
    case Kind::histogram:
      return 500;
    case Kind::text:
    case Kind::pr_curve:
      return 100;
    default:
      return 10;
  }
}

std::string event_with(const Event& event, const EventValue& value) {
  if (value.tag == "__run_graph__") {
    return std::string(event.bytes);
  }
  std::string entry;
  append_field(entry, 1, value.bytes);
  return event_of(event.wall_time, event.step, entry);
}

}  // namespace

ThinnedCurve::ThinnedCurve(Kind its_kind) : kind(its_kind), thinner_(limit_of(kind)) {}

ThinnedCurve::ThinnedCurve(const wire::Overview::Tag& stored)
    : kind(static_cast<Kind>(stored.kind())),
      description(stored.description()),
      rows_(stored.rows()),
      thinner_(0) {
  std::vector<Sample> samples = structs_in<Sample>(stored.samples());
  for (int i = 0; i < stored.events_size(); ++i) {
    events_[samples.at(static_cast<std::size_t>(i)).position = held_++] = stored.events(i);
  }
  if (rows_ != 0) {
    last_ = samples.at(samples.size() - 1);
    samples.pop_back();
  }
  highest_before_ = samples.empty() ? std::nullopt : std::optional(samples.back().step);
  thinner_ = Thinner(limit_of(kind), std::move(samples), stored.shift());
}

void ThinnedCurve::store(wire::Overview::Tag& stored) const {
  std::vector<Sample> samples = thinner_.held();
  if (rows_ != 0) {
    samples.push_back(last_);
  }
  stored.set_kind(static_cast<std::uint32_t>(kind));
  stored.set_description(description);
  stored.set_shift(thinner_.shift());
  stored.set_rows(rows_);
  append_structs(*stored.mutable_samples(), std::span<const Sample>(samples));
  for (const Sample& sample : kind != Kind::scalar ? samples : std::vector<Sample>()) {
    stored.add_events(event_at(sample));
  }
}

bool ThinnedCurve::add_again(const Sample& sample, Repeat repeat) {
  if (rows_ == 0 || sample.step != last_.step) {
    const bool fine = cut(sample.step);
    add_rising(sample);
    return fine;
  }
  rows_ = repeat == Repeat::joins ? rows_ + 1 : 1;
  const double share = 1 / static_cast<double>(rows_);
  last_ = rows_ == 1 ? sample
                     : Sample::of(sample.position, sample.step,
                                  (last_.value * (1 - share)) + (sample.value * share));
  return true;
}

bool ThinnedCurve::cut(std::int64_t step) {
  if (std::exchange(rows_, 0) != 0) {
    thinner_.add(last_);
  }
  const bool fine = thinner_.cut(step);
  const std::optional<Sample> left = thinner_.last();
  highest_before_ = left ? std::optional(left->step) : std::nullopt;
  return fine;
}

std::uint64_t ThinnedCurve::hold(std::string event) {
  if (events_.size() > 2 * thinner_.held_count()) {
    decltype(events_) needed;
    for (const Sample& sample : thinner_.held()) {
      needed.insert(events_.extract(sample.position));
    }
    needed.insert(events_.extract(last_.position));
    events_ = std::move(needed);
  }
  events_[held_] = std::move(event);
  return held_++;
}

std::vector<ThinnedCurve::Sample> ThinnedCurve::chosen() const {
  Thinner all = thinner_;
  if (rows_ != 0) {
    all.add(last_);
  }
  return all.chosen();
}

std::optional<ThinnedCurve::Sample> ThinnedCurve::last() const {
  return rows_ != 0 ? last_ : thinner_.last();
}

bool ThinnedCurve::has_all_of(StepRange steps) const {
  if (steps == StepRange() || (thinner_.has_all() && thinner_.held_count() <= limit_of(kind))) {
    return true;
  }
  return steps.first == steps.last &&
         std::ranges::binary_search(chosen(), steps.first, {}, &Sample::step);
}

void ThinnedCurves::add(const EventParser& parsed) {
  const Event& event = parsed.event;
  const auto& fields = parsed.workers;
  if (parsed.writer) {
    is_old_ = !fields.mark || place_in(*fields.mark).format < Place::present_format;
    file_began_ = event.wall_time;
  } else if (event.restart && !are_true) {
    (is_old_ ? needs_reading_again : unsettled) = true;
  } else if (fields.values) {
    unsettled = true;
  } else if (fields.bookmark) {
    const auto bookmark = read_bookmark(*fields.bookmark);
    unsettled = !bookmark || bookmark->partial || !bookmark->settled();
  } else if (event.values.empty()) {
    add_profile(event);
  }
  for (const std::string_view tag : are_true ? std::vector<std::string_view>() : parsed.erased) {
    if (curves_.find(tag) != nullptr && !curve_of(tag, Kind::scalar).cut(event.step)) {
      needs_reading_again = true;
    }
  }
  for (std::size_t index = 0; index < event.values.size(); ++index) {
    if (!only_ || event.values[index].tag == *only_) {
      add_value(parsed, index);
    }
  }
}

void ThinnedCurves::add_value(const EventParser& parsed, std::size_t index) {
  const Event& event = parsed.event;
  const EventValue& value = event.values[index];
  ThinnedCurve& curve = curve_of(value.tag, value.kind);
  if (curve.kind != value.kind) {
    return;
  }
  auto sample = sample_of(parsed, index, std::bit_cast<std::uint64_t>(event.wall_time));
  const bool makes_curve = facts_of(value.kind).makes_curve;
  const bool is_scalar = value.kind == Kind::scalar;
  constexpr std::uint64_t metadata = 9;
  if (!makes_curve || (curve.description.empty() &&
                       (!is_scalar || (!curve.last() && field_in(value.bytes, metadata))))) {
    curve.description = event_with(event, value);
  }
  if (!makes_curve) {
    curve.cut(lowest_step);
  }
  if (!is_scalar) {
    sample.position = curve.hold(event_with(event, value));
  }
  add(curve, value.kind, sample, is_scalar && !event.replaces && !is_folded(parsed, is_old_));
}

void ThinnedCurves::add_again(ThinnedCurve& curve, const Thinner::Sample& sample, bool is_row) {
  const auto last = curve.last();
  const bool joins = is_row && last && last->step == sample.step &&
                     (are_true || std::bit_cast<double>(last->position) >= file_began_);
  if (is_row && !joins && !are_true) {
    (is_old_ ? needs_reading_again : unsettled) = true;
  }
  using Repeat = ThinnedCurve::Repeat;
  if (!curve.add_again(sample, joins ? Repeat::joins : Repeat::replaces)) {
    needs_reading_again = true;
  }
}

/// That of a graph has a field of its own, with its tag inside.
void ThinnedCurves::add_profile(const Event& event) {
  if (const auto profile = field_in(event.bytes, 9); profile && !only_) {
    const std::string tag = repair_utf8(field_in(profile, 1).value_or(""));
    if (ThinnedCurve& curve = curve_of(tag, Kind::graph); curve.kind == Kind::graph) {
      curve.description = event.bytes;
      curve.cut(lowest_step);
      curve.add_rising(Thinner::Sample::of(curve.hold(curve.description), event.step, 0));
    }
  }
}

std::uint64_t ThinnedCurve::bytes() const noexcept {
  return thinner_.held_count() * (sizeof(Sample) + (events_.empty() ? 0 : description.size()));
}

void ThinnedCurves::tidy() {
  for (auto& entry : curves_) {
    entry.value.tidy();
  }
}

std::uint64_t ThinnedCurves::bytes() const noexcept {
  std::uint64_t sum = 0;
  for (const auto& entry : curves_) {
    sum += entry.value.bytes();
  }
  return sum;
}

void ThinnedCurves::store(wire::Overview& stored) const {
  stored.set_file_began(file_began_);
  stored.set_is_old(is_old_);
  stored.set_unsettled(unsettled);
  for (const auto& entry : curves_) {
    wire::Overview::Tag& tag = *stored.add_tags();
    tag.set_name(entry.tag);
    entry.value.store(tag);
  }
}

void ThinnedCurves::restore(const wire::Overview& stored) {
  is_old_ = stored.is_old();
  file_began_ = stored.file_began();
  unsettled = stored.unsettled();
  for (const wire::Overview::Tag& tag : stored.tags()) {
    curves_.get(tag.name(), [&tag] { return ThinnedCurve(tag); });
  }
}

}  // namespace ringscribe::detail
