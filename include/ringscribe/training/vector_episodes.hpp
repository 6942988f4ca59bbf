#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

/// When a vector environment resets one whose episode has ended. These are Gymnasium's modes.
enum class Autoreset : std::uint8_t {
  /// In the step that ends it, so every step belongs to an episode.
  same_step,
  /// In the next step, which belongs to no episode. This is the default of Gymnasium 1.
  next_step,
  /// When the program does so, which it tells with `VectorEpisodes::reset`. Steps in between belong
  /// to no episode.
  disabled,
};

namespace detail {
/// An option with no default. To leave it out does not compile.
template <class T>
struct Required {
  constexpr Required(T given) noexcept : value(given) {}
  T value;
};
}  // namespace detail

/// Designated initializers make the order of members public: only ever append.
struct VectorEpisodesOptions {
  /// The wrong mode would give plausible numbers, so there is no default.
  detail::Required<Autoreset> autoreset;
  /// Goes before `/return` and `/length`.
  std::string prefix = "episode";
};

/// Sums the rewards and steps of each environment's episode, and records those that end as many
/// values of one step, under `episode/return` and `episode/length`. For one thread at a time.
class RINGSCRIBE_API VectorEpisodes {
 public:
  /// Throws `std::invalid_argument` unless there are from 1 to 2^24 environments.
  VectorEpisodes(const Writer& writer, std::size_t environments,
                 const VectorEpisodesOptions& options);

  /// Takes one step of all environments, with an element for each in both arrays. `dones` is not
  /// zero where an episode was terminated or truncated. `env_step` is the step of the records,
  /// usually the steps of all environments so far. Returns how many episodes ended. It allocates
  /// nothing unless they fill half of the thread's ring, and goes on summing while a rule keeps its
  /// records off.
  std::size_t step(const ArrayView& rewards, const ArrayView& dones, const Step& env_step = {});

  /// Begins a new episode in every environment, or in those whose element of `mask` is not zero.
  /// The unfinished ones are not recorded.
  void reset(const OptionalArray& mask = {});

 private:
  void check(const ArrayView& array, const char* name) const;
  void end_episodes() noexcept;

  ScalarSeries returns_series_;
  ScalarSeries lengths_series_;
  Autoreset autoreset_;
  /// The calls of `step` so far.
  std::int64_t steps_ = 0;
  std::vector<double> returns_;
  /// For each environment, what `steps_` is when its episode begins. That saves counting in each.
  std::vector<std::int64_t> first_steps_;
  /// Its first `ended_count_` are the environments whose episodes ended in the latest step.
  std::vector<std::uint32_t> ended_;
  std::size_t ended_count_ = 0;
};

}  // namespace ringscribe
