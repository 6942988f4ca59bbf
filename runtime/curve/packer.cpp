#include "curve/packer.hpp"

namespace ringscribe::detail {

char* Packer::extend(std::uint32_t worker, const EventHead& point, std::uint64_t calls,
                     bool own_time) {
  constexpr std::size_t largest = std::size_t{1} << 20;
  Pack& pack = packs_[worker];
  if (pack.step != point.step || (own_time && pack.wall_time != point.wall_time) ||
      pack.entries.size() > largest) {
    write(pack);
  }
  const std::size_t end = pack.entries.size();
  if (end == 0) {
    pack.step = point.step;
    pack.wall_time = point.wall_time;
  }
  pack.entries.resize(end + point.entries_size);
  pack.calls += calls;
  return &pack.entries[end];
}

void Packer::write(Pack& pack) {
  if (!pack.entries.empty()) {
    const EventHead head{pack.wall_time, pack.step, pack.entries.size()};
    pack.entries.copy(head.write(sink_.append(head.event_size(), pack.calls)), head.entries_size);
    pack.entries.clear();
    pack.calls = 0;
  }
}

void Packer::write_all() {
  for (auto& [thread, pack] : packs_) {
    write(pack);
  }
  packs_.clear();
}

}  // namespace ringscribe::detail
