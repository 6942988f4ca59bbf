#pragma once

// Scalar calls that take arrays. They have the two halves that call.hpp describes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/export.hpp"

namespace ringscribe::detail {

/// The second half of a call with many values of one step.
RINGSCRIBE_API bool record_pool(const Call& call, const ArrayView& values,
                                const OptionalArray& mask);

/// A call with an array of steps. Making it asks the rules for each step. The steps and the mask
/// must outlive it.
class RINGSCRIBE_API Rows {
 public:
  /// `series` is null for a call on several tags.
  Rows(WriterHead* writer, SeriesHead* series, const Rule* rule, const ArrayView& steps,
       const OptionalArray& mask, std::optional<double> wall_time);

  /// Whether any row is to be recorded.
  [[nodiscard]] bool admitted() const noexcept { return kept_rows_ != 0; }

  /// For a call on one series.
  bool record(const ArrayView& values);

  /// For a call on several tags: `add` each, and then `record`.
  void add(std::string_view tag, const ArrayView& given);
  bool record();

 private:
  void ask_rules(const Rule* rule);
  [[nodiscard]] bool kept(std::size_t row) const noexcept {
    return kept_.empty() || kept_[row] != 0;
  }
  /// Whether the mask or a column is a late array.
  [[nodiscard]] bool late() const noexcept;
  template <class Visit>
  void for_each_kept_step(Visit visit) const;
  bool record_pools(const ArrayView& values);
  bool record_one_by_one();
  bool record_as_payload();

  WriterHead* caller_;
  Call call_;
  const ArrayView& steps_;
  const OptionalArray& mask_;
  /// Whether each row is recorded. Empty if all are.
  std::vector<std::uint8_t> kept_;
  std::size_t kept_rows_ = 0;
  std::size_t skipped_rows_ = 0;
  std::vector<Series*> series_;
  std::vector<ArrayView> columns_;
};

}  // namespace ringscribe::detail
