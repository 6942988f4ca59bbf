#include "enqueue/thread_state.hpp"

#include <utility>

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
  name_prefix.reserve(usual);
  scoped_tag_.reserve(usual);
  group.reserve(usual);
}

ThreadState& ThreadState::make() {
  static const ThreadExitHook hook(end);
  std::unique_ptr<ThreadState> state(new ThreadState);
  hook.arm(state.get());
  thread_cache.state = state.release();
  return *thread_cache.state;
}

void ThreadState::end(void* state) noexcept {
  // Cleared first: the destructors below run users' code, which then finds a fresh thread.
  thread_cache = {};
  const std::unique_ptr<ThreadState> ending(static_cast<ThreadState*>(state));
  for (const OwnLane& own : ending->lanes_) {
    if (const auto writer = own.writer.lock()) {
      writer->ledger.leave(*own.lane);
    }
  }
  for (const OwnRing& own : ending->rings_) {
    own.ring->retire();
  }
}

ProducerRing& ThreadState::ring_to(const std::shared_ptr<Intake>& intake) {
  std::erase_if(rings_, [](const OwnRing& own) { return own.intake.expired(); });
  for (const OwnRing& own : rings_) {
    if (own.intake.lock() == intake) {
      return *own.ring;
    }
  }
  ProducerRing& ring = *rings_.emplace_back(OwnRing{intake, intake->add_ring()}).ring;
  ring.set_name(name_);
  return ring;
}

void ThreadState::set_name(std::string_view name) {
  name_ = name;
  for (const OwnRing& own : rings_) {
    own.ring->set_name(name_);
  }
}

CountedLane& ThreadState::find_lane(WriterState& writer) {
  if (writer.id() >= lanes_.size()) {
    lanes_.resize(writer.id() + std::size_t{1});
  }
  OwnLane& own = lanes_[writer.id()];
  if (own.key != writer.key) {
    auto lane = std::make_unique<CountedLane>();
    lane->ring = &ring_to(writer.intake);
    writer.ledger.widen(*lane, writer.series.size());
    writer.ledger.join(*lane);
    // The lane that this replaces led to a writer with no handles, whose ledger nobody can read.
    own = {writer.key, writer.weak_from_this(), std::move(lane)};
  }
  return *own.lane;
}

GateMemory& ThreadState::memory_of(const Gate& gate) {
  if (gate.index() >= gates_.size()) {
    gates_.resize(gate.index() + 1);
  }
  return gates_[gate.index()];
}

}  // namespace ringscribe::detail
