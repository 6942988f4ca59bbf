#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "enqueue/gate.hpp"
#include "enqueue/thread_scopes.hpp"
#include "enqueue/thread_tallies.hpp"
#include "enqueue/writer_state.hpp"
#include "os/fatal_signals.hpp"
#include "os/process.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// All that the library keeps for one thread. It is made on first use, and made again if a
/// destructor records after it is gone. Only its thread uses it.
class ThreadState {
 public:
  static ThreadState& get() { return thread_cache.state != nullptr ? *thread_cache.state : make(); }

  /// Opens the lane on first use. It stays valid while the writer lives.
  static CountedLane& lane_to(WriterState& writer) {
    const std::size_t place = writer.key % ThreadCache::places;
    if (thread_cache.keys[place] != writer.key) [[unlikely]] {
      thread_cache.lanes[place] = &get().find_lane(writer);
      thread_cache.keys[place] = writer.key;
    }
    return static_cast<CountedLane&>(*thread_cache.lanes[place]);
  }

  /// Allocates all that this thread needs to record the writer's tags so far.
  static void prepare(WriterState& writer);

  /// `tag` after the prefix of `caller` if that is a worker, and under the open name scopes. The
  /// result is good until the next call.
  static std::string_view scoped(const WriterHead* caller, std::string_view tag) {
    if (!thread_cache.has_name_prefix && (caller == nullptr || !caller->is_worker)) [[likely]] {
      return tag;
    }
    return get().join(caller, get().scopes.prefix(), tag);
  }
  /// The same without the name scopes.
  static std::string_view prefixed(const WriterHead* caller, std::string_view tag) {
    return caller != nullptr && caller->is_worker ? get().join(caller, {}, tag) : tag;
  }

  /// In a forked child, lets go of the parent's rings and lanes without touching their locks.
  static void forget_inherited();

  /// Gives the thread a stack for a crash's handler, if fatal signals are being caught.
  void prepare_for_crash();
  ProducerRing& ring_to(const std::shared_ptr<ProducerQueues>& queues);
  void set_name(std::string_view name);
  GateMemory& memory_of(const Gate& gate);
  /// As `GateMemory::keeps_off`, for a rule that is `by_gate`.
  bool gate_keeps_off(const InlineRule& rule, std::int64_t step) noexcept {
    return rule.gate_index < gates_.size() &&
           gates_[rule.gate_index].keeps_off(rule.gate_key, step);
  }

  ThreadScopes scopes;
  ThreadTallies tallies;
  /// The slots of the `scalars` calls in progress, as a stack.
  std::vector<Slot> group;

 private:
  struct OwnRing {
    std::weak_ptr<ProducerQueues> queues;
    std::shared_ptr<ProducerRing> ring;
  };
  struct OwnLane {
    std::weak_ptr<WriterState> writer;
    std::unique_ptr<CountedLane> lane;
  };

  ThreadState();
  static ThreadState& make();
  static void end(void* state) noexcept;
  /// Runs when the library is loaded too, so that a fork never finds it half initialized.
  [[gnu::constructor]] static const ThreadExitHook& exit_hook();
  CountedLane& find_lane(WriterState& writer);
  std::string_view join(const WriterHead* caller, std::string_view scopes_prefix,
                        std::string_view tag);

  std::vector<OwnRing> rings_;
  /// By writer key.
  std::unordered_map<std::uint64_t, OwnLane> lanes_;
  /// The number of lanes at which those of vanished writers are next cleared out.
  std::size_t lanes_to_prune_at_ = 16;
  /// By gate index.
  std::vector<GateMemory> gates_;
  std::string scoped_tag_;
  std::string name_;
  std::optional<SignalStack> signal_stack_;
};

/// Whether the calling thread belongs to a runtime. Such a thread runs users' handlers, and must
/// never wait for an executor.
bool on_runtime_thread() noexcept;
void mark_runtime_thread() noexcept;

}  // namespace ringscribe::detail
