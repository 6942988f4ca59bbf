#include "enqueue/worker.hpp"

#include <tuple>
#include <utility>

#include "enqueue/rule.hpp"
#include "enqueue/thread_scopes.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

std::string whole_prefix(const Worker* outer, std::string_view own) {
  std::string prefix = outer != nullptr ? outer->prefix : "";
  extend_prefix(prefix, own);
  return prefix;
}

std::vector<Rule> all_rules(const Worker* outer, const Rule& own) {
  std::vector<Rule> rules = outer != nullptr ? outer->rules : std::vector<Rule>();
  if (!RuleAccess::always(own)) {
    rules.push_back(own);
  }
  return rules;
}

}  // namespace

Membership::Membership(WriterState& writer, const std::string& name, std::int64_t number)
    : run(writer),
      place(writer.queues->workers().add({writer.queues->next_serial(),
                                          name.empty() ? "worker-" + std::to_string(number) : name,
                                          number})) {}

Membership::~Membership() {
  if (run.queues->workers().end(place)) {
    run.queues->wakeup()->signal();
  }
}

[[gnu::noinline]] bool Membership::ask(const Gate& gate, std::int64_t step) {
  const std::scoped_lock lock(mutex_);
  return gate.ask(gates_[gate.index()], step, steady_seconds);
}

Worker::Worker(std::shared_ptr<WriterHead> from, WriterState& state, const WorkerOptions& options)
    : WriterHead{.key = no_key, .inline_rule = from->inline_rule, .is_worker = true},
      run(state),
      prefix(whole_prefix(worker_of(from.get()), options.prefix)),
      name(options.name),
      rules(all_rules(worker_of(from.get()), options.record_if)),
      number(state.worker_numbers.take(name)),
      prefix_id_(state.worker_numbers.id_of_prefix(prefix)),
      from_(std::move(from)),
      membership_(new Membership(state, name, number)) {
  inline_rule = both(inline_rule, RuleAccess::inline_rule(options.record_if));
}

Worker::~Worker() {
  // What a forked child has inherited is left alone, since another thread may have held its locks.
  if (const Membership* const own = membership_.load(); own->run.succession == nullptr) {
    delete own;
  }
  if (run.succession == nullptr && name.empty()) {
    run.worker_numbers.give_back(number);
  }
}

[[gnu::noinline]] Membership& Worker::join(WriterState& writer, Membership* inherited) {
  auto made = std::make_unique<Membership>(writer, name, number);
  if (membership_.compare_exchange_strong(inherited, made.get(), std::memory_order_acq_rel)) {
    return *made.release();
  }
  return *inherited;  // Another thread's.
}

void Worker::note_tag(Series& series) const {
  if (const TagParts* known = series.parts.load(std::memory_order_relaxed); known == nullptr) {
    const std::string_view rest = std::string_view(series.tag).substr(prefix.size());
    auto parts = std::make_unique<const TagParts>(TagParts{prefix_id_, TagKey(rest), rest});
    if (series.parts.compare_exchange_strong(known, parts.get(), std::memory_order_release,
                                             std::memory_order_relaxed)) {
      std::ignore = parts.release();
    }
  }
}

std::optional<std::int64_t> Worker::own_step() const noexcept {
  for (const Worker* one = this; one != nullptr; one = worker_of(one->from_.get())) {
    if (const auto found = one->step.get()) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace ringscribe::detail
