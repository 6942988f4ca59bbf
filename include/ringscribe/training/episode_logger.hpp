#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

/// Logs the results of reinforcement-learning episodes, and numbers them. Actor threads may share
/// one.
class EpisodeLogger {
 public:
  explicit EpisodeLogger(Writer writer, std::int64_t first_episode = 0) noexcept
      : writer_(std::move(writer)), episode_(first_episode) {}

  /// Writes one event for each key at the current episode, scalars first and in the order given.
  /// Advances the episode, and requests a flush without waiting. Returns the episode logged.
  std::int64_t log(const NamedList<Metric>& scalars, const NamedList<ArrayView>& histograms = {}) {
    const std::int64_t episode = episode_.fetch_add(1, std::memory_order_relaxed);
    for (const Named<Metric>& metric : scalars) {
      writer_.scalar(metric.name, [&metric] { return metric.value.value(); }, episode);
    }
    for (const auto& [tag, values] : histograms) {
      writer_.histogram(tag, values, episode);
    }
    writer_.request_flush();
    return episode;
  }

  /// The episode that the next `log` writes.
  [[nodiscard]] std::int64_t episode() const noexcept {
    return episode_.load(std::memory_order_relaxed);
  }

 private:
  Writer writer_;
  /// Only a number: it orders nothing.
  std::atomic<std::int64_t> episode_;
};

}  // namespace ringscribe
