#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace ringscribe::detail {

inline constexpr std::size_t cache_line = 64;

/// How to read a slot's stamp.
enum class StampKind : std::uint8_t {
  ticks,   ///< The processor's counter.
  system,  ///< Nanoseconds since the Unix epoch.
  coarse,  ///< The same, from the coarse clock.
  given,   ///< The bits of a double: the caller's own seconds.
};

/// How to read a slot's value.
enum class SlotKind : std::uint8_t {
  scalar,   ///< The bits of a double.
  grouped,  ///< The same, and the next slot belongs to the same call.
  tensor,   ///< The next slot's scalar is written as a tensor, and as a double if this is not 0.
  block,    ///< An owning `Payload*` whose array holds the slots of a group too large for the ring.
  payload,  ///< An owning `Payload*`.
  rows,     ///< An owning `Payload*` with scalars at an array of steps. The slot's step counts the
            ///< rows.
  pool,     ///< The bits of a double, which is the last of many values of one step.
  pool_block,  ///< An owning `Payload*` with many values of one step.
  late,  ///< An owning `Payload*` with an array of one element for each series, of which some are
  ///< late. One more array is the weight of a single series.
  row,    ///< An owning `Payload*` with the values of a `Row`, and its mask.
  cargo,  ///< A `Cargo`. The next slots are its raw bytes.
  stray,  ///< The bits of a double that a distribution had no bucket for. The step is its count.
};

/// The part of a slot that is the same for all calls on a series. It is one word, because a
/// compiler assembles bit-fields in memory, and the load that follows then stalls for half of a
/// call's time.
class SlotHeader {
 public:
  /// Of a series' id, and of a worker's place.
  static constexpr unsigned id_bits = 20;

  [[nodiscard]] std::uint32_t series() const noexcept { return get<series_at, id_bits>(); }
  /// Its place in the runtime's table of workers, or 0 for a call that the thread made as itself.
  [[nodiscard]] std::uint32_t worker() const noexcept { return get<worker_at, id_bits>(); }
  [[nodiscard]] std::uint32_t writer() const noexcept { return get<writer_at, 16>(); }
  [[nodiscard]] StampKind stamp_kind() const noexcept {
    return static_cast<StampKind>(get<stamp_at, 4>());
  }
  [[nodiscard]] SlotKind kind() const noexcept { return static_cast<SlotKind>(get<kind_at, 4>()); }

  /// Whether the two differ at most in their series and stamps.
  [[nodiscard]] bool same_sender_and_kind(SlotHeader other) const noexcept {
    return (bits_ ^ other.bits_) >> kind_at == 0;
  }
  /// Whether the two are of one writer and one worker.
  [[nodiscard]] bool same_sender(SlotHeader other) const noexcept {
    return (bits_ ^ other.bits_) >> worker_at == 0;
  }
  bool operator==(const SlotHeader&) const = default;

  void set_series(std::uint64_t id) noexcept { set<series_at, id_bits>(id); }
  void set_worker(std::uint64_t place) noexcept { set<worker_at, id_bits>(place); }
  void set_writer(std::uint64_t id) noexcept { set<writer_at, 16>(id); }
  void set_stamp_kind(StampKind kind) noexcept {
    set<stamp_at, 4>(static_cast<std::uint64_t>(kind));
  }
  void set_kind(SlotKind kind) noexcept { set<kind_at, 4>(static_cast<std::uint64_t>(kind)); }

 private:
  static constexpr unsigned series_at = 0;
  static constexpr unsigned stamp_at = 20;
  static constexpr unsigned kind_at = 24;
  static constexpr unsigned worker_at = 28;
  static constexpr unsigned writer_at = 48;

  template <unsigned At, unsigned Bits>
  [[nodiscard]] std::uint32_t get() const noexcept {
    return static_cast<std::uint32_t>(bits_ >> At) & ((1U << Bits) - 1);
  }
  template <unsigned At, unsigned Bits>
  void set(std::uint64_t value) noexcept {
    bits_ = (bits_ & ~(((std::uint64_t{1} << Bits) - 1) << At)) | (value << At);
  }

  /// All zeros is a scalar with a stamp of ticks.
  std::uint64_t bits_;
};

/// One entry of a ring.
struct Slot {
  SlotHeader header;
  std::uint64_t stamp;
  std::int64_t step;
  std::uint64_t value;
};

static_assert(sizeof(Slot) == 32 && std::is_trivial_v<Slot>);

}  // namespace ringscribe::detail
