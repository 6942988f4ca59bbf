#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

struct Parameter {
  std::string name = {};
  ArrayView values = {};
  OptionalArray gradient = {};
};

/// Records a model's parameters, numbered from 1, under `layer<i>-<name>/`. A single number is the
/// scalar `value`. An array gives the scalars `max`, `min`, `mean` and `std` (of a sample), and the
/// histograms `param` and, if there is a gradient, `grad`. Each array is copied once, and the rest
/// is done off the calling thread. The rules are asked once. Returns whether all were recorded.
RINGSCRIBE_API bool log_model_statistics(const Writer& writer,
                                         const std::vector<Parameter>& parameters,
                                         const Step& step = {});

namespace detail {
/// Of `outlines` it uses only names, sizes and whether there is a gradient. If the rules agree, it
/// calls `fetch` for one parameter after another.
RINGSCRIBE_API bool log_model_statistics(const Writer& writer,
                                         const std::vector<Parameter>& outlines, const Step& step,
                                         const std::function<Parameter(std::size_t)>& fetch);
}  // namespace detail

}  // namespace ringscribe
