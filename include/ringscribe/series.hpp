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
      if (step.plain()) {
        if (detail::Lane* lane = detail::open_lane(writer_.get(), key_)) [[likely]] {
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

  /// The writer's key, unless a standing rule sends every call through `admit`.
  std::uint64_t key_ = detail::no_key;
  detail::SlotHeader header_{};
  std::shared_ptr<detail::WriterHead> writer_;
  detail::Series* series_ = nullptr;
  std::shared_ptr<const Rule> rule_;
};

}  // namespace ringscribe
