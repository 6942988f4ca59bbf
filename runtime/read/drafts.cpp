#include "read/drafts.hpp"

namespace ringscribe::detail {

void Drafts::learn(const EventParser& parsed) {
  const std::int64_t step = parsed.event.step;
  Tag& tag = entry_of(tags_, parsed.values.front().tag);
  if (parsed.event.replaces) {
    auto& known = tag.replacements;
    while (!known.empty() && known.back().since == tag.since && known.back().step >= step) {
      known.pop_back();
    }
    known.push_back({tag.since, learned_, step});
  } else if (step <= tag.last_step) {
    tag.since = learned_;
  }
  tag.last_step = step;
  tag.last_position = learned_++;
}

void Drafts::start_again() noexcept {
  seen_ = 0;
  for (auto& [name, tag] : tags_) {
    tag.next = 0;
  }
}

Drafts::Fate Drafts::fate_of(const EventParser& parsed) {
  const std::uint64_t position = seen_++;
  // What was written after the first pass could replace a point that has been given already.
  if (position >= learned_) {
    return Fate::replaced;
  }
  Tag& tag = entry_of(tags_, parsed.values.front().tag);
  const auto& known = tag.replacements;
  while (tag.next < known.size() && known[tag.next].position <= position) {
    ++tag.next;
  }
  if (tag.next < known.size() && known[tag.next].since <= position &&
      known[tag.next].step <= parsed.event.step) {
    return Fate::replaced;
  }
  return position == tag.last_position ? Fate::last : Fate::stands;
}

}  // namespace ringscribe::detail
