#include "enqueue/thread_tallies.hpp"

#include <utility>

#include "ringscribe/detail/hot_path.hpp"

namespace ringscribe::detail {

ThreadTallies::~ThreadTallies() {
  for (std::size_t index = 0; index < tallies_.size(); ++index) {
    leave(index);
  }
}

Tally* ThreadTallies::find(std::uint32_t index, const std::shared_ptr<Tallies>& all) {
  if (index >= tallies_.size()) {
    owners_.resize(index + 1);
    tallies_.resize(index + 1, &none_);
    thread_cache.tallies = tallies_.data();
    thread_cache.tally_count = index + 1;
  }
  if (owners_[index] != all) {
    leave(index);
    Tally* const joined = all->join();
    if (joined == nullptr) {
      return nullptr;
    }
    tallies_[index] = joined;
    owners_[index] = all;
  }
  return static_cast<Tally*>(tallies_[index]);
}

void ThreadTallies::leave(std::size_t index) {
  if (const auto owner = std::exchange(owners_[index], nullptr)) {
    owner->leave(*static_cast<Tally*>(std::exchange(tallies_[index], &none_)));
  }
}

void ThreadTallies::forget_inherited() {
  thread_cache.tally_count = 0;
  tallies_.clear();
  new auto(std::exchange(owners_, {}));  // Leaked, as the rest of the parent's runtime is.
}

}  // namespace ringscribe::detail
