#include "enqueue/admit.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "base/utf8.hpp"
#include "enqueue/rule.hpp"
#include "ringscribe/detail/stamp.hpp"

namespace ringscribe::detail {
namespace {

/// Who makes a call.
struct Caller {
  Caller(WriterHead& head, WriterState& state)
      : writer(state), standing(head.inline_rule), worker(worker_of(&head)) {
    // An inherited writer that has no successor yet is only asked whether it would record.
    if (worker != nullptr && state.succession == nullptr) {
      membership = &worker->in(state);
    }
  }

  [[nodiscard]] SlotHeader header(SlotHeader of_series) const noexcept {
    if (membership != nullptr) {
      of_series.set_worker(membership->place);
    }
    return of_series;
  }

  [[nodiscard]] std::optional<std::int64_t> default_step() const {
    if (const auto step = worker != nullptr ? worker->own_step() : std::nullopt) {
      return step;
    }
    const auto step = ThreadState::get().scopes.read_step();
    return step ? step : writer.step.get();
  }

  WriterState& writer;
  const InlineRule& standing;
  /// These two are null unless the call is a worker's.
  Worker* worker;
  Membership* membership = nullptr;
};

/// A call's step. It is read when first needed, and only once.
class StepReader {
 public:
  StepReader(const Caller& caller, std::string_view tag, const Step& given) noexcept
      : caller_(caller), tag_(tag), given_(given) {}

  std::int64_t operator()() {
    if (!known_) {
      const auto given = given_.read();
      step_ = given ? *given : read_default();
      known_ = true;
    }
    return step_;
  }

 private:
  [[nodiscard]] std::int64_t read_default() const {
    if (const auto step = caller_.default_step()) {
      return *step;
    }
    throw std::invalid_argument("ringscribe: no step" +
                                (tag_.empty() ? "" : " for " + quote(tag_)) +
                                ": pass one, or call ringscribe::set_step(step)");
  }

