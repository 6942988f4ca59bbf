#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/scope_id.hpp"
#include "ringscribe/detail/step_filter.hpp"

namespace ringscribe {
namespace detail {

class Gate;
struct RuleAccess;

/// Throws `std::invalid_argument`. No header throws, so that all compile with `-fno-exceptions`.
[[noreturn]] RINGSCRIBE_API void refuse_empty_rule();

template <class F>
concept StepPredicate = std::is_invocable_r_v<bool, F&, std::int64_t>;

template <class F>
concept PlainPredicate = !StepPredicate<F> && std::is_invocable_r_v<bool, F&>;

}  // namespace detail

/// Decides whether a call records. A call records when the thread's innermost `RecordIf`, the
/// writer's rule, the worker's and the series' all agree. They are asked in that order, on the
/// calling thread, at most once a call.
class Rule {
 public:
  /// Always records.
  Rule() = default;

  // Constrained, or a number, a pointer or a function's name would convert to true.
  template <std::same_as<bool> Bool>
  Rule(Bool on) noexcept : form_(on ? Form::always : Form::never) {}

  /// Keeps a copy of `bool(std::int64_t step)`. As a standing rule it is called from many threads.
  template <detail::StepPredicate F>
  Rule(F predicate) : form_(Form::on_step), predicate_(checked(std::move(predicate))) {}

  /// Keeps a copy of `bool()`.
  template <detail::PlainPredicate F>
  Rule(F predicate)
      : form_(Form::plain),
        predicate_([ask = checked(std::move(predicate))](std::int64_t) mutable { return ask(); }) {}

 private:
  friend struct detail::RuleAccess;

  enum class Form : std::uint8_t { always, never, multiples, plain, on_step, gate };

  template <class F>
  static F checked(F predicate) {
    if constexpr (std::is_pointer_v<F> || requires { predicate.target_type(); }) {
      if (!predicate) {
        detail::refuse_empty_rule();
      }
    }
    return predicate;
  }

  Form form_ = Form::always;
  detail::StepFilter filter_;
  std::function<bool(std::int64_t)> predicate_;
  std::shared_ptr<const detail::Gate> gate_;
};

/// Records when `step % n == 0`. Throws `std::invalid_argument` unless `n` is positive.
RINGSCRIBE_API Rule every_n_steps(std::int64_t n);

// Gates with memory. Make one outside the loop, and one for each step counter; its copies share the
// memory, which is kept for each thread and for each worker. Each records the first step that it
// sees, gives one answer to all tags of a step, and starts over when the step goes back. Bad
// arguments throw.

/// Records once `n` steps have passed since the last record, for strides that miss multiples of n.
RINGSCRIBE_API Rule stride_gate(std::int64_t n);

/// Records once `interval` has passed since the last record.
RINGSCRIBE_API Rule time_gate(std::chrono::duration<double> interval);

/// A stride that starts at `first` steps and grows by `factor` after each record, up to `limit`.
RINGSCRIBE_API Rule growing_gate(std::int64_t first, double factor = 2,
                                 std::int64_t limit = std::numeric_limits<std::int64_t>::max());

/// Applies a rule to this thread's calls while it lives. The latest one that lives is in force.
/// Scopes may end in any order and on any thread. For a task, use `Writer::worker` instead.
class RINGSCRIBE_API RecordIf {
 public:
  [[nodiscard]] explicit RecordIf(Rule rule) noexcept;
  ~RecordIf();
  RecordIf(const RecordIf&) = delete;
  RecordIf& operator=(const RecordIf&) = delete;

 private:
  Rule rule_;
  detail::ScopeId id_;
};

}  // namespace ringscribe
