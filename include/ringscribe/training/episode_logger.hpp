#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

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
  /// Without `first_episode`, the episodes go on after the run's last, or from the step of
  /// `resume_from`. The first `log` then reads the run's earlier lives, if it has any.
  explicit EpisodeLogger(Writer writer, std::optional<std::int64_t> first_episode = {}) noexcept;

  /// Writes one event for each key at the current episode, scalars first and in the order given.
  /// Advances the episode, and requests a flush without waiting. Returns the episode logged.
  std::int64_t log(const NamedList<Metric>& scalars, const NamedList<ArrayView>& histograms = {});

  /// The same for braced lists and other ranges of pairs, as they are. Scalars allocate nothing.
  template <detail::ViewableNames Scalars = std::initializer_list<detail::NamedView<Metric>>,
            detail::ViewableNames Histograms = std::initializer_list<detail::NamedView<ArrayView>>>
  std::int64_t log(const Scalars& scalars, const Histograms& histograms = {}) {
    if (is_stale()) [[unlikely]] {
      std::vector<std::string> tags;
      tags.reserve(8);  // The ranges need not know their sizes.
      for (const auto& [tag, value] : scalars) {
        tags.emplace_back(tag);
      }
      for (const auto& [tag, values] : histograms) {
        tags.emplace_back(tag);
      }
      catch_up(tags);
    }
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

  /// The episode that the next `log` writes. Before the first, it knows of no earlier life.
  [[nodiscard]] std::int64_t episode() const noexcept;

 private:
  friend struct detail::EpisodeAccess;

  void log_scalar(std::string_view tag, const Metric& metric, std::int64_t episode) const;

  /// Whether the count must be set, because it is new or the writer has resumed.
  [[nodiscard]] bool is_stale() const noexcept;
  void catch_up(const std::vector<std::string>& tags);

  Writer writer_;
  bool chooses_;
  /// The writer's number of resumes when the count was set, or -1. Its release pairs with the
  /// acquire in `is_stale`.
  std::atomic<std::int64_t> resumes_{-1};
  /// The id of the process in which a thread is finding the first episode, or 0.
  std::atomic<int> catching_up_{0};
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
