// The router's loops for scalars that go straight to the buffer. Every store of a byte might change
// any member, as far as the compiler knows, so they keep their state in local variables.

#include <bit>

#include "executor/router.hpp"

namespace ringscribe::detail {
namespace {

/// Where records go, and how far they have got.
struct DirectOutput {
  char* next;
  /// The last place at which one may begin.
  const char* limit;
};

/// Writes the first slots, as long as they have one header and no step repeats. `step` is that of
/// the tag's last point. Returns how many.
[[RINGSCRIBE_QUICK_TARGET]] std::size_t write_slots(std::span<const Slot> slots,
                                                    const QuickScalar& quick,
                                                    const StampClock& clock, double& last,
                                                    std::int64_t& step, DirectOutput& output) {
  const StampClock stamps = clock;
  Slot slot = slots.front();
  const SlotHeader header = slot.header;
  auto [out, limit] = output;
  double latest = last;
  std::int64_t previous = step;
  std::size_t count = 0;
  for (; count < slots.size() && slots[count].header == header && out <= limit; ++count) {
    slot = {header, slots[count].stamp, slots[count].step, slots[count].value};
    const double wall_time = stamps.wall_time(slot, latest);
    if (slot.step == previous || !QuickScalar::takes(wall_time, slot.step)) [[unlikely]] {
      break;
    }
    previous = slot.step;
    out = quick.write(out, wall_time, slot.step, std::bit_cast<double>(slot.value));
  }
  last = latest;
  step = previous;
  output.next = out;
  return count;
}

/// The same for rows.
[[RINGSCRIBE_QUICK_TARGET]] std::size_t write_rows(std::span<const std::int64_t> steps,
                                                   const double* values, QuickScalar quick,
                                                   double wall_time, std::int64_t& step,
                                                   DirectOutput& output) {
  auto [out, limit] = output;
  std::int64_t previous = step;
  std::size_t count = 0;
  for (; count < steps.size() && steps[count] != previous && out <= limit &&
         QuickScalar::takes(wall_time, steps[count]);
       ++count) {
    previous = steps[count];
    out = quick.write(out, wall_time, previous, values[count]);
  }
  step = previous;
  output.next = out;
  return count;
}

}  // namespace

std::size_t Router::add_direct(std::span<const Slot> slots, const StampClock& clock, double& last,
                               Origin origin) {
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
    run = write_slots(slots.subspan(taken), found.quick, clock, last, found.step, output);
    found.series->recorded.add(run);
  }
  if (taken != 0) {
    segments_.extend(output.next, taken);
  }
  return taken;
}

void Router::add_rows(Slot like, std::span<const std::int64_t> steps,
                      std::span<const double> values, double wall_time, Origin origin) {
  for (std::size_t row = 0; row < steps.size();) {
    like.step = steps[row];
    like.value = std::bit_cast<std::uint64_t>(values[row++]);
    add_scalar(like, wall_time, origin);

    Track& found = tracks_[like.header.series()];
    const std::span room = segments_.room();
    if (found.is_direct_for(origin) && found.quick.usable() && room.size() >= QuickScalar::reach) {
      DirectOutput output{room.data(), &room[room.size() - QuickScalar::reach]};
      const std::size_t run = write_rows(steps.subspan(row), values.data() + row, found.quick,
                                         wall_time, found.step, output);
      found.series->recorded.add(run);
      segments_.extend(output.next, run);
      row += run;
    }
  }
}

}  // namespace ringscribe::detail
