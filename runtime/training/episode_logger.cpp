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
  const std::int64_t episode = episode_->fetch_add(1, std::memory_order_relaxed);
  for (const Named<Metric>& metric : scalars) {
    detail::record_counted_metric(writer_, metric.name, metric.value, episode);
  }
  for (const auto& [tag, values] : histograms) {
    writer_.histogram(tag, values, episode);
  }
  writer_.request_flush();
  return episode;
}

}  // namespace ringscribe
