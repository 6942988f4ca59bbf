#include "ringscribe/training/vector_episodes.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>

#include "enqueue/admit.hpp"
#include "media/elements.hpp"
#include "summaries/many.hpp"

namespace ringscribe {
namespace {

/// The first step of an environment that waits to be reset.
constexpr std::int64_t not_begun = std::numeric_limits<std::int64_t>::max();

std::size_t checked_count(std::size_t environments) {
  if (environments == 0 || environments > std::size_t{1} << 24U) {
    throw std::invalid_argument(
        "ringscribe: VectorEpisodes takes from 1 to 16777216 environments, not " +
        std::to_string(environments));
  }
  return environments;
}

std::string episode_tag(const std::string& prefix, const char* name) {
  return prefix.empty() ? name : prefix + '/' + name;
}

template <class T>
[[gnu::always_inline]] inline void add_each(std::span<const T> rewards,
                                            double* __restrict returns) noexcept {
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    returns[i] += rewards[i];
  }
}

#if defined(__x86_64__)
template <class T>
[[gnu::target("avx2")]] void add_each_with_avx2(std::span<const T> rewards,
                                                double* returns) noexcept {
  add_each(rewards, returns);
}
#endif

template <class T>
void add_rewards(const ArrayView& rewards, double* returns) noexcept {
  detail::for_each_chunk<T>(rewards, [&returns](std::span<const T> chunk) {
    double* const first = std::exchange(returns, returns + chunk.size());
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) {
      add_each_with_avx2(chunk, first);
      return;
    }
#endif
    add_each(chunk, first);
  });
}

template <class Visit>
void for_each_chosen(const ArrayView& mask, Visit visit) {
  detail::for_each_chunk<std::uint8_t>(
      mask, [&](std::span<const std::uint8_t> flags, std::size_t first) {
        detail::for_each_set(flags, [&](std::size_t index) { visit(first + index); });
      });
}

/// Records `value_of(environment)` for each of them.
template <class ValueOf>
void record_ended(const detail::Call& call, std::span<const std::uint32_t> environments,
                  ValueOf value_of) {
  const auto value_at = [&](std::size_t index) { return value_of(environments[index]); };
  if (!call) {
    return;
  }
  // As one call in either case, or a drop or a late step would show the mean of a part of them.
  if (environments.size() <= detail::ring_of(call).capacity() / 2) {
    detail::push_pool(call, environments.size(), value_at);
    return;
  }
  std::vector<double> values(environments.size());
  std::ranges::transform(environments, values.begin(), value_of);
  detail::record_pool(call, std::move(values), {});
}

}  // namespace

VectorEpisodes::VectorEpisodes(const Writer& writer, std::size_t environments,
                               const VectorEpisodesOptions& options)
    : returns_series_(writer.scalar_series(episode_tag(options.prefix, "return"))),
      lengths_series_(writer.scalar_series(episode_tag(options.prefix, "length"))),
      autoreset_(options.autoreset.value),
      returns_(checked_count(environments)),
      first_steps_(environments),
      ended_(environments) {}

void VectorEpisodes::check(const ArrayView& array, const char* name) const {
  if (array.size() != returns_.size()) {
    throw std::invalid_argument(std::string("ringscribe: ") + name +
                                " needs an element for each of " + std::to_string(returns_.size()) +
                                " environments, but is " + detail::describe(array));
  }
}

std::size_t VectorEpisodes::step(const ArrayView& rewards, const ArrayView& dones,
                                 const Step& env_step) {
  check(rewards, "rewards");
  check(dones, "dones");
  rewards.dtype() == DType::float32 ? add_rewards<float>(rewards, returns_.data())
                                    : add_rewards<double>(rewards, returns_.data());
  ++steps_;
  if (autoreset_ == Autoreset::next_step) {
    // This step has only reset them, so its rewards do not count.
    for (const std::uint32_t environment : std::span(ended_).first(ended_count_)) {
      returns_[environment] = first_steps_[environment] == steps_ ? 0 : returns_[environment];
    }
  }
  std::size_t count = 0;
  for_each_chosen(dones, [&](std::size_t environment) {
    ended_[count] = static_cast<std::uint32_t>(environment);
    count += first_steps_[environment] < steps_ ? 1 : 0;
  });
  ended_count_ = count;
  if (count == 0) {
    return 0;
  }
  // The episodes have ended even if recording them throws.
  const std::unique_ptr<VectorEpisodes, void (*)(VectorEpisodes*)> ending(
      this, [](VectorEpisodes* self) { self->end_episodes(); });
  const std::span ended(ended_.data(), count);
  const detail::ScalarTarget& lengths = lengths_series_.target_;
  const detail::Call call = returns_series_.target_.admit(env_step);
  record_ended(call, ended, [this](std::uint32_t environment) { return returns_[environment]; });
  record_ended(detail::admit_beside(call, lengths.writer.get(), lengths.series), ended,
               [this](std::uint32_t environment) {
                 return static_cast<double>(steps_ - first_steps_[environment]);
               });
  return count;
}

void VectorEpisodes::end_episodes() noexcept {
  const std::array first_steps{steps_, steps_ + 1, not_begun};  // In the order of `Autoreset`.
  const std::int64_t first_step = first_steps[static_cast<std::size_t>(autoreset_)];
  for (const std::uint32_t environment : std::span(ended_).first(ended_count_)) {
    returns_[environment] = 0;
    first_steps_[environment] = first_step;
  }
}

void VectorEpisodes::reset(const OptionalArray& mask) {
  if (!mask) {
    std::ranges::fill(returns_, 0);
    std::ranges::fill(first_steps_, steps_);
    return;
  }
  check(*mask, "the mask");
  for_each_chosen(*mask, [this](std::size_t environment) {
    returns_[environment] = 0;
    first_steps_[environment] = steps_;
  });
}

}  // namespace ringscribe
