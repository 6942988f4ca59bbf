#pragma once

// The records of the hparams dashboard. The dashboard calls one run a session, and the table of all
// runs an experiment.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "event.pb.h"
#include "plugins.pb.h"
#include "ringscribe/dashboards.hpp"

namespace ringscribe::detail {

// The dashboard finds each record by its tag.
inline constexpr std::string_view hparams_experiment_tag = "_hparams_/experiment";
inline constexpr std::string_view hparams_start_tag = "_hparams_/session_start_info";
inline constexpr std::string_view hparams_end_tag = "_hparams_/session_end_info";

/// One column of the dashboard's table.
struct HparamsColumn {
  /// Gives the column its name and its type.
  Hyperparameter example;
  /// The values that the dashboard offers as filters. Their names are ignored.
  std::optional<std::vector<Hyperparameter>> domain = {};
};

/// Declares the table's columns. The dashboard then hides any other column, of any run.
wire::HparamsContent hparams_experiment(std::span<const HparamsColumn> columns,
                                        std::span<const std::string> metric_tags);

/// Holds the values of one run. A number that is not finite is kept as text.
wire::HparamsContent hparams_start(std::span<const Hyperparameter> values,
                                   std::string_view group = {});

/// Says that the run has succeeded.
wire::HparamsContent hparams_end();

/// Puts one of those records in the metadata of `value`.
void set_hparams(wire::Value& value, const wire::HparamsContent& content);

}  // namespace ringscribe::detail
