#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/detail/scope_id.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// Puts `name` and a slash after `prefix`, unless the name is empty.
void extend_prefix(std::string& prefix, std::string_view name);

/// The scopes that one thread has open, and the defaults that they set. Only that thread uses it.
///
/// Coroutines end scopes in any order, and on other threads. Such a thread leaves a note and sets
/// the owner's `ended_elsewhere`, which keeps the owner off the fast path until it has read the
/// note. The owner may just be asking the scope's rule, so the other thread waits for that to end.
class ThreadScopes {
 public:
  ThreadScopes();
  ~ThreadScopes();
  ThreadScopes(const ThreadScopes&) = delete;
  ThreadScopes& operator=(const ThreadScopes&) = delete;

  /// Must live while the thread uses the rule of a scope, or its default step.
  class InUse {
   public:
    explicit InUse(ThreadScopes& scopes) : scopes_(scopes) {
      if (scopes.depth_++ == 0) {
        scopes.uses_.add(1);
        // `end_elsewhere` fences this thread, so either it sees the use, or this sees its note.
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (scopes_ended_elsewhere(thread_cache) != 0) [[unlikely]] {
          scopes.read_notes();
        }
      }
    }
    ~InUse() {
      if (--scopes_.depth_ == 0) {
        scopes_.uses_.add(1);
      }
    }
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;

   private:
    ThreadScopes& scopes_;
  };

  /// The rule must live until the scope has ended.
  ScopeId open_rule(const Rule& rule);
  ScopeId open_name(std::string_view name);
  ScopeId open_default(Writer writer, std::optional<DefaultStep> step);
  /// Any thread. `own` is the calling thread's, or null if it has none.
  static void end(ThreadScopes* own, ScopeId id) noexcept;
  /// Takes no more notes, because the thread is ending.
  void leave() const noexcept;

  const std::string& prefix();
  std::optional<std::int64_t> read_step();
  void set_step(DefaultStep step);
  const Writer& default_writer();
  void set_default_writer(Writer writer);
  /// Between these two, a default writer that is replaced stays alive.
  const Writer& pin_default_writer();
  void unpin_default_writer();

 private:
  struct OpenRule {
    std::uint64_t number;
    const Rule* rule;
  };
  struct OpenName {
    std::uint64_t number;
    /// Of its part of the prefix.
    std::size_t length;
  };
  /// What to restore when the scope ends.
  struct OpenDefault {
    std::uint64_t number;
    Writer outer_writer;
    std::optional<DefaultStep> outer_step;
  };
  struct Threads;

  [[gnu::constructor]] static Threads& threads();
  static void end_elsewhere(ScopeId id) noexcept;
  void catch_up();
  void read_notes();
  void end_here(std::uint64_t number);
  void end_name(std::vector<OpenName>::iterator name);
  void end_default(std::vector<OpenDefault>::iterator scope);
  void release_replaced();

  std::uint64_t thread_ = 0;
  std::uint64_t opened_ = 0;
  std::vector<OpenRule> rules_;
  std::vector<OpenName> names_;
  std::vector<OpenDefault> defaults_;
  std::string prefix_;
  Writer default_writer_;
  DefaultStep default_step_;
  std::size_t pins_ = 0;
  /// Former default writers that a call in progress may still be using.
  std::vector<Writer> replaced_;

  /// Odd while an `InUse` lives. Its release pairs with the acquire in `end_elsewhere`.
  Counter uses_;
  std::size_t depth_ = 0;
  // These two are under the mutex of `Threads`.
  ThreadCache& cache_ = thread_cache;
  std::vector<std::uint64_t> notes_;
};

}  // namespace ringscribe::detail
