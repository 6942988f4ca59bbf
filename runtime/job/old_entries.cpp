// The values in the two kinds of event that only format 2 has.
#include <algorithm>

#include "curve/value_log.hpp"
#include "job/entries.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

/// Values with the count, the sum and the extremes of a part, which is all that is left of them.
void add_values_like(const wire::Part& part, Reduce reduce, Batch& batch) {
  constexpr std::uint64_t most = 1U << 24U;
  const std::uint64_t count = std::min(part.count(), most);
  const double weight = part.weight() / static_cast<double>(count);
  const double sum = weight != 0 ? part.sum() / weight : 0;
  const auto add = [&](double number) {
    batch.values.push_back({part.step(), part.wall_time(), number, weight});
  };
  const double others = (sum - part.min() - part.max()) / (static_cast<double>(count) - 2);
  const bool by_extremes = reduce == Reduce::min || reduce == Reduce::max;
  if (count >= 2 && (by_extremes || (count == 2 ? sum == part.min() + part.max()
                                                : others >= part.min() && others <= part.max()))) {
    add(part.min());
    add(part.max());
    for (std::uint64_t i = 2; i < count; ++i) {
      add(by_extremes ? part.min() : others);
    }
    return;
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    add(sum / static_cast<double>(count));
  }
}

}  // namespace

void Entries::take_raw(const Session& session, const EventParser& parsed, Listener& listener) {
  const auto& raw = parsed.workers.raw;
  if (!raw) {
    return;
  }
  std::vector<EventValue> values;
  raw->append_to(values);
  Batch batch;
  batch.unordered = true;
  batch.rewinds = raw->starts;
  for (const EventValue& value : values) {
    batch.values.push_back(
        {parsed.event.step, parsed.event.wall_time, value.number.value_or(0), 1});
  }
  const Tag& tag = tag_of(raw->tag);
  has_values_ = true;
  listener.on_values(session, tag.number, tag.bare, batch, false);
}

void Entries::take_contribution(const Session& session, std::string_view bytes,
                                Listener& listener) {
  wire::Contribution given;
  // That of a distribution's total is refused here, and its intervals make the same.
  const auto series =
      given.ParseFromString(std::string(bytes)) ? read_declaration(given.series()) : std::nullopt;
  if (!series || series->is_media()) {
    return;
  }
  Batch batch;
  batch.unordered = true;
  batch.rewinds = given.rewinds();
  for (const wire::Part& part : given.parts()) {
    if (auto cell = read_cell(part); cell && !series->in_cells()) {
      add_values_like(part, series->options.reduce, batch);
    } else if (cell) {
      if (series->kind == Kind::scalar) {
        cell->weight = static_cast<double>(cell->count);
      }
      batch.push_back(series->options.position_of(part.step(), part.wall_time()), *std::move(cell));
    }
  }
  has_values_ = has_values_ || !batch.values.empty();
  listener.on_values(session, tag_of(series->tag).number, *series, batch, false);
}

}  // namespace ringscribe::detail
