#include "ringscribe/row.hpp"

#include <array>
#include <bit>
#include <string>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/finite_test.hpp"
#include "enqueue/non_finite.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/push_cargo.hpp"
#include "media/elements.hpp"
#include "summaries/many.hpp"

namespace ringscribe::detail {
namespace {

[[noreturn]] void refuse_size(const RowMembers& row, const char* what, const ArrayView& got) {
  throw std::invalid_argument("ringscribe: the row that begins with " +
                              quote(row.series.front()->tag) + " has " +
                              std::to_string(row.series.size()) + " tags, and needs " + what +
                              " for each, but got " + describe(got));
}

[[gnu::noinline]] void note_each_user(const RowMembers& row, std::uint64_t sender) {
  bool all_shared = true;
  for (Series* const series : row.series) {
    series->note_user(static_cast<std::uint32_t>(sender >> 32U));
    if (const auto worker = static_cast<std::uint32_t>(sender); worker != 0) {
      series->note_worker(worker);
    }
    all_shared = all_shared && series->is_shared();
  }
  row.noted.store(all_shared ? RowMembers::anyone : sender, std::memory_order_release);
}

/// As `note_user`, for all the tags.
void note_row_user(const Call& call, const RowMembers& row) {
  const std::uint64_t sender =
      (std::uint64_t{call.lane->ring->serial} << 32U) | call.slot.header.worker();
  if (const std::uint64_t noted = row.noted.load(std::memory_order_acquire);
      noted != sender && noted != RowMembers::anyone) [[unlikely]] {
    note_each_user(row, sender);
  }
}

/// Has the writer flushed if a tag has got its first value in a while that is not finite.
[[gnu::noinline]] void note_row_values(WriterHead& writer, const RowMembers& row,
                                       const ArrayView& values, const OptionalArray& mask) {
  for_each_chunk(values, [&](std::span<const double> chunk, std::size_t first) {
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      std::uint8_t counts = is_non_finite(std::bit_cast<std::uint64_t>(chunk[i])) ? 1 : 0;
      if (counts != 0 && mask) {
        read_flags(*mask, first + i, {&counts, 1});
      }
      if (counts != 0) {
        note_non_finite(writer, *row.series[first + i]);
      }
    }
  });
}

[[gnu::noinline]] void note_row_values(WriterHead& writer, const RowMembers& row,
                                       const void* values, DType dtype) {
  note_row_values(writer, row, {values, dtype, row.series.size()}, OptionalArray());
}

/// For elements that lie one after another, and have room in the ring.
[[gnu::always_inline]] inline bool push_row(const Call& call, const void* values, DType dtype) {
  const RowMembers& row = *call.series->row;
  const std::size_t count = row.series.size();
  note_row_user(call, row);
  const auto bytes = static_cast<std::uint32_t>(count * element_size(dtype));
  FiniteTest test(dtype);
  if (!push_cargo(call, {bytes, dtype, Cargo::Of::row}, values,
                  [&test](const void* some, std::size_t size) { test.add(some, size); })) {
    return false;
  }
  if (test.found()) [[unlikely]] {
    note_row_values(*call.writer, row, values, dtype);
  }
  return true;
}

[[gnu::noinline]] bool admit_and_record_row(const ScalarTarget& target, const void* values,
                                            DType dtype, std::size_t count, const Step& step) {
  const Call call = target.admit(step);
  return call && record_row(call, {values, dtype, count}, {});
}

}  // namespace

[[gnu::flatten]] bool record_row(const ScalarTarget& target, const void* values, DType dtype,
                                 std::size_t count, const Step& step) {
  const Glance glance = glance_at(target, step);
  if (glance == Glance::records) [[likely]] {
    const Call call = call_now(target, StepAccess::number(step));
    if (count == call.series->row->series.size() &&
        has_room_for_cargo(call, count * element_size(dtype))) [[likely]] {
      return push_row(call, values, dtype);
    }
  }
  // Rules that a glance has answered have no memory, and may be asked again.
  return glance != Glance::skipped && admit_and_record_row(target, values, dtype, count, step);
}

[[gnu::noinline]] bool record_row(const Call& call, const ArrayView& values,
                                  const OptionalArray& mask) {
  const RowMembers& row = *call.series->row;
  if (values.size() != row.series.size()) {
    refuse_size(row, "a value", values);
  }
  if (mask && mask->size() != row.series.size()) {
    refuse_size(row, "an element of its mask", *mask);
  }
  const bool late = is_late(values) || (mask && is_late(*mask));
  if (!mask && !late && values.contiguous() && has_room_for_cargo(call, values.size_bytes())) {
    return push_row(call, values.data(), values.dtype());
  }
  if (mask && !is_late(*mask) && count_set(*mask) == 0) {
    return false;
  }
  note_row_user(call, row);
  const bool pushed = !mask && is_small_cargo(call, values)
                          ? push_small_cargo(call, values, Cargo::Of::row)
                          : enqueue_payload(call, std::array{values, mask.value_or(ArrayView())},
                                            nullptr, {.kind = SlotKind::row});
  if (pushed && !late && may_have_non_finite(values)) {
    note_row_values(*call.writer, row, values, mask);
  }
  return pushed;
}

}  // namespace ringscribe::detail
