#include "executor/batches.hpp"

#include <bit>
#include <utility>
#include <vector>

#include "encode/elements.hpp"

namespace ringscribe::detail {

std::int64_t route_rows(Router& router, const Slot& slot, const Payload& payload, double wall_time,
                        Origin origin) {
  const ArrayView& kept = payload.arrays[1];
  const std::span columns = std::span(payload.arrays).subspan(2);
  Chunks<std::int64_t> all_steps(payload.arrays[0]);
  Chunks<double> all_values(columns[0]);
  std::vector<Slot> group(columns.size(), slot);
  group[0].header.set_kind(SlotKind::scalar);
  for (std::size_t i = 1; i < group.size(); ++i) {
    group[i] = group[0];
    group[i].header.set_series(payload.more_series[i - 1]->id());
  }
  std::int64_t last_step = 0;
  for (std::size_t first = 0; first < columns[0].size(); first += Chunks<double>::most) {
    const std::span steps = all_steps.from(first);
    const std::span values = all_values.from(first);
    last_step = steps.back();
    if (columns.size() == 1 && kept.size() == 0) {
      router.add_rows(group[0], steps, values, wall_time, origin);
      continue;
    }
    for (std::size_t row = 0; row < steps.size(); ++row) {
      if (kept.size() != 0 && static_cast<const std::uint8_t*>(kept.data())[first + row] == 0) {
        continue;
      }
      for (std::size_t i = 0; i < group.size(); ++i) {
        double value = values[row];
        if (i != 0) {
          read_doubles(columns[i], first + row, {&value, 1});
        }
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
  router.add_pool(slot, std::move(values), wall_time, origin);
}

}  // namespace ringscribe::detail
