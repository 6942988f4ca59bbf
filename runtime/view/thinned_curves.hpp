#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cache.pb.h"
#include "curve/thinner.hpp"
#include "format/event_parser.hpp"
#include "format/plain_scalars.hpp"
#include "format/tag_map.hpp"

namespace ringscribe::detail {

/// One tag as a viewer shows it. A scalar's position is the bits of its wall time. Any other kind
/// keeps an event for each point, whose key is its position.
class ThinnedCurve {
 public:
  using Sample = Thinner::Sample;

  /// How a point stands to those that the tag has at its step or later.
  enum class Repeat : std::uint8_t {
    /// It takes their place.
    replaces,
    /// It is one more row of the last step, whose point is their mean.
    joins,
  };

  explicit ThinnedCurve(Kind its_kind);
  explicit ThinnedCurve(const wire::Overview::Tag& stored);
  void store(wire::Overview::Tag& stored) const;

  /// Returns false, and does nothing, unless its step is above all others.
  [[gnu::always_inline]] bool add_rising(const Sample& sample) {
    if (rows_ != 0) [[likely]] {
      if (sample.step <= last_.step) [[unlikely]] {
        return false;
      }
      thinner_.add(last_);
    } else if (sample.step <= highest_before_) {
      return false;
    }
    last_ = sample;
    rows_ = 1;
    return true;
  }
  /// For one that does not rise. Returns false if what is left is too coarse.
  bool add_again(const Sample& sample, Repeat repeat);
  bool cut(std::int64_t step);
  /// Gives the position for a point of another kind than a scalar.
  std::uint64_t hold(std::string event);
  void tidy() { thinner_.tidy(); }
  /// About what `store` takes.
  [[nodiscard]] std::uint64_t bytes() const noexcept;

  [[nodiscard]] std::vector<Sample> chosen() const;
  [[nodiscard]] std::optional<Sample> last() const;
  /// Whether `chosen` is the best that it could be for these steps.
  [[nodiscard]] bool has_all_of(StepRange steps) const;
  [[nodiscard]] const std::string& event_at(const Sample& sample) const {
    return events_.at(sample.position);
  }

  Kind kind;
  /// An event with its first value, whose metadata counts. Empty for a scalar that has none.
  std::string description;

 private:
  /// The last point is kept apart, since it is often replaced or joined.
  Sample last_{};
  std::uint64_t rows_ = 0;
  Thinner thinner_;
  /// The thinner's last step, while there are no rows.
  std::optional<std::int64_t> highest_before_;
  std::unordered_map<std::uint64_t, std::string> events_;
  std::uint64_t held_ = 0;
};

/// The curves of one run. Like TensorBoard's default loader, a point erases those of its tag from
/// its step on, and this notes when that may not give the true points.
class ThinnedCurves {
 public:
  /// With `only`, it leaves out all other tags.
  explicit ThinnedCurves(std::optional<std::string> only = {}) : only_(std::move(only)) {}

  void add(const EventParser& parsed);
  [[gnu::always_inline]] void add(const PlainScalars& scalars) {
    const auto time = std::bit_cast<std::uint64_t>(scalars.wall_time);
    scalars.for_each([&](std::string_view tag, double number, std::string_view) {
      if (!only_ || tag == *only_) [[likely]] {
        add(curve_of(tag, Kind::scalar), Kind::scalar,
            Thinner::Sample::of(time, scalars.step, number), true);
      }
    });
  }

  [[nodiscard]] const TagTable<ThinnedCurve>& all() const noexcept { return curves_; }
  void tidy();
  [[nodiscard]] std::uint64_t bytes() const noexcept;
  void store(wire::Overview& stored) const;
  void restore(const wire::Overview& stored);

  /// Says that the events to come are true points, which `TrueRun` gives.
  bool are_true = false;
  /// Whether a file before format 3 has gone back or restarted, or a curve has become too coarse.
  bool needs_reading_again = false;
  /// Whether there are logged values or restarts that its writer has yet to show.
  bool unsettled = false;

 private:
  [[gnu::always_inline]] ThinnedCurve& curve_of(std::string_view tag, Kind kind) {
    return curves_.get(tag, [kind] { return ThinnedCurve(kind); });
  }
  /// `is_row` says that it was neither folded nor meant to replace.
  [[gnu::always_inline]] void add(ThinnedCurve& curve, Kind kind, const Thinner::Sample& sample,
                                  bool is_row) {
    if (curve.kind == kind && !curve.add_rising(sample)) [[unlikely]] {
      add_again(curve, sample, is_row);
    }
  }
  void add_again(ThinnedCurve& curve, const Thinner::Sample& sample, bool is_row);
  void add_value(const EventParser& parsed, std::size_t index);
  void add_profile(const Event& event);

  std::optional<std::string> only_;
  TagTable<ThinnedCurve> curves_;
  bool is_old_ = true;
  /// When the file began that is being read.
  double file_began_ = 0;
};

}  // namespace ringscribe::detail
