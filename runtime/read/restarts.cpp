#include "read/restarts.hpp"

#include "encode/kinds.hpp"

namespace ringscribe::detail {

void Rewinds::add(std::uint64_t position, std::int64_t step) {
  while (!rewinds_.empty() && rewinds_.back().step >= step) {
    rewinds_.pop_back();
  }
  rewinds_.push_back({position, step});
}

bool Rewinds::abandon(std::uint64_t position, std::int64_t step) {
  while (next_ < rewinds_.size() && rewinds_[next_].position <= position) {
    ++next_;
  }
  return next_ < rewinds_.size() && rewinds_[next_].step <= step;
}

void Restarts::learn(const Event& event) {
  if (event.restart) {
    of_run_.add(learned_, event.step);
  }
  for (const EventValue& value : event.values) {
    Tag& tag = entry_of(tags_, value.tag);
    if (tag.last_step >= event.step) {
      tag.rewinds.add(learned_, event.step);
    }
    tag.last_step = event.step;
    ++learned_;
  }
}

void Restarts::apply(std::int64_t step, std::vector<EventValue>& values) {
  std::size_t kept = 0;
  for (const EventValue& value : values) {
    const std::uint64_t position = applied_++;
    // Leave out values that were written after the first pass, since they could contain a rewind.
    if (position < learned_ && (!facts_of(value.kind).makes_curve ||
                                !(of_run_.abandon(position, step) ||
                                  entry_of(tags_, value.tag).rewinds.abandon(position, step)))) {
      values[kept++] = value;
    }
  }
  values.resize(kept);
}

}  // namespace ringscribe::detail
