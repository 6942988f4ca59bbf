#include "order/pool.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "event.pb.h"
#include "workers.pb.h"

namespace ringscribe::detail {

Pool::Pool(std::vector<double> values)
    : weight(static_cast<double>(values.size())), raw(std::move(values)) {
  for (const double value : raw) {
    totals.add(value, false);
  }
}

void Pool::pool_with(const Attachment& attachment) {
  const auto& other = dynamic_cast<const Pool&>(attachment);
  totals.add(other.totals);
  weight += other.weight;
}

void write_raw_values(EventSink& sink, const std::string& tag, const Point& at,
                      std::span<const double> values, bool starts) {
  // So that an event fits the buffer of a file, and a reader needs little memory.
  constexpr std::size_t most = 16'384;
  wire::Event head;
  head.set_wall_time(at.wall_time);
  head.set_step(at.step);
  wire::WorkerFields fields;
  wire::RawValues& raw = *fields.mutable_raw();
  for (std::size_t first = 0; first < values.size(); first += most) {
    const std::span part = values.subspan(first, std::min(most, values.size() - first));
    raw.Clear();
    raw.set_tag(tag);
    raw.set_starts(starts && first == 0);
    if (std::ranges::all_of(part,
                            [](double value) { return static_cast<float>(value) == value; })) {
      raw.mutable_floats()->Add(part.begin(), part.end());
    } else {
      raw.mutable_doubles()->Add(part.begin(), part.end());
    }
    auto* const out = reinterpret_cast<std::uint8_t*>(
        sink.append(head.ByteSizeLong() + fields.ByteSizeLong(), 0));
    fields.SerializeWithCachedSizesToArray(head.SerializeWithCachedSizesToArray(out));
  }
}

}  // namespace ringscribe::detail
