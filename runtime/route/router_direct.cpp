// The router's loops for scalars that go straight to the buffer. Every store of a byte might change
// any member, as far as the compiler knows, so they keep their state in local variables.

#include <bit>

#include "route/router.hpp"

namespace ringscribe::detail {
namespace {

/// Where records go, and how far they have got.
struct DirectOutput {
  char* next;
  /// The last place at which one may begin.
  const char* limit;
};

/// Writes the first slots, as long as they have one header and their steps rise. `point` is the
/// tag's last. Returns how many.
[[RINGSCRIBE_QUICK_TARGET]] std::size_t write_slots(std::span<const Slot> slots,
                                                    const QuickScalar& quick, Value& point,
                                                    DirectOutput& output) {
  Slot slot = slots.front();
  const SlotHeader header = slot.header;
  auto [out, limit] = output;
  std::int64_t previous = point.position;
  double time = point.time;
  std::size_t count = 0;
  for (; count < slots.size() && slots[count].header == header && out <= limit; ++count) {
    slot = {header, slots[count].stamp, slots[count].step, slots[count].value};
    const double wall_time = wall_time_of(slot);
    if (slot.step <= previous || !QuickScalar::takes(wall_time, slot.step)) [[unlikely]] {
      break;
    }
    previous = slot.step;
    time = wall_time;
    out = quick.write(out, wall_time, slot.step, std::bit_cast<double>(slot.value));
  }
  if (count != 0) {
    point = {previous, time, std::bit_cast<double>(slots[count - 1].value), 1};
  }
  output.next = out;
  return count;
}

/// The same for arrays.
[[RINGSCRIBE_QUICK_TARGET]] std::size_t write_points(std::span<const std::int64_t> steps,
                                                     const double* values, QuickScalar quick,
                                                     double wall_time, Value& point,
                                                     DirectOutput& output) {
  auto [out, limit] = output;
  std::int64_t previous = point.position;
  std::size_t count = 0;
  for (; count < steps.size() && steps[count] > previous && out <= limit &&
         QuickScalar::takes(wall_time, steps[count]);
       ++count) {
    previous = steps[count];
    out = quick.write(out, wall_time, previous, values[count]);
  }
  if (count != 0) {
    point = {previous, wall_time, values[count - 1], 1};
  }
  output.next = out;
  return count;
}

/// Gathers the first slots for the log, as long as they have one header. Returns how many.
std::size_t gather_slots(std::span<const Slot> slots, std::vector<Value>& values) {
  const SlotHeader header = slots.front().header;
  std::size_t count = 1;
  for (const std::size_t most = std::min(slots.size(), ValueLogger::most_gathered);
       count < most && slots[count].header == header;) {
    ++count;
  }
  values.resize(values.size() + count);
  auto out = values.end() - static_cast<std::ptrdiff_t>(count);
  for (const Slot& slot : slots.first(count)) {
    *out++ = {slot.step, wall_time_of(slot), std::bit_cast<double>(slot.value), 1};
  }
  return count;
}

}  // namespace

std::size_t Router::add_direct(std::span<const Slot> slots, Origin origin) {
  close_row();
  if (const Track& found = tracks_[slots.front().header.series()]; found.logs_for(origin)) {
    const std::size_t count = gather_slots(slots, found.gathering->batch.values);
    found.series->recorded.add(count);
    found.gathering->calls += count;
    logger_.log_if_full(*found.gathering);
    return count;
  }
  const std::span room = segments_.room();
  if (room.size() < QuickScalar::reach) {
    return 0;
  }
  DirectOutput output{room.data(), &room[room.size() - QuickScalar::reach]};
  std::size_t taken = 0;
  for (std::size_t run = 1; run != 0 && taken < slots.size(); taken += run) {
    const SlotHeader header = slots[taken].header;
    if (!header.same_sender_and_kind(slots.front().header) || header.series() >= tracks_.size()) {
      break;
    }
    Track& found = tracks_[header.series()];
    if (!found.is_direct_for(origin) || !found.quick.usable()) {
      break;
    }
    run = write_slots(slots.subspan(taken), found.quick, found.last, output);
    found.series->recorded.add(run);
  }
  if (taken != 0) {
    segments_.extend(output.next, taken);
  }
  return taken;
}

void Router::add_points(Slot like, std::span<const std::int64_t> steps,
                        std::span<const double> values, double wall_time, Origin origin) {
  for (std::size_t row = 0; row < steps.size();) {
    like.step = steps[row];
    like.value = std::bit_cast<std::uint64_t>(values[row++]);
    add_scalar(like, wall_time, origin);

    Track& found = tracks_[like.header.series()];
    const std::span room = segments_.room();
    if (found.is_direct_for(origin) && found.quick.usable() && room.size() >= QuickScalar::reach) {
      DirectOutput output{room.data(), &room[room.size() - QuickScalar::reach]};
      const std::size_t run = write_points(steps.subspan(row), values.data() + row, found.quick,
                                           wall_time, found.last, output);
      found.series->recorded.add(run);
      segments_.extend(output.next, run);
      row += run;
    } else if (found.logs_for(origin)) {
      found.series->recorded.add(steps.size() - row);
      for (; row < steps.size(); ++row) {
        logger_.append(*found.gathering, {steps[row], wall_time, values[row], 1});
      }
    }
  }
}

}  // namespace ringscribe::detail
