#pragma once

#include <set>
#include <string>

#include "curve/declaration.hpp"
#include "curve/value_log.hpp"
#include "format/event_parser.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

/// Gives each stored value of a run in place of its point, abandoned or not, in one pass.
class StoredValues {
 public:
  /// Changes the values of the event. If it has values of several steps, `next` gives the others.
  void apply(EventParser& parsed) {
    const auto& fields = parsed.workers;
    batch_.values.clear();
    given_ = 0;
    if (fields.raw) {
      fields.raw->append_to(parsed.values);
    } else if (fields.values) {
      read(*fields.values);
      next(parsed);
    } else if (!parsed.event.from_preview && !parsed.values.empty() &&
               ((fields.pooled && !fields.folded) ||
                (fields.folded && logged_.contains(parsed.values.front().tag)))) {
      parsed.values.erase(parsed.values.begin());
    }
    parsed.event.values = parsed.values;
  }

  bool next(EventParser& parsed) {
    if (given_ == batch_.values.size()) {
      return false;
    }
    parsed.values.clear();
    parsed.event.step = batch_.values[given_].position;
    parsed.event.wall_time = batch_.values[given_].time;
    for (; given_ < batch_.values.size() && batch_.values[given_].position == parsed.event.step;
         ++given_) {
      parsed.values.push_back(
          {.tag = *tag_, .kind = Kind::scalar, .number = batch_.values[given_].number});
    }
    parsed.event.values = parsed.values;
    return true;
  }

 private:
  void read(std::string_view bytes) {
    wire::Declaration given;
    std::string serialized;
    const auto series = read_values(bytes, serialized, batch_) && given.ParseFromString(serialized)
                            ? read_declaration(given)
                            : std::nullopt;
    if (series && !series->in_cells()) {
      tag_ = &*logged_.insert(series->tag).first;
    } else {
      batch_.values.clear();
    }
  }

  std::set<std::string, std::less<>> logged_;
  const std::string* tag_ = nullptr;
  Batch batch_;
  std::size_t given_ = 0;
};

}  // namespace ringscribe::detail
