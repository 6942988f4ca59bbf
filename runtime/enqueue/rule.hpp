#pragma once

#include <cstdint>

#include "enqueue/gate.hpp"
#include "ringscribe/record_if.hpp"

namespace ringscribe::detail {

class Membership;

struct RuleAccess {
  static Rule gate(const Gate::Pace& pace);

  static Rule multiples_of(std::int64_t n);
  /// Makes `rule`, which may be null, the thread's innermost.
  static void enter(const Rule* rule) noexcept;
  static InlineRule inline_rule(const Rule& rule) noexcept;
  static bool always(const Rule& rule) noexcept { return rule.form_ == Rule::Form::always; }

  /// `step()` gives the call's step. Only a rule that needs the step calls it. A call
  /// with no step of its own passes a gate with memory unseen, or it would look like a rewind.
  /// A gate remembers for `worker`, or for the thread if that is null.
  template <class GetStep>
  static bool ask(const Rule& rule, GetStep& step, bool stepless, Membership* worker) {
    switch (rule.form_) {
      case Rule::Form::always:
        return true;
      case Rule::Form::never:
        return false;
      case Rule::Form::multiples:
        return rule.filter_.passes(step());
      case Rule::Form::plain:
        return rule.predicate_(0);
      case Rule::Form::on_step:
        return rule.predicate_(step());
      case Rule::Form::gate:
        break;
    }
    return stepless || ask_gate(*rule.gate_, step(), worker);
  }

  /// A rule that needs a step agrees.
  static bool ask_without_step(const Rule& rule) {
    return rule.form_ == Rule::Form::plain ? rule.predicate_(0) : rule.form_ != Rule::Form::never;
  }

 private:
  static bool ask_gate(const Gate& gate, std::int64_t step, Membership* worker);
};

/// The inline form of two rules that must both agree.
InlineRule both(const InlineRule& one, const InlineRule& other) noexcept;

}  // namespace ringscribe::detail
