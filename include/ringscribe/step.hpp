#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

#include "ringscribe/detail/export.hpp"

namespace ringscribe {
namespace detail {

struct StepAccess;

template <class T>
inline constexpr bool is_step_number = std::integral<T> && !std::same_as<T, bool>;
template <class T>
inline constexpr bool is_step_number<std::atomic<T>> = is_step_number<T>;

template <class T>
concept StepNumber = is_step_number<std::remove_cvref_t<T>>;

template <class F>
concept StepCallable = std::invocable<F&> && StepNumber<std::invoke_result_t<F&>>;

}  // namespace detail

/// The step argument of a recording call. It refers to a callable without owning it, so make it in
/// the call and do not keep it. A floating-point step does not compile.
class RINGSCRIBE_API Step {
 public:
  /// No step: the thread's default step is used, or else the writer's.
  constexpr Step() noexcept = default;

  /// An integer, read at the call.
  template <detail::StepNumber N>
  constexpr Step(const N& number) noexcept
      : number_(static_cast<std::int64_t>(number)), has_number_(true) {}

  /// Takes `std::cref(counter)`. The counter is read once, after the `record_if` rules have allowed
  /// the call, or earlier if a rule needs the step to decide.
  template <detail::StepNumber N>
  Step(std::reference_wrapper<N> counter) noexcept
      : source_(&counter.get()), read_([](const void* source) {
          return static_cast<std::int64_t>(*static_cast<const N*>(source));
        }) {}

  /// A callable that returns an integer. It is called once, at the same moment as a counter is
  /// read.
  template <detail::StepCallable F>
  Step(F&& callable) noexcept {  // NOLINT(bugprone-forwarding-reference-overload): constrained
    using Callable = std::remove_reference_t<F>;
    if constexpr (std::is_function_v<Callable>) {
      source_ = reinterpret_cast<const void*>(&callable);
    } else {
      source_ = std::addressof(callable);
    }
    read_ = [](const void* source) {
      return static_cast<std::int64_t>((*reinterpret_cast<Callable*>(const_cast<void*>(source)))());
    };
  }

  /// This step with an explicit wall time, in seconds since the Unix epoch, in place of the clock.
  /// Throws `std::invalid_argument` unless the time is finite.
  [[nodiscard]] Step at(double unix_seconds) const;
  [[nodiscard]] Step at(std::chrono::system_clock::time_point time) const {
    return at(std::chrono::duration<double>(time.time_since_epoch()).count());
  }

  /// The step's value now, if it has one.
  [[nodiscard]] std::optional<std::int64_t> read() const {
    if (has_number_) {
      return number_;
    }
    return read_ != nullptr ? std::optional(read_(source_)) : std::nullopt;
  }

  [[nodiscard]] std::optional<double> wall_time() const noexcept {
    return has_wall_time_ ? std::optional(wall_time_) : std::nullopt;
  }

 private:
  friend struct detail::StepAccess;

  std::int64_t number_ = 0;
  const void* source_ = nullptr;
  std::int64_t (*read_)(const void*) = nullptr;
  double wall_time_ = 0;
  bool has_number_ = false;
  bool has_wall_time_ = false;
};

/// A thread's default step. It takes the same forms as `Step`, and owns a copy of a callable.
class DefaultStep {
 public:
  DefaultStep() = default;
  DefaultStep(std::nullopt_t /*none*/) noexcept {}

  template <detail::StepNumber N>
  DefaultStep(const N& number) noexcept : number_(static_cast<std::int64_t>(number)) {}

  template <detail::StepNumber N>
  DefaultStep(std::reference_wrapper<N> counter)
      : read_([counter] { return static_cast<std::int64_t>(counter.get()); }) {}

  template <detail::StepCallable F>
  DefaultStep(F callable) : read_(std::move(callable)) {}

  [[nodiscard]] std::optional<std::int64_t> read() const { return read_ ? read_() : number_; }

 private:
  std::optional<std::int64_t> number_;
  std::function<std::int64_t()> read_;
};

}  // namespace ringscribe
