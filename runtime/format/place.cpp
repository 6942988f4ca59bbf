#include "format/place.hpp"

#include <bit>
#include <cmath>

#include "base/utf8.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

std::optional<Ending> ending_in(const wire::Mark& mark) {
  const wire::Ending& given = mark.ending();
  if (!mark.has_ending() || !wire::Ending::How_IsValid(given.how())) {
    return std::nullopt;
  }
  return Ending{static_cast<Ending::How>(given.how()),
                repair_utf8(given.why().substr(0, given.why().find('\0'))), given.size()};
}

}  // namespace

std::uint64_t Place::session() const noexcept {
  constexpr std::uint64_t odd = 0x9E37'79B9'7F4A'7C15;
  return std::bit_cast<std::uint64_t>(opened) ^
         ((process + static_cast<std::uint64_t>(rank)) * odd);
}

std::string mark_field(const Place& place) {
  wire::WorkerFields fields;
  wire::Mark& mark = *fields.mutable_mark();
  mark.set_role(static_cast<wire::Mark::Role>(place.role));
  mark.set_opened(place.opened);
  mark.set_process(place.process);
  mark.set_rank(place.rank);
  mark.set_world_size(place.world_size);
  mark.set_number(place.number);
  mark.set_parent_opened(place.parent_opened);
  mark.set_format(place.format);
  mark.set_joining(static_cast<wire::Mark::Joining>(place.joining));
  mark.set_found_run_free(place.found_run_free);
  mark.set_resumed(place.resumed);
  mark.set_sub_run(place.sub_run);
  mark.set_part(place.part);
  mark.set_size_before(place.size_before);
  mark.set_trial(place.trial);
  mark.set_serial(place.serial);
  mark.set_folded_above(place.folded_above);
  if (place.ending) {
    constexpr std::size_t room_for_why = 56;
    wire::Ending& ending = *mark.mutable_ending();
    ending.set_how(static_cast<wire::Ending::How>(place.ending->how));
    ending.set_size(place.ending->size);
    ending.mutable_why()->assign(place.ending->why).resize(room_for_why);
  }
  return fields.SerializeAsString();
}

Place place_in(std::string_view bytes) {
  wire::Mark mark;
  if (!mark.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !wire::Mark::Role_IsValid(mark.role()) || !wire::Mark::Joining_IsValid(mark.joining())) {
    return {.format = 0};
  }
  const bool ranked = mark.rank() >= 0 && mark.rank() < mark.world_size();
  const auto time = [](double seconds) { return std::isfinite(seconds) ? seconds : 0; };
  return {.role = static_cast<Place::Role>(mark.role()),
          .opened = time(mark.opened()),
          .process = mark.process(),
          .rank = ranked ? mark.rank() : 0,
          .world_size = ranked ? mark.world_size() : 0,
          .number = mark.number(),
          .parent_opened = time(mark.parent_opened()),
          .format = mark.format(),
          .joining = static_cast<Place::Joining>(mark.joining()),
          .found_run_free = mark.found_run_free(),
          .resumed = mark.resumed(),
          .sub_run = mark.sub_run(),
          .part = mark.part(),
          .size_before = mark.size_before(),
          .trial = mark.trial(),
          .serial = mark.serial(),
          .ending = ending_in(mark),
          .folded_above = mark.folded_above()};
}

}  // namespace ringscribe::detail
