#include "ringscribe/training/episode_logger.hpp"

#include <utility>

#include "os/shared_counter.hpp"
#include "training/record_metric.hpp"

namespace ringscribe {

EpisodeLogger::EpisodeLogger(Writer writer, std::int64_t first_episode) noexcept
    : writer_(std::move(writer)),
      unshared_(first_episode),
      episode_(detail::new_shared_counter(first_episode)) {
  if (episode_ == nullptr) {
    episode_ = &unshared_;
  }
}

std::int64_t EpisodeLogger::log(const NamedList<Metric>& scalars,
                                const NamedList<ArrayView>& histograms) {
  return log<NamedList<Metric>, NamedList<ArrayView>>(scalars, histograms);
}

void EpisodeLogger::log_scalar(std::string_view tag, const Metric& metric,
                               std::int64_t episode) const {
  detail::record_counted_metric(writer_, tag, metric, episode);
}

}  // namespace ringscribe
