#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "curve/event_sink.hpp"
#include "format/scalar_event.hpp"

namespace ringscribe::detail {

/// Gathers each thread's scalars of one step into one event.
class Packer {
 public:
  explicit Packer(EventSink& sink) : sink_(sink) {}

  /// Returns room for `size` bytes of entries in the event of the worker and the step. The event
  /// has the wall time of its first point; with `own_time`, a point joins only one of its own time.
  char* extend(std::uint32_t worker, const EventHead& point, std::uint64_t calls, bool own_time);
  void write_all();

 private:
  struct Pack {
    std::int64_t step = 0;
    double wall_time = 0;
    std::uint64_t calls = 0;
    std::string entries;
  };

  void write(Pack& pack);

  EventSink& sink_;
  /// By thread.
  std::map<std::uint32_t, Pack> packs_;
};

}  // namespace ringscribe::detail
