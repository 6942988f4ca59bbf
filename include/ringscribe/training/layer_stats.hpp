#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/row.hpp"
#include "ringscribe/training/model_statistics.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

/// Records `weight_norm/<name>`, `grad_norm/<name>` and `grad_max/<name>` of each parameter, and
/// the `grad_norm` of them all, as one row. The norms are Euclidean, and `grad_max` is the greatest
/// magnitude. A parameter with no gradient has no point under the last two. Thread-safe.
class RINGSCRIBE_API LayerStats {
 public:
  /// It takes only the names of the parameters. The options are those of its row.
  LayerStats(const Writer& writer, const std::vector<Parameter>& model,
             const SeriesOptions& options = {});

  /// Reads the arrays on the calling thread, and only if the rules agree. Throws
  /// `std::invalid_argument` unless the parameters have the same names in the same order.
  bool record(const std::vector<Parameter>& model, const Step& step = {}) const;

 private:
  std::vector<std::string> names_;
  Row row_;
};

namespace detail {
/// Those of `LayerStats`: each statistic for all parameters in turn, and then the total.
RINGSCRIBE_API std::vector<std::string> layer_tags(const std::vector<std::string>& names);
}  // namespace detail

}  // namespace ringscribe
