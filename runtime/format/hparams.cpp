#include "format/hparams.hpp"

#include <cmath>
#include <variant>

#include "base/utf8.hpp"
#include "format/events.hpp"

namespace ringscribe::detail {
namespace {

wire::HparamsContent::Setting setting_of(const Hyperparameter& given) {
  wire::HparamsContent::Setting setting;
  if (const auto* text = std::get_if<std::string>(&given.value)) {
    setting.set_text(repair_utf8(*text));
  } else if (const auto* flag = std::get_if<bool>(&given.value)) {
    setting.set_flag(*flag);
  } else if (const double number = std::get<double>(given.value); std::isfinite(number)) {
    setting.set_number(number);
  } else {
    // The dashboard's JSON has no such numbers.
    setting.set_text(std::isnan(number) ? "nan" : std::to_string(number));
  }
  return setting;
}

wire::HparamsContent::Column::Type column_type(const wire::HparamsContent::Setting& setting) {
  using Column = wire::HparamsContent::Column;
  if (setting.has_text()) {
    return Column::TYPE_TEXT;
  }
  return setting.has_flag() ? Column::TYPE_FLAG : Column::TYPE_NUMBER;
}

}  // namespace

wire::HparamsContent hparams_experiment(std::span<const HparamsColumn> columns,
                                        std::span<const std::string> metric_tags) {
  wire::HparamsContent content;
  wire::HparamsContent::Experiment& experiment = *content.mutable_experiment();
  for (const auto& [example, domain] : columns) {
    wire::HparamsContent::Column& column = *experiment.add_columns();
    column.set_name(repair_utf8(example.name));
    column.set_type(column_type(setting_of(example)));
    if (domain) {
      wire::HparamsContent::Column::Domain& choices = *column.mutable_domain();
      for (const Hyperparameter& choice : *domain) {
        *choices.add_settings() = setting_of(choice);
      }
    }
  }
  for (const std::string& tag : metric_tags) {
    experiment.add_metrics()->mutable_name()->set_tag(repair_utf8(tag));
  }
  return content;
}

wire::HparamsContent hparams_start(std::span<const Hyperparameter> values, std::string_view group) {
  wire::HparamsContent content;
  wire::HparamsContent::SessionStart& start = *content.mutable_session_start();
  start.set_group(repair_utf8(group));
  for (const Hyperparameter& given : values) {
    wire::HparamsContent::Entry& entry = *start.add_entries();
    entry.set_name(repair_utf8(given.name));
    *entry.mutable_setting() = setting_of(given);
  }
  return content;
}

wire::HparamsContent hparams_end() {
  wire::HparamsContent content;
  content.mutable_session_end()->set_status(wire::HparamsContent::SessionEnd::STATUS_SUCCESS);
  return content;
}

void set_hparams(wire::Value& value, const wire::HparamsContent& content) {
  set_plugin(value, "hparams", content.SerializeAsString());
}

}  // namespace ringscribe::detail
