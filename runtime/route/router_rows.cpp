// The router's way for the calls of a `Row`. While all its tags go straight to the file, an event
// is a copy of bytes that were made once, with the numbers put in.

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "enqueue/cargo.hpp"
#include "media/elements.hpp"
#include "route/router.hpp"

namespace ringscribe::detail {
namespace {

template <class T>
void put_numbers(const char* values, std::span<const std::uint32_t> places, char* entries) {
#pragma GCC unroll 4
  for (const std::uint32_t place : places) {
    store(entries + place, static_cast<float>(load<T>(values)));
    values += sizeof(T);
  }
}

}  // namespace

const Router::RowForm& Router::form_of(const Series& row) {
  if (const auto known = row_forms_.find(row.id()); known != row_forms_.end()) {
    return known->second;
  }
  RowForm form;
  for (const Series* const series : row.row->series) {
    const ScalarEntry& entry = track(series->id()).entry;
    form.entries.resize(form.entries.size() + entry.size());
    entry.write(&form.entries[form.entries.size() - entry.size()], 0);
    form.places.push_back(static_cast<std::uint32_t>(form.entries.size() - sizeof(float)));
    form.ids.push_back(series->id());
  }
  return row_forms_.emplace(row.id(), std::move(form)).first->second;
}

void Router::add_row(const Slot& slot, const ArrayView& values, const ArrayView& mask,
                     Origin origin) {
  const std::vector<Series*>& members = series(slot.header.series()).row->series;
  row_slots_.clear();
  Chunks<std::uint8_t> flags(mask);
  for_each_chunk(values, [&](std::span<const double> chunk, std::size_t first) {
    const auto kept = mask.size() != 0 ? flags.from(first) : std::span<const std::uint8_t>();
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      if (kept.empty() || kept[i] != 0) {
        Slot& one = row_slots_.emplace_back(slot);
        one.header.set_series(members[first + i]->id());
        one.value = std::bit_cast<std::uint64_t>(chunk[i]);
      }
    }
  });
  if (row_slots_.empty()) {
    throw std::runtime_error("a mask was changed while its call was being made");
  }
  add_group(row_slots_, wall_time_of(slot), origin);
}

bool Router::open_row(const Slot& slot, Origin origin) {
  // This closes the row that is open. Its tags have lower ids than it has, and so have tracks.
  const Series& row = series(slot.header.series());
  const auto is_direct = [&](const Series* one) {
    const Track& found = tracks_[one->id()];
    return found.is_direct_for(origin) && slot.step > found.last.position;
  };
  if (writer_.options.exact_scalars || !std::ranges::all_of(row.row->series, is_direct)) {
    return false;
  }
  open_.numbers.resize(std::max(open_.numbers.size(), row.row->series.size()));
  open_.last_values.resize(cargo_of(slot).bytes);
  open_.form = &form_of(row);
  open_.worker = origin.worker;
  open_.calls = 0;
  return true;
}

void Router::add_row(const Slot& slot, Origin origin) {
  const Cargo cargo = cargo_of(slot);
  const char* const values = bytes_after(slot);
  const bool goes_on = open_.form != nullptr && slot.header == open_.last.header &&
                       slot.value == open_.last.value && slot.step > open_.last.step &&
                       origin.worker == open_.worker && open_.calls != 0;
  if (!goes_on && !open_row(slot, origin)) {
    add_row(slot, {values, cargo.dtype, cargo.bytes / element_size(cargo.dtype)}, {}, origin);
    return;
  }
  const RowForm& form = *open_.form;
  const EventHead head{wall_time_of(slot), slot.step, form.entries.size()};
  char* const entries = head.write(segments_.append(head.event_size()));
  std::ranges::copy(form.entries, entries);
  if (cargo.dtype == DType::float32) {
    put_numbers<float>(values, form.places, entries);
  } else if (cargo.dtype == DType::float64) {
    put_numbers<double>(values, form.places, entries);
  } else {
    convert_elements(values, cargo.dtype, {open_.numbers.data(), form.ids.size()});
    put_numbers<double>(reinterpret_cast<char*>(open_.numbers.data()), form.places, entries);
  }
  std::memcpy(open_.last_values.data(), values, cargo.bytes);
  open_.last = slot;
  ++open_.calls;
}

[[gnu::noinline]] void Router::close_open_row() noexcept {
  const std::vector<std::uint32_t>& ids = std::exchange(open_.form, nullptr)->ids;
  if (open_.calls == 0) {
    return;
  }
  const Slot& last = open_.last;
  convert_elements(open_.last_values.data(), cargo_of(last).dtype,
                   {open_.numbers.data(), ids.size()});
  for (std::size_t i = 0; i < ids.size(); ++i) {
    Track& found = tracks_[ids[i]];
    found.last = {last.step, wall_time_of(last), open_.numbers[i], 1};
    found.series->recorded.add(open_.calls);
  }
}

}  // namespace ringscribe::detail
