#include "enqueue/rule.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "enqueue/thread_state.hpp"
#include "enqueue/worker.hpp"
#include "os/clock.hpp"

namespace ringscribe {
namespace detail {

void refuse_empty_rule() {
  throw std::invalid_argument("ringscribe: record_if was given an empty function");
}

Rule RuleAccess::gate(const Gate::Pace& pace) {
  Rule rule;
  rule.form_ = Rule::Form::gate;
  rule.gate_ = std::make_shared<const Gate>(pace);
  return rule;
}

Rule RuleAccess::multiples_of(std::int64_t n) {
  Rule rule;
  if (n != 1) {
    rule.form_ = Rule::Form::multiples;
    rule.filter_ = StepFilter(static_cast<std::uint64_t>(n));
  }
  return rule;
}

void RuleAccess::enter(const Rule* rule) noexcept {
  ThreadCache& cache = thread_cache;
  cache.rule = rule != nullptr && !always(*rule) ? rule : nullptr;
  cache.inline_rule = rule != nullptr ? inline_rule(*rule) : InlineRule();
}

InlineRule RuleAccess::inline_rule(const Rule& rule) noexcept {
  switch (rule.form_) {
    case Rule::Form::always:
      return {};
    case Rule::Form::never:
      return {InlineRule::off};
    case Rule::Form::multiples:
      return {.flags = InlineRule::by_filter, .filter = rule.filter_};
    case Rule::Form::gate:
      return {InlineRule::by_gate, rule.gate_->index(), rule.gate_->key()};
    default:
      return {InlineRule::must_ask};
  }
}

InlineRule both(const InlineRule& one, const InlineRule& other) noexcept {
  InlineRule joined =
      (one.flags & (InlineRule::by_filter | InlineRule::by_gate)) != 0 ? one : other;
  // It has room for one filter or gate.
  const bool two = (one.flags & other.flags & (InlineRule::by_filter | InlineRule::by_gate)) != 0;
  joined.flags = one.flags | other.flags | (two ? InlineRule::must_ask : 0);
  return joined;
}

bool RuleAccess::ask_gate(const Gate& gate, std::int64_t step, Membership* worker) {
  return worker != nullptr ? worker->ask(gate, step)
                           : gate.ask(ThreadState::get().memory_of(gate), step, steady_seconds);
}

}  // namespace detail

namespace {

void require_positive(const char* function, std::int64_t steps) {
  if (steps <= 0) {
    throw std::invalid_argument(std::string("ringscribe: ") + function +
                                " needs a positive number of steps, not " + std::to_string(steps));
  }
}

}  // namespace

Rule every_n_steps(std::int64_t n) {
  require_positive("every_n_steps", n);
  return detail::RuleAccess::multiples_of(n);
}

Rule stride_gate(std::int64_t n) {
  require_positive("stride_gate", n);
  return growing_gate(n, 1, n);
}

Rule time_gate(std::chrono::duration<double> interval) {
  if (!(interval.count() > 0)) {
    throw std::invalid_argument("ringscribe: time_gate needs a positive interval");
  }
  return detail::RuleAccess::gate({.interval = interval.count()});
}

Rule growing_gate(std::int64_t first, double factor, std::int64_t limit) {
  require_positive("growing_gate", first);
  if (!std::isfinite(factor) || factor < 1 || limit < first) {
    throw std::invalid_argument(
        "ringscribe: growing_gate needs a factor of at least 1, and a limit of at least its first "
        "stride");
  }
  return detail::RuleAccess::gate({.first_stride = static_cast<double>(first),
                                   .growth = factor,
                                   .longest_stride = static_cast<double>(limit)});
}

}  // namespace ringscribe