  const Caller& caller_;
  std::string_view tag_;
  const Step& given_;
  std::int64_t step_ = 0;
  bool known_ = false;
};

template <class Ask>
bool all_rules(const Caller& caller, const Rule* rule, Ask ask) {
  const auto agrees = [&](const Rule* asked) {
    return asked == nullptr || RuleAccess::always(*asked) || ask(*asked);
  };
  if (thread_cache.rule != nullptr || scopes_ended_elsewhere(thread_cache) != 0) {
    const ThreadScopes::InUse use(thread_cache.state->scopes);
    if (!agrees(thread_cache.rule)) {
      return false;
    }
  }
  return agrees(&caller.writer.options.record_if) &&
         (caller.worker == nullptr ||
          std::ranges::all_of(caller.worker->rules,
                              [&](const Rule& own) { return agrees(&own); })) &&
         agrees(rule);
}

bool ask_rules(const Caller& caller, const Rule* rule, StepReader& step, bool stepless) {
  return all_rules(caller, rule, [&](const Rule& asked) {
    return RuleAccess::ask(asked, step, stepless, caller.membership);
  });
}

void stamp(Slot& slot, const Step& step) noexcept {
  if (const auto wall_time = step.wall_time()) {
    slot.header.set_stamp_kind(StampKind::given);
    slot.stamp = std::bit_cast<std::uint64_t>(*wall_time);
  } else {
    slot.stamp = read_stamp(slot.header.stamp_kind());
  }
}

/// In a forked child, the series that a handle gives may be the parent's.
Series& own_series(WriterState& writer, SeriesHead& series) {
  auto& given = static_cast<Series&>(series);
  if (given.header.writer() == writer.id()) [[likely]] {
    return given;
  }
  return given.row ? writer.series.inherit_row(given)
                   : writer.series.resolve(given.tag, given.kind);
}

/// Asks the scope's rule, the writer's, the worker's, and then `rule`, which may be null. If they
/// agree, fills in the step and the stamp of `slot`. `tag` is for errors.
bool passes_record_if(const Caller& caller, std::string_view tag, const Rule* rule,
                      const Step& step, Slot& slot, bool stepless) {
  const Glance glance =
      rule == nullptr && !stepless && StepAccess::plain(step)
          ? glance_at(caller.standing, caller.worker != nullptr, StepAccess::number(step))
          : Glance::unknown;
  StepReader reader(caller, tag, step);
  if (glance == Glance::skipped ||
      (glance == Glance::unknown && !ask_rules(caller, rule, reader, stepless))) {
    return false;
  }
  slot.step = reader();
  stamp(slot, step);
  return true;
}

Call admit_series(const Caller& caller, Series& series, const Rule* rule, const Step& step) {
  WriterState& writer = caller.writer;
  CountedLane& lane = ThreadState::lane_to(writer);
  Call call{nullptr, &lane, &series, {caller.header(series.header), 0, 0, 0}};

  if (passes_record_if(caller, series.tag, rule, step, call.slot, facts_of(series.kind).stepless)) {
    call.writer = &writer;
  } else {
    count_skip(writer, lane, series);
  }
  return call;
}

}  // namespace

WriterState* open_state(WriterHead* writer) noexcept {
  if (writer == nullptr) {
    return nullptr;
  }
  WriterState& state = state_of(*writer);
  if (!state.closed.load(std::memory_order_relaxed)) [[likely]] {
    return &state;
  }
  if (state.succession != nullptr) {
    return open_state(state.succession->open());
  }
  stop_if_dying();
  if (!state.called_when_closed.exchange(true, std::memory_order_relaxed)) {
    state.request(Request::warn_of_closed);
  }
  return nullptr;
}

CountedWait::~CountedWait() {
  constexpr double worth_a_warning = 0.25;
  const double waited = steady_seconds() - began_;
  const double before =
      writer_.counters.blocked_seconds.fetch_add(waited, std::memory_order_relaxed);
  if (before < worth_a_warning && before + waited >= worth_a_warning) {
    writer_.request(Request::warn_of_waiting);
  }
}

[[gnu::noinline]] bool find_room(WriterState& writer, ProducerRing& ring, std::size_t slots) {
  if (!writer.backlog.full() && ring.reserve(slots, false)) {
    return true;
  }
  if (!may_wait(writer)) {
    return false;
  }
  const CountedWait counted(writer);
  if (writer.backlog.full()) {
    writer.backlog.wait_for_room();
  }
  return ring.reserve(slots, true);
}

bool admit_several(WriterHead* writer, const Step& step, Call& call) {
  WriterState* const state = open_state(writer);
  if (state == nullptr) {
    return false;
  }
  const Caller caller(*writer, *state);
  call = {state,
          &ThreadState::lane_to(*state),
          nullptr,
          {caller.header(state->series.header), 0, 0, 0}};
  return passes_record_if(caller, {}, nullptr, step, call.slot, false);
}

Call admit_unasked(WriterHead* writer, SeriesHead* series, const Step& when) {
  WriterState* const state = open_state(writer);
  if (state == nullptr) {
    return {};
  }
  Call call{state,
            &ThreadState::lane_to(*state),
            nullptr,
            {Caller(*writer, *state).header(state->series.header), 0, 0, 0}};
  stamp(call.slot, when);
  return series != nullptr ? call_on(call, own_series(*state, *series)) : call;
}

Call admit_beside(const Call& call, WriterHead* caller, SeriesHead* series) {
  if (call) {
    return call_on(call, own_series(state_of(call), *series));
  }
  if (WriterState* const state = open_state(caller)) {
    count_skip(*state, ThreadState::lane_to(*state), own_series(*state, *series));
  }
  return {};
}

bool rules_agree(WriterHead& caller, WriterState& writer, const Step& step, const Rule* rule) {
  const Caller asking(caller, writer);
  StepReader reader(asking, {}, step);
  return ask_rules(asking, rule, reader, false);
}

std::optional<std::int64_t> find_step(WriterHead& caller, WriterState& writer, const Step& step) {
  const auto given = step.read();
  return given ? given : Caller(caller, writer).default_step();
}

bool stepless_rules_agree(WriterHead& caller, WriterState& writer, const Rule* rule) {
  return all_rules({caller, writer}, rule, RuleAccess::ask_without_step);
}

bool rules_always_agree(const WriterHead& caller, const Rule* rule) noexcept {
  return rule == nullptr && rule_flags(caller.inline_rule.flags) == 0;
}

void count_skip(WriterState& writer, CountedLane& lane, const Series& series, std::uint64_t calls) {
  if (series.id() >= lane.skips.size()) [[unlikely]] {
    writer.counters.widen(lane, writer.series.size());
  }
  lane.skips[series.id()].add(calls);
}

Call admit(WriterHead* writer, std::string_view tag, Kind kind, const Step& step) {
  return admit_unscoped(writer, ThreadState::scoped(writer, tag), kind, step);
}

Call admit_tensor(WriterHead* writer, std::string_view tag, Kind kind, const Step& step) {
  return admit_unscoped(writer, ThreadState::prefixed(writer, tag), kind, step);
}

[[gnu::flatten]] Call admit_unscoped(WriterHead* writer, std::string_view tag, Kind kind,
                                     const Step& step) {
  WriterState* const state = open_state(writer);
  return state != nullptr
             ? admit_series({*writer, *state}, state->series.resolve(tag, kind), nullptr, step)
             : Call{};
}

[[gnu::flatten]] Call admit(WriterHead* writer, SeriesHead* series, const Rule* rule,
                            const Step& step) {
  WriterState* const state = open_state(writer);
  return state != nullptr ? admit_series({*writer, *state}, own_series(*state, *series), rule, step)
                          : Call{};
}

Call admit_at(WriterHead* writer, std::string_view tag, std::int64_t step) {
  return admit(writer, tag, Kind::scalar, step);
}

[[gnu::flatten]] Call admit_at(WriterHead* writer, SeriesHead* series, const Rule* rule,
                               std::int64_t step) {
  return admit(writer, series, rule, step);
}

}  // namespace ringscribe::detail
