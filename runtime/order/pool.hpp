#pragma once

#include <span>
#include <string>
#include <vector>

#include "order/point.hpp"
#include "order/window_totals.hpp"

namespace ringscribe::detail {

/// The values that a point is the mean of.
class Pool final : public Attachment {
 public:
  /// Each of the values has the weight 1.
  explicit Pool(std::vector<double> values);
  Pool(WindowTotals known, double of_weight) : totals(std::move(known)), weight(of_weight) {}

  [[nodiscard]] std::size_t bytes() const noexcept override { return sizeof(Pool) + 16; }
  void pool_with(const Attachment& attachment) override;
  Pool* as_pool() noexcept override { return this; }

  WindowTotals totals;
  /// Less than its point's if a job's worker gave that values before any had pooled the tag.
  double weight;
  /// The values themselves, until the curve has written them.
  std::vector<double> raw;
};

/// Writes values in events that no viewer shows. `starts` is that of `wire::RawValues`.
void write_raw_values(EventSink& sink, const std::string& tag, const Point& at,
                      std::span<const double> values, bool starts);

}  // namespace ringscribe::detail
