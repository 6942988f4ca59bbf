#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "curve/cell.hpp"
#include "curve/declaration.hpp"
#include "curve/values.hpp"
#include "format/quick_scalar.hpp"
#include "format/scalar_event.hpp"

namespace ringscribe::detail {

/// Such as `p50` or `p99.9`.
std::string quantile_name(double share);
/// Differs for two totals of a distribution that would not show the same.
std::uint64_t digest_of(const Cell& total) noexcept;

/// One point of a curve.
struct FoldedPoint {
  std::int64_t position;
  std::int64_t step;
  /// What the tag itself shows. It is 0 for a histogram, and for a window with no values.
  double number;
  const Totals& totals;
  /// The same object, if the tag has windows or cells.
  const Cell* cell = nullptr;
  /// Whether more values are expected for it.
  bool draft = false;
  /// Whether it is written over points of the tag.
  bool replaces = false;
  /// Whether it only shows that no values came.
  bool idle = false;
};

/// Turns a tag's points into events, which say that they were folded.
class PointWriter {
 public:
  /// With `of_total`, it writes the total of a distribution.
  PointWriter(const Declaration& series, bool exact, bool of_total = false);

  void write(EventSink& sink, const FoldedPoint& point);
  /// Whether a point is one number, and nothing beside it.
  [[nodiscard]] bool is_bare() const noexcept { return beside_.empty(); }
  /// For such a tag, writes a final point for each value.
  void write_singles(EventSink& sink, std::span<const Value> values);

 private:
  void choose_numbers(const FoldedPoint& point);
  [[nodiscard]] std::string rare_fields(const FoldedPoint& point) const;
  /// A distribution's buckets, as an entry of a summary.
  [[nodiscard]] std::string buckets_entry(const FoldedPoint& point) const;
  void write_histogram_of(EventSink& sink, const FoldedPoint& point) const;

  Declaration series_;
  bool of_total_;
  ScalarEntry entry_;
  /// Those of the tags beside it, in the order of `choose_numbers`.
  std::vector<ScalarEntry> beside_;
  /// For a step that a float cannot hold.
  std::optional<ScalarEntry> exact_max_step_;
  std::vector<double> shares_;
  std::optional<QuickScalar> quick_;
  /// The entries of the event that is being written, and their numbers.
  std::vector<std::pair<const ScalarEntry*, double>> chosen_;
};

/// Has TensorBoard's default loader forget the points of these tags from `step` on. They must all
/// have points. `tag` is that of their curve.
void write_erasure(EventSink& sink, const std::string& tag, std::span<const std::string> tags,
                   std::int64_t position, std::int64_t step);

}  // namespace ringscribe::detail
