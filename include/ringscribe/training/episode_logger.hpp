#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/nested.hpp"
#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {
namespace detail {
struct EpisodeAccess;

template <class T>
struct NamedView {
  std::string_view name;
  T value;
};

template <class R>
concept ViewableNames =
    NamedRange<R> || (std::ranges::input_range<R> && requires(std::ranges::range_value_t<R> one) {
      { one.name } -> std::convertible_to<std::string_view>;
    });
}  // namespace detail

/// Logs the results of reinforcement-learning episodes, and numbers them. Actor threads may share
/// one, and so may forked children: each episode of any of them gets a number of its own.
class RINGSCRIBE_API EpisodeLogger {
 public:
  explicit EpisodeLogger(Writer writer, std::int64_t first_episode = 0) noexcept;

  /// Writes one event for each key at the current episode, scalars first and in the order given.
  /// Advances the episode, and requests a flush without waiting. Returns the episode logged.
  std::int64_t log(const NamedList<Metric>& scalars, const NamedList<ArrayView>& histograms = {});

  /// The same for braced lists and other ranges of pairs, as they are. Scalars allocate nothing.
  template <detail::ViewableNames Scalars = std::initializer_list<detail::NamedView<Metric>>,
            detail::ViewableNames Histograms = std::initializer_list<detail::NamedView<ArrayView>>>
  std::int64_t log(const Scalars& scalars, const Histograms& histograms = {}) {
    const std::int64_t episode = episode_->fetch_add(1, std::memory_order_relaxed);
    for (const auto& [tag, value] : scalars) {
      log_scalar(tag, value, episode);
    }
    for (const auto& [tag, values] : histograms) {
      writer_.histogram(tag, values, episode);
    }
    writer_.request_flush();
    return episode;
  }

  /// The episode that the next `log` writes.
  [[nodiscard]] std::int64_t episode() const noexcept {
    return episode_->load(std::memory_order_relaxed);
  }

 private:
  friend struct detail::EpisodeAccess;

  void log_scalar(std::string_view tag, const Metric& metric, std::int64_t episode) const;

  Writer writer_;
  /// Used only if the system gives no memory that children can share.
  std::atomic<std::int64_t> unshared_;
  /// Only a number: it orders nothing.
  std::atomic<std::int64_t>* episode_;
};

/// For handing a logger's counter to a process that is not forked.
struct detail::EpisodeAccess {
  static std::atomic<std::int64_t>*& counter(EpisodeLogger& logger) noexcept {
    return logger.episode_;
  }
};

}  // namespace ringscribe
