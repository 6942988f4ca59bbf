#include "enqueue/tallies.hpp"

#include <bit>
#include <utility>

#include "os/process.hpp"

namespace ringscribe::detail {

BucketsHead& closed_buckets() noexcept {
  static constinit BucketsHead closed;
  return closed;
}

Tally* Tallies::join() {
  const UninterruptedLock lock(mutex_);
  if (closed_) {
    return nullptr;
  }
  if (unused_.empty()) {
    // Room now, so that `leave` needs none.
    unused_.reserve(std::bit_ceil(tallies_.size() + 1));
    return tallies_.emplace_back(std::make_unique<Tally>(expected_interval_)).get();
  }
  Tally* const tally = unused_.back();
  unused_.pop_back();
  return tally;
}

void Tallies::leave(Tally& tally) {
  const UninterruptedLock lock(mutex_);
  unused_.push_back(&tally);
}

void Tallies::prepare(Tally& tally) {
  const UninterruptedLock lock(mutex_);
  std::ranges::for_each(tally.sets, &Buckets::prepare);
}

void Tallies::note_call(Tally& tally, bool has_one_value) noexcept {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (double first = first_call(); first == never) [[unlikely]] {
    if (const double now = steady_seconds();
        first_call_.compare_exchange_strong(first, now, relaxed)) {
      tally.has_begun_with_many = !has_one_value;
      first_value_.store(has_one_value ? now : never, relaxed);
    }
  } else if (std::exchange(tally.has_begun_with_many, false)) [[unlikely]] {
    first_value_.store(first - (steady_seconds() - first), relaxed);
  }
}

bool Tallies::add(Tally& tally, std::span<const double> values, std::uint64_t count,
                  const std::function<void(double, std::uint64_t)>& take_stray) {
  const std::unique_ptr<Tally, void (*)(Tally*)> use(&tally, [](Tally* used) { used->leave(); });
  BucketsHead* buckets = nullptr;
  while (buckets == nullptr) {
    buckets = tally.enter();
    if (buckets == &closed_buckets()) {
      buckets = tally.enter_with_fence();
    }
  }
  if (buckets == &closed_buckets()) {
    return false;
  }
  Buckets& open = *static_cast<Buckets*>(buckets);
  values.size() == 1 ? open.add_any(values[0], count, {mutex_, take_stray})
                     : open.add_all(values, {mutex_, take_stray});
  return true;
}

bool Tallies::has_been_used() {
  const UninterruptedLock lock(mutex_);
  bool used = false;
  for (const auto& tally : tallies_) {
    BucketsHead* found = tally->in_use.load();
    used = used || found != &closed_buckets();
    if (found == nullptr) {
      tally->in_use.compare_exchange_strong(found, &closed_buckets());
    }
  }
  return used;
}

bool Tallies::swap(bool for_good) {
  const UninterruptedLock lock(mutex_);
  if (closed_) {
    return false;
  }
  closed_ = for_good;
  bool needs_fence = false;
  for (const auto& tally : tallies_) {
    const std::size_t open =
        tally->current.load(std::memory_order_relaxed) == tally->sets.data() ? 0 : 1;
    // A thread that has been stopped in the other set since the last swap keeps this one.
    if (for_good || !tally->swapped_out[1 - open]) {
      needs_fence = needs_fence || tally->open.load(std::memory_order_relaxed) != &closed_buckets();
      tally->give(for_good ? &closed_buckets() : &tally->sets[1 - open]);
      tally->swapped_out[open] = true;
    }
  }
  return needs_fence;
}

bool Tallies::gather(Gathered& into, bool regardless) {
  const UninterruptedLock lock(mutex_);
  bool all = true;
  for (const auto& tally : tallies_) {
    for (std::size_t i = 0; i < tally->sets.size(); ++i) {
      if (!tally->swapped_out[i]) {
        continue;
      }
      if (tally->in_use.load() == &tally->sets[i] && !regardless) {
        all = false;
        continue;
      }
      tally->sets[i].move_to(into);
      tally->swapped_out[i] = false;
    }
  }
  return all;
}

}  // namespace ringscribe::detail
