#include "encode/place.hpp"

#include <cmath>

#include "event.pb.h"
#include "workers.pb.h"

namespace ringscribe::detail {

std::string mark_field(const Place& place) {
  wire::WorkerFields fields;
  wire::Mark& mark = *fields.mutable_mark();
  mark.set_role(static_cast<wire::Mark::Role>(place.role));
  mark.set_opened(place.opened);
  mark.set_process(place.process);
  mark.set_rank(place.rank);
  mark.set_world_size(place.world_size);
  mark.set_stable(place.stable);
  mark.set_locked(place.locked);
  mark.set_flush_interval(place.flush_interval);
  mark.set_number(place.number);
  mark.set_parent_opened(place.parent_opened);
  return fields.SerializeAsString();
}

Place place_in(std::string_view bytes) {
  wire::Mark mark;
  if (!mark.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !wire::Mark::Role_IsValid(mark.role())) {
    return {};
  }
  const bool ranked = mark.rank() >= 0 && mark.rank() < mark.world_size();
  const auto time = [](double seconds) { return std::isfinite(seconds) ? seconds : 0; };
  return {.role = static_cast<Place::Role>(mark.role()),
          .opened = time(mark.opened()),
          .process = mark.process(),
          .rank = ranked ? mark.rank() : 0,
          .world_size = ranked ? mark.world_size() : 0,
          .stable = mark.stable(),
          .locked = mark.locked(),
          .flush_interval = time(mark.flush_interval()),
          .number = mark.number(),
          .parent_opened = time(mark.parent_opened())};
}

std::string closed_event(double wall_time) {
  wire::Event event;
  event.set_wall_time(wall_time);
  wire::WorkerFields fields;
  fields.set_closed(true);
  return event.SerializeAsString() + fields.SerializeAsString();
}

}  // namespace ringscribe::detail
