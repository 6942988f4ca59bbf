#include "ringscribe/training/stage_logger.hpp"

#include <array>
#include <stdexcept>

#include "training/record_metric.hpp"

namespace ringscribe {

std::size_t StageLogger::depth() const {
  if (stages_.empty()) {
    throw std::logic_error("ringscribe: no stage is open: call the logger's `begin` first");
  }
  return stages_.size();
}

std::string StageLogger::tag(std::string_view name) const {
  struct Prefixes {
    std::string_view given;
    std::string_view accepted;
  };
  // In the order of `Stage`.
  constexpr std::array<Prefixes, 4> prefixes{
      {{"", ""}, {"val_", "valid_"}, {"test_", "test_"}, {"pred_", "predict_"}}};
  const auto [given, accepted] = prefixes[static_cast<std::size_t>(stages_[depth() - 1])];
  return std::string(name.starts_with(given) || name.starts_with(accepted) ? "" : given)
      .append(name);
}

void StageLogger::log(const NamedList<Metric>& metrics) const {
  for (const Named<Metric>& metric : metrics) {
    detail::record_latest_metric(writer_, tag(metric.name), metric.value, step_);
  }
}

void StageLogger::end(const NamedList<Metric>& metrics) {
  const std::size_t outer = depth() - 1;
  log(metrics);
  stages_.resize(outer);
}

void StageLogger::begin_batch() { step_ += depth() == 1 ? 1 : 0; }

void StageLogger::end_batch(const NamedList<Metric>& metrics) const {
  if (depth() == 1) {
    log(metrics);
  }
}

void StageLogger::end_epoch(const NamedList<Metric>& metrics) const { log(metrics); }

}  // namespace ringscribe
