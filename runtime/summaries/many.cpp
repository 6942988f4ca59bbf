#include "summaries/many.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>

#include "enqueue/admit.hpp"
#include "enqueue/finite_test.hpp"
#include "enqueue/late_array.hpp"
#include "enqueue/non_finite.hpp"
#include "enqueue/payload.hpp"
#include "media/elements.hpp"
#include "ringscribe/detail/many.hpp"
#include "summaries/scalar.hpp"

namespace ringscribe::detail {
namespace {

/// A payload costs about as much as this many single calls.
constexpr std::size_t most_single_values = 64;
/// The most values of one step that are gathered to travel in the ring.
constexpr std::size_t most_pooled_slots = 256;

/// Has the writer flushed if a value that was recorded is not finite. The executor does that for a
/// call with a late array.
void note_values(const Call& call, const ArrayView& values, const ArrayView* mask) noexcept {
  if (!may_have_non_finite(values)) {
    return;
  }
  bool any = false;
  for_each_value(values, mask, [&any](double value) {
    any = any || is_non_finite(std::bit_cast<std::uint64_t>(value));
  });
  if (any) {
    note_non_finite(*call.writer, *call.series);
  }
}

bool is_late_mask(const OptionalArray& mask) noexcept { return mask && is_late(*mask); }

const ArrayView* pointer_to(const OptionalArray& mask) noexcept { return mask ? &*mask : nullptr; }

/// Axes of one element do not count, so a column of values goes with a list of steps.
bool same_shape(const ArrayView& one, const ArrayView& other) {
  const auto long_axes = std::views::filter([](std::int64_t size) { return size != 1; });
  return std::ranges::equal(one.shape() | long_axes, other.shape() | long_axes);
}

void check_mask(const Call& call, const ArrayView& values, const OptionalArray& mask) {
  if (mask && !same_shape(*mask, values)) {
    refuse(call, "a mask of the shape of the values, " + describe(values), *mask);
  }
}

void check_size(const ArrayView& array) {
  if (array.size_bytes() > max_payload_bytes) {
    throw std::invalid_argument("ringscribe: " + describe(array) +
                                " is too large: one call takes at most 1 GiB");
  }
}

void check_steps(const ArrayView& steps) {
  if (steps.size() != 0 && !is_integer(steps.dtype())) {
    throw std::invalid_argument("ringscribe: steps must be integers, not " + describe(steps));
  }
  if (constexpr std::size_t most = max_payload_bytes / sizeof(std::int64_t); steps.size() > most) {
    throw std::invalid_argument("ringscribe: one call takes at most " + std::to_string(most) +
                                " steps, not " + describe(steps));
  }
  if (steps.dtype() == DType::uint64) {
    for_each_chunk<std::int64_t>(steps, [](std::span<const std::int64_t> chunk) {
      if (const std::int64_t least = std::ranges::min(chunk); least < 0) {
        throw std::invalid_argument("ringscribe: the step " +
                                    std::to_string(static_cast<std::uint64_t>(least)) +
                                    " does not fit a signed 64-bit integer");
      }
    });
  }
}

}  // namespace

std::size_t count_set(const ArrayView& mask) noexcept {
  std::size_t count = 0;
  for_each_chunk<std::uint8_t>(mask, [&count](std::span<const std::uint8_t> flags) {
    std::uint16_t set = 0;  // Narrow, so that the compiler adds many at once.
    for (const std::uint8_t flag : flags) {
      set = static_cast<std::uint16_t>(set + (flag != 0 ? 1 : 0));
    }
    count += set;
  });
  return count;
}

bool may_have_non_finite(const ArrayView& values) noexcept {
  if (!is_floating(values.dtype())) {
    return false;
  }
  const std::string_view bytes = bytes_of(values);
  if (bytes.size() < FiniteTest::piece || !values.contiguous()) {
    return true;
  }
  FiniteTest test(values.dtype());
  test.add(bytes.data(), bytes.size() / FiniteTest::piece * FiniteTest::piece);
  test.add(&bytes[bytes.size() - FiniteTest::piece], FiniteTest::piece);
  return test.found();
}

bool record_pool(const Call& call, const ArrayView& values, const OptionalArray& mask) {
  check_mask(call, values, mask);
  if (values.size() > max_payload_bytes / sizeof(double)) {
    refuse(call, describe(values) +
                     " is too large: one call takes at most 1 GiB, and these become doubles");
  }
  const bool late = is_late(values) || is_late_mask(mask);
  const std::size_t count = mask && !late ? count_set(*mask) : values.size();
  if (!late && count <= std::min(most_pooled_slots, ring_of(call).capacity() / 2)) {
    std::array<double, most_pooled_slots> chosen;
    std::size_t size = 0;
    // Bounded again, since another thread may be changing the caller's mask.
    for_each_value(values, pointer_to(mask), [&](double value) {
      if (size < count) {
        chosen[size++] = value;
      }
    });
    return push_pool(call, size, [&chosen](std::size_t index) { return chosen[index]; });
  }
  const std::array arrays{values, mask.value_or(ArrayView())};
  if (!enqueue_payload(call, arrays, nullptr, {.kind = SlotKind::pool_block})) {
    return false;
  }
  if (!late) {
    note_values(call, values, pointer_to(mask));
  }
  return true;
}

Rows::Rows(WriterHead* writer, SeriesHead* series, const Rule* rule, const ArrayView& steps,
           const OptionalArray& mask, std::optional<double> wall_time)
    : caller_(writer),
      call_(admit_unasked(writer, series, wall_time ? Step().at(*wall_time) : Step())),
      steps_(steps),
      mask_(mask) {
  if (!call_) {
    return;
  }
  check_steps(steps);
  kept_rows_ = steps.size();
  if (mask && !is_late(*mask) && mask->size() == steps.size()) {
    kept_.resize(steps.size());
    read_flags(*mask, 0, kept_);
    kept_rows_ = count_set(kept_);
  }
  if (!rules_always_agree(*writer, rule)) {
    ask_rules(rule);
  }
  if (series != nullptr) {
    count_skip(state_of(call_), static_cast<CountedLane&>(*call_.lane), *call_.series,
               skipped_rows_);
  }
}

template <class Visit>
void Rows::for_each_kept_step(Visit visit) const {
  std::size_t row = 0;
  for_each_chunk<std::int64_t>(steps_, [&](std::span<const std::int64_t> chunk) {
    for (const std::int64_t step : chunk) {
      if (kept(row)) {
        visit(row, step);
      }
      ++row;
    }
  });
}

void Rows::ask_rules(const Rule* rule) {
  kept_.resize(steps_.size(), 1);
  for_each_kept_step([&](std::size_t row, std::int64_t step) {
    if (!rules_agree(*caller_, state_of(call_), step, rule)) {
      kept_[row] = 0;
      ++skipped_rows_;
    }
  });
  kept_rows_ -= skipped_rows_;
}

bool Rows::record(const ArrayView& values) {
  check_mask(call_, values, mask_);
  if (same_shape(values, steps_)) {
    series_.push_back(call_.series);
    columns_.push_back(values);
    return record();
  }
  if (steps_.size() == 1 && values.rank() == 1) {
    refuse(call_, "one value for the array of one step (to pool many, pass the step as a number)",
           values);
  }
  if (values.rank() < 2 || std::cmp_not_equal(values.shape()[0], steps_.size()) ||
      !same_shape(steps_, {steps_.data(), steps_.dtype(), steps_.size()})) {
    refuse(call_, "a value or a row of values for each of the steps, " + describe(steps_), values);
  }
  if (mask_ && mask_->shape() != values.shape()) {
    refuse(call_, "a mask of the shape of the values, " + describe(values), *mask_);
  }
  check_size(values);
  return values.size() != 0 && record_pools(values);
}

bool Rows::record_pools(const ArrayView& values) {
  bool recorded = false;
  for_each_kept_step([&](std::size_t row, std::int64_t step) {
    call_.slot.step = step;
    const auto its_row = [row](const ArrayView& all) { return part_of(all, row_of(all, row)); };
    recorded |= record_pool(call_, its_row(values),
                            mask_ ? OptionalArray(its_row(*mask_)) : OptionalArray());
  });
  return recorded;
}

void Rows::add(std::string_view tag, const ArrayView& given) {
  // A single number stands at every step.
  const std::array<int, Dims::max_rank> zeros{};
  const ArrayView values = given.rank() == 0
                               ? part_of(given, {given.data(), given.dtype(), steps_.shape(),
                                                 std::span(zeros).first(steps_.rank())})
                               : given;
  WriterState& writer = state_of(call_);
  const Call call =
      call_on(call_, writer.series.resolve(ThreadState::scoped(caller_, tag), Kind::scalar));
  if (!same_shape(values, steps_)) {
    refuse(call, "a value for each of the steps, " + describe(steps_), values);
  }
  check_mask(call, values, mask_);
  check_scalar_count(series_.size() + 1);
  series_.push_back(call.series);
  columns_.push_back(values);
}

bool Rows::record() {
  if (!admitted() || series_.empty()) {
    return false;
  }
  call_ = call_on(call_, *series_.front());
  return kept_rows_ * series_.size() <= most_single_values && !late() ? record_one_by_one()
                                                                      : record_as_payload();
}

bool Rows::late() const noexcept {
  return is_late_mask(mask_) || std::ranges::any_of(columns_, is_late);
}

bool Rows::record_one_by_one() {
  bool recorded = false;
  for_each_kept_step([&](std::size_t row, std::int64_t step) {
    const auto value_in = [row](const ArrayView& column) {
      double value = 0;
      read_doubles(column, row, {&value, 1});
      return value;
    };
    call_.slot.step = step;
    if (series_.size() == 1) {
      recorded |= record_scalar(call_, value_in(columns_.front()));
      return;
    }
    ScalarGroup group(call_);
    for (std::size_t i = 0; i < series_.size(); ++i) {
      group.add_unscoped(series_[i]->tag, value_in(columns_[i]));
    }
    recorded |= group.record();
  });
  return recorded;
}

bool Rows::record_as_payload() {
  const ArrayView kept = kept_rows_ != steps_.size() ? ArrayView(kept_) : ArrayView();
  std::vector arrays{steps_, kept, mask_ && is_late(*mask_) ? *mask_ : ArrayView()};
  arrays.insert(arrays.end(), columns_.begin(), columns_.end());
  call_.slot.step = static_cast<std::int64_t>(kept_rows_);
  if (!enqueue_payload(call_, arrays, nullptr,
                       {.more_series = {series_.begin() + 1, series_.end()},
                        .kind = SlotKind::rows,
                        .calls = kept_rows_})) {
    return false;
  }
  // This much is worth starting on at once.
  if (constexpr std::size_t long_work = 50'000; kept_rows_ * series_.size() >= long_work) {
    state_of(call_).queues->wakeup()->signal();
  }
  if (late()) {
    return true;
  }
  for (std::size_t i = 0; i < series_.size(); ++i) {
    note_values(call_on(call_, *series_[i]), columns_[i], kept.size() != 0 ? &kept : nullptr);
  }
  return true;
}

}  // namespace ringscribe::detail
