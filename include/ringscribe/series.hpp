#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/detail/stamp.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {

/// A scalar tag resolved once: the fastest way to record. A copyable, thread-safe handle that keeps
/// its writer alive. Made by `Writer::scalar_series`; a default-constructed one records nothing.
class ScalarSeries {
 public:
  /// Records a number, or what a callable returns, as `Writer::scalar` does.
  template <detail::Provides<double> V>
  [[gnu::always_inline]] bool record(V&& value, Step step = {}) const {
    if constexpr (!detail::Lazy<V>) {
      if (step.has_number_ && !step.has_wall_time_) {
        if (detail::Lane* lane = open_lane()) [[likely]] {
          lane->push({header_, detail::read_stamp(header_.stamp_kind), step.number_,
                      std::bit_cast<std::uint64_t>(static_cast<double>(value))});
          return true;
        }
      }
    }
    const detail::Call call = detail::admit(writer_.get(), series_, rule_.get(), step);
    return call && detail::record_scalar(
                       call, static_cast<double>(detail::evaluate(std::forward<V>(value))));
  }

 private:
  friend class Writer;

  /// This thread's lane, if the call has no rule to ask and the ring is known to have room.
  [[nodiscard, gnu::always_inline]] detail::Lane* open_lane() const noexcept {
    detail::ThreadCache& cache = detail::thread_cache;
    const detail::ThreadCache::Entry& entry = cache.entry(key_);
    const bool open = entry.key == key_ && cache.rule == nullptr && writer_ != nullptr &&
                      !writer_->closed.load(std::memory_order_relaxed) &&
                      entry.lane->ring->credit != 0;
    return open ? entry.lane : nullptr;
  }

  /// The writer's key, unless a standing rule sends every call through `admit`.
  std::uint64_t key_ = detail::ThreadCache::no_key;
  detail::SlotHeader header_{};
  std::shared_ptr<detail::WriterHead> writer_;
  detail::Series* series_ = nullptr;
  std::shared_ptr<const Rule> rule_;
};

}  // namespace ringscribe
