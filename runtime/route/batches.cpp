#include "route/batches.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>
#include <vector>

#include "media/elements.hpp"

namespace ringscribe::detail {
namespace {

// The arrays of a payload of rows. Either kind of flags is empty if it leaves out nothing.
constexpr std::size_t steps_at = 0;
constexpr std::size_t kept_at = 1;
constexpr std::size_t late_mask_at = 2;
constexpr std::size_t columns_at = 3;

/// A scalar slot for each of the payload's series, without its value.
std::vector<Slot> slots_of(Slot slot, const Payload& payload) {
  slot.header.set_kind(SlotKind::scalar);
  std::vector<Slot> group{slot};
  for (const Series* const series : payload.more_series) {
    group.emplace_back(slot).header.set_series(series->id());
  }
  return group;
}

double element_of(const ArrayView& array, std::size_t index) noexcept {
  double value = 0;
  read_doubles(array, index, {&value, 1});
  return value;
}

}  // namespace

std::uint64_t apply_late_mask(const Slot& slot, Payload& payload) {
  if (slot.header.kind() == SlotKind::pool_block || slot.header.kind() == SlotKind::row) {
    const ArrayView& mask = payload.arrays[1];
    bool any = mask.size() == 0;
    for_each_chunk<std::uint8_t>(mask, [&any](std::span<const std::uint8_t> flags) {
      any = any || std::ranges::any_of(flags, std::identity());
    });
    return any ? 0 : 1;
  }
  if (slot.header.kind() != SlotKind::rows || payload.arrays[late_mask_at].size() == 0) {
    return 0;
  }
  std::vector<std::uint8_t> flags(payload.arrays[late_mask_at].size());
  read_flags(payload.arrays[late_mask_at], 0, flags);
  ArrayView& kept = payload.arrays[kept_at];
  for (std::size_t row = 0; row < kept.size(); ++row) {
    flags[row] &= static_cast<const std::uint8_t*>(kept.data())[row];
  }
  const auto left_out = slot.step - std::ranges::count(flags, 1);
  kept = std::move(flags);
  return static_cast<std::uint64_t>(left_out);
}

bool has_non_finite_scalar(const Slot& slot, const Payload& payload) noexcept {
  const SlotKind kind = slot.header.kind();
  std::span values(payload.arrays);
  const ArrayView* mask = nullptr;
  if (kind == SlotKind::rows || kind == SlotKind::pool_block || kind == SlotKind::row) {
    mask = values[1].size() != 0 ? &values[1] : nullptr;
    values = kind == SlotKind::rows ? values.subspan(columns_at) : values.first(1);
  } else if (values.front().rank() != 0) {
    return false;  // A histogram.
  }
  bool any = false;
  for (const ArrayView& array : values) {
    for_each_value(array, mask, [&any](double value) {
      any = any || is_non_finite(std::bit_cast<std::uint64_t>(value));
    });
  }
  return any;
}

void route_late(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                Origin origin) {
  std::vector<Slot> group = slots_of(slot, payload);
  for (std::size_t i = 0; i < group.size(); ++i) {
    group[i].value = std::bit_cast<std::uint64_t>(element_of(payload.arrays[i], 0));
  }
  if (payload.arrays.size() > group.size()) {
    router.add_weighted(group[0], element_of(payload.arrays.back(), 0), wall_time, origin);
  } else if (group.size() == 1) {
    router.add_scalar(group[0], wall_time, origin);
  } else {
    router.add_group(group, wall_time, origin);
  }
}

std::int64_t route_rows(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                        Origin origin) {
  const ArrayView& kept = payload.arrays[kept_at];
  const std::span columns = std::span(payload.arrays).subspan(columns_at);
  Chunks<std::int64_t> all_steps(payload.arrays[steps_at]);
  Chunks<double> all_values(columns[0]);
  std::vector<Slot> group = slots_of(slot, payload);
  std::int64_t last_step = 0;
  for (std::size_t first = 0; first < columns[0].size(); first += Chunks<double>::most) {
    const std::span steps = all_steps.from(first);
    const std::span values = all_values.from(first);
    last_step = steps.back();
    if (columns.size() == 1 && kept.size() == 0) {
      router.add_points(group[0], steps, values, wall_time, origin);
      continue;
    }
    for (std::size_t row = 0; row < steps.size(); ++row) {
      if (kept.size() != 0 && static_cast<const std::uint8_t*>(kept.data())[first + row] == 0) {
        continue;
      }
      for (std::size_t i = 0; i < group.size(); ++i) {
        const double value = i == 0 ? values[row] : element_of(columns[i], first + row);
        group[i].step = steps[row];
        group[i].value = std::bit_cast<std::uint64_t>(value);
      }
      group.size() == 1 ? router.add_scalar(group[0], wall_time, origin)
                        : router.add_group(group, wall_time, origin);
    }
  }
  return last_step;
}

void route_pool(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                Origin origin) {
  const ArrayView& mask = payload.arrays[1];
  std::vector<double> values;
  values.reserve(mask.size() != 0 ? 0 : payload.arrays[0].size());
  for_each_value(payload.arrays[0], mask.size() != 0 ? &mask : nullptr,
                 [&values](double value) { values.push_back(value); });
  router.add_pool(slot, values, wall_time, origin);
}

}  // namespace ringscribe::detail
