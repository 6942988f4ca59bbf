#include "enqueue/thread_state.hpp"

#include <utility>

#include "enqueue/worker.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

constinit thread_local bool runtime_thread = false;

}  // namespace

constinit thread_local ThreadCache thread_cache;

bool on_runtime_thread() noexcept { return runtime_thread; }

void mark_runtime_thread() noexcept { runtime_thread = true; }

ThreadState::ThreadState() : gates_(64) {
  // Enough that ordinary calls never grow them.
  constexpr std::size_t usual = 256;
  scoped_tag_.reserve(usual);
  group.reserve(usual);
}

const ThreadExitHook& ThreadState::exit_hook() {
  static const ThreadExitHook hook(end);
  return hook;
}

[[gnu::noinline]] ThreadState& ThreadState::make() {
  std::unique_ptr<ThreadState> state(new ThreadState);
  exit_hook().arm(state.get());
  thread_cache.state = state.release();
  return *thread_cache.state;
}

void ThreadState::end(void* state) noexcept {
  const std::unique_ptr<ThreadState> ending(static_cast<ThreadState*>(state));
  ending->scopes.leave();
  // Cleared first: the destructors below run users' code, which then finds a fresh thread.
  thread_cache = {};
  for (const auto& [key, own] : ending->lanes_) {
    if (const auto writer = own.writer.lock()) {
      writer->counters.leave(*own.lane);
    }
  }
  for (const OwnRing& own : ending->rings_) {
    if (const auto queues = own.queues.lock()) {
      queues->retire(own.ring);
    }
  }
}

void ThreadState::prepare(WriterState& writer) {
  writer.counters.widen(lane_to(writer), writer.series.size());
  for (const DistributionState* const one : writer.watch_list.distributions()) {
    if (Tally* const own = get().tallies.find(one->key.index, one->tallies)) {
      one->tallies->prepare(*own);
    }
  }
}

void ThreadState::forget_inherited() {
  thread_cache.keys = {};
  if (ThreadState* const state = thread_cache.state) {
    // Leaked, as the rest of the parent's runtime is.
    new auto(std::exchange(state->rings_, {}));
    new auto(std::exchange(state->lanes_, {}));
    state->tallies.forget_inherited();
  }
}

std::string_view ThreadState::join(const WriterHead* caller, std::string_view scopes_prefix,
                                   std::string_view tag) {
  const Worker* const worker = worker_of(caller);
  return scoped_tag_.assign(worker != nullptr ? worker->prefix : std::string_view())
      .append(scopes_prefix)
      .append(tag);
}

void ThreadState::prepare_for_crash() {
  if (!signal_stack_ && catches_fatal_signals()) {
    signal_stack_.emplace();
  }
}

ProducerRing& ThreadState::ring_to(const std::shared_ptr<ProducerQueues>& queues) {
  prepare_for_crash();
  std::erase_if(rings_, [](const OwnRing& own) { return own.queues.expired(); });
  for (const OwnRing& own : rings_) {
    if (own.queues.lock() == queues) {
      return *own.ring;
    }
  }
  ProducerRing& ring = *rings_.emplace_back(OwnRing{queues, queues->add_ring()}).ring;
  ring.set_name(name_);
  return ring;
}

void ThreadState::set_name(std::string_view name) {
  name_ = name;
  for (const OwnRing& own : rings_) {
    own.ring->set_name(name_);
  }
}

[[gnu::noinline]] CountedLane& ThreadState::find_lane(WriterState& writer) {
  if (const auto found = lanes_.find(writer.key); found != lanes_.end()) {
    return *found->second.lane;
  }
  if (lanes_.size() >= lanes_to_prune_at_) {
    std::erase_if(lanes_, [](const auto& entry) { return entry.second.writer.expired(); });
    lanes_to_prune_at_ = 16 + (2 * lanes_.size());
  }
  auto lane = std::make_unique<CountedLane>();
  lane->ring = &ring_to(writer.queues);
  writer.counters.widen(*lane, writer.series.size());
  CountedLane& added =
      *lanes_.emplace(writer.key, OwnLane{writer.weak_from_this(), std::move(lane)})
           .first->second.lane;
  writer.counters.join(added);
  return added;
}

GateMemory& ThreadState::memory_of(const Gate& gate) {
  if (gate.index() >= gates_.size()) {
    gates_.resize(gate.index() + 1);
  }
  return gates_[gate.index()];
}

}  // namespace ringscribe::detail
