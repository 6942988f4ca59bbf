#include "job/relog.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "curve/fold.hpp"
#include "curve/value_log.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

void log_again(EventSink& sink, Refolded& curve, const std::string& tag, StepRange steps) {
  Declaration series = curve.standing.series;
  series.tag = tag;
  wire::Declaration declared;
  write_declaration(series, declared);
  const std::string serialized = declared.SerializeAsString();
  while (const auto round = next_round(curve.members, steps.first, steps.last)) {
    for (std::uint32_t worker = 0; auto& [key, member] : curve.members) {
      Batch batch;
      batch.worker = ++worker;
      batch.number = member.number;
      // Each is in order. Of one step's values, the earlier stay first.
      std::array<std::vector<Value>, 2> tracks;
      for (std::size_t at = 0; Track* const track : {&member.earlier, &member.climb}) {
        track->visit(round->first, round->second,
                     [&own = tracks.at(at++)](std::span<const Value> values, auto) {
                       own.insert(own.end(), values.begin(), values.end());
                     });
      }
      std::ranges::merge(tracks[0], tracks[1], std::back_inserter(batch.values), {},
                         &Value::position, &Value::position);
      if (!batch.values.empty()) {
        log_values(sink, serialized, batch, 0);
      }
    }
    curve.members.drop_through(round->second);
  }
}

}  // namespace ringscribe::detail
