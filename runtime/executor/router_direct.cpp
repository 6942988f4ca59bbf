// The router's loops for scalars that go straight to the buffer. Every store of a byte might change
// any member, as far as the compiler knows, so they keep their state in local variables.

#include <bit>

#include "executor/router.hpp"

namespace ringscribe::detail {

std::size_t Router::add_direct(std::span<const Slot> slots, const StampClock& clock, double& last,
                               Origin origin) {
  const std::span room = segments_.room();
  if (room.size() < QuickScalar::reach) {
    return 0;
  }
  const StampClock stamps = clock;
  const std::span tracks(tracks_);
  const SlotHeader first = slots.front().header;
  const char* const limit = &room[room.size() - QuickScalar::reach];
  char* out = room.data();
  double latest = last;
  const Slot* slot = slots.data();
  const Slot* const end = slot + slots.size();
  for (bool going = true; going && slot != end;) {
    const SlotHeader header = slot->header;
    if (!header.same_sender_and_kind(first) || header.series() >= tracks.size()) {
      break;
    }
    Track& found = tracks[header.series()];
    if (!found.is_direct_for(origin) || !found.quick.usable()) {
      break;
    }
    const Slot* const start = slot;
    std::int64_t step = found.step;
    do {
      const double wall_time = stamps.wall_time(*slot, latest);
      if (slot->step == step || out > limit || !QuickScalar::takes(wall_time, slot->step))
          [[unlikely]] {
        going = false;
        break;
      }
      step = slot->step;
      out = found.quick.write(out, wall_time, step, std::bit_cast<double>(slot->value));
    } while (++slot != end && slot->header == header);
    found.step = step;
    found.series->recorded.add(static_cast<std::uint64_t>(slot - start));
  }
  last = latest;
  const auto taken = static_cast<std::size_t>(slot - slots.data());
  segments_.extend(out, taken);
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
    if (!found.is_direct_for(origin) || !found.quick.usable() || room.size() < QuickScalar::reach) {
      continue;
    }
    const QuickScalar quick = found.quick;
    const char* const limit = &room[room.size() - QuickScalar::reach];
    const std::size_t start = row;
    char* out = room.data();
    std::int64_t step = like.step;
    for (; row < steps.size() && steps[row] != step && out <= limit &&
           QuickScalar::takes(wall_time, steps[row]);
         ++row) {
      step = steps[row];
      out = quick.write(out, wall_time, step, values[row]);
    }
    found.step = step;
    found.series->recorded.add(row - start);
    segments_.extend(out, row - start);
  }
}

}  // namespace ringscribe::detail
