#pragma once

// What becomes of writers and executors in a forked child. The child has their memory but not their
// threads, so it never uses them: each gets a successor of the child's own at its first use.

#include <atomic>
#include <memory>

#include "enqueue/worker.hpp"
#include "enqueue/writer_state.hpp"
#include "executor/executor.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe::detail {

/// Gives one inherited writer a successor, in the sub-run `fork-<pid>`. Thread-safe.
class ForkSuccession final : public Succession {
 public:
  /// `was_open` says whether the writer was open at the fork.
  ForkSuccession(const WriterState& inherited, bool was_open)
      : inherited_(inherited), pending_(was_open) {}

  WriterState* open() noexcept override;
  /// Null if it has not been opened.
  [[nodiscard]] WriterState* successor() const noexcept {
    return successor_.load(std::memory_order_acquire);
  }
  /// Whether a call would try to open a successor.
  [[nodiscard]] bool pending() const noexcept { return pending_.load(std::memory_order_relaxed); }
  /// Why `open` last failed, if it has yet to succeed.
  [[nodiscard]] Status status() const;

  /// Opens none from now on. Returns the successor, which the caller must close.
  WriterState* close() noexcept;
  /// Lets go of the successor, when the inherited writer has no handles left.
  void release();

 private:
  const WriterState& inherited_;
  /// It orders nothing.
  std::atomic<bool> pending_;
  /// Set once. The release in `open` pairs with the acquire in `successor`.
  std::atomic<WriterState*> successor_{nullptr};

  // These are under the process's lock for succession.
  std::shared_ptr<WriterHead> handle_;
  Status failure_;
  /// In steady seconds.
  double next_try_ = 0;
};

/// Null unless the writer was inherited.
inline ForkSuccession* succession_of(const WriterState& writer) noexcept {
  return static_cast<ForkSuccession*>(writer.succession);
}

/// The successor of an inherited writer, if it has one. Null for any other.
inline WriterState* successor_of(const WriterState& writer) noexcept {
  return writer.succession != nullptr ? succession_of(writer)->successor() : nullptr;
}

/// The writer that stands for `writer` in this process: itself, or in a forked child its successor.
/// Null if it has none yet.
WriterState* current_state(WriterHead* writer) noexcept;

/// The writer that a new series or worker belongs to. In a forked child that is the successor, or
/// null if there can be none.
WriterState* state_for_new_handle(WriterHead* head);

/// `executor`, or in a forked child one like it.
std::shared_ptr<Executor> current_executor(std::shared_ptr<Executor> executor);

}  // namespace ringscribe::detail
