#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "enqueue/cargo.hpp"
#include "enqueue/payload_pool.hpp"
#include "media/histogram.hpp"
#include "os/file_system.hpp"
#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"

namespace ringscribe::wire {
class Event;
}

namespace ringscribe::detail {

class RunDirectory;

/// A line of text, with its line break.
struct LogLine {
  std::string text;
  bool console = false;
  /// Empty for none.
  std::filesystem::path file = {};
};

/// What an encoder works on.
struct Encoding {
  std::string_view tag;
  /// Contiguous copies of the call's arrays.
  std::span<const ArrayView> arrays;
  /// Has its step and wall time. If it is given no content, no event is written.
  wire::Event& event;
  /// For kinds that keep files beside the events.
  FileSystem& files;
  RunDirectory& directory;
  /// To be raised by the number of values that were left out or replaced.
  std::uint64_t non_finite = 0;
  /// May be given the same for the first of `PayloadExtras::more_series`.
  std::vector<std::uint64_t> more_non_finite = {};
  /// To be given the files and directories that the next `sync` must cover.
  std::vector<std::filesystem::path> changed = {};
  /// To be set for a reduced series, in place of the event's buckets.
  std::unique_ptr<Histogram> histogram = {};
  /// May be set in place of the event's content.
  std::unique_ptr<LogLine> line = {};
  /// May be set to something that the user should know.
  std::string warning = {};
  /// May be set to a brief last step, which runs on the writer's strand in the order of the
  /// calls.
  std::function<void(Encoding&)> commit = {};
};

/// Runs on an encoder thread, so it must own what it captures. If it throws, the call has failed.
using Encoder = std::function<void(Encoding&)>;

/// The data of a call that does not fit in a slot.
struct Payload {
  PayloadPool::Lease lease;
  std::vector<ArrayView> arrays;
  Encoder encode;
  std::vector<Series*> more_series;
  bool copies_files = false;
  /// Whether any of the arrays is late.
  bool late = false;
  /// From `with_non_finite`.
  std::uint64_t non_finite = 0;
};

struct PayloadExtras {
  /// The size of what the encoder captured, to be charged to the budget.
  std::size_t captured_bytes = 0;
  /// The series of the event's values after the first, if each has its own.
  std::vector<Series*> more_series = {};
  /// Whether the encoder gives what a reduced series needs.
  bool reducible = false;
  /// Whether the encoder copies a user's files, which can take minutes. It then runs on a copying
  /// thread, after the writer's earlier copies, and is charged to the writer's budget for those.
  bool copies_files = false;
  /// Any other kind has no encoder: the executor reads its arrays itself.
  SlotKind kind = SlotKind::payload;
  /// How many calls it counts as.
  std::uint64_t calls = 1;
};

/// Protobuf cannot serialize 2 GiB, and some encodings grow their input.
inline constexpr std::size_t max_payload_bytes = std::size_t{1} << 30;

/// The most pictures, frames or clips of one call. Each takes some microseconds, however small.
inline constexpr std::size_t max_files = 100'000;

/// For a call that reads an array of any size in place. Throws `std::invalid_argument` if it passes
/// 1 GiB only by repeating its elements, since no memory then bounds the work.
void check_repeats(const ArrayView& array);

/// Copies the arrays, unless they own their data, and queues them for `encode`. False if the call
/// was dropped, or is a rehearsal.
bool enqueue_payload(const Call& call, std::span<const ArrayView> arrays, Encoder encode,
                     PayloadExtras extras = {});

/// The same call, which is only checked, by the shapes and dtypes of its arrays. It is for the
/// kinds that always have a payload.
inline Call rehearsal_of(Call call) noexcept {
  call.lane = nullptr;
  return call;
}

/// The same call, whose caller has already left out or replaced `count` more values. It is for the
/// same kinds, whose slot has no other use for its value until it is queued.
inline Call with_non_finite(Call call, std::uint64_t count) noexcept {
  call.slot.value += count;
  return call;
}

inline ArrayView byte_array(std::string_view bytes) {
  return {bytes.data(), DType::uint8, bytes.size()};
}

/// What a slot owns, or null.
inline Payload* payload_of(const Slot& slot) noexcept {
  const SlotKind kind = slot.header.kind();
  const bool owns = kind == SlotKind::payload || kind == SlotKind::block ||
                    kind == SlotKind::rows || kind == SlotKind::pool_block ||
                    kind == SlotKind::late || kind == SlotKind::row;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a slot is plain bits
  return owns ? reinterpret_cast<Payload*>(slot.value) : nullptr;
}

inline std::unique_ptr<Payload> take_payload(const Slot& slot) noexcept {
  return std::unique_ptr<Payload>(payload_of(slot));
}

/// Frees what a slot owns.
inline void discard_slot(const Slot& slot) noexcept { take_payload(slot); }

/// Discards slot after slot, and passes over the bytes of cargo.
class SlotDiscarder {
 public:
  void operator()(const Slot& slot) noexcept {
    if (left_ == 0) {
      left_ = width_of(slot);
      discard_slot(slot);
    }
    --left_;
  }

 private:
  std::size_t left_ = 0;
};

/// Throws `std::invalid_argument`, naming the call's kind and tag before `problem`.
[[noreturn]] void refuse(const Call& call, std::string_view problem);
[[noreturn]] void refuse(Kind kind, std::string_view tag, std::string_view problem);

/// The same, saying what was expected of an array and what it is.
[[noreturn]] void refuse(const Call& call, std::string_view expected, const ArrayView& got);

}  // namespace ringscribe::detail
