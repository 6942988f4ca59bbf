#pragma once

#include <cstdint>
#include <memory>

#include "enqueue/producer_queues.hpp"
#include "enqueue/writer_state.hpp"
#include "os/file_system.hpp"
#include "output/barrier.hpp"
#include "report/console.hpp"
#include "ringscribe/options.hpp"
#include "ringscribe/status.hpp"
#include "threads/thread_starter.hpp"

namespace ringscribe::detail {

/// A runtime's threads: one that drains and writes, and those of `Services`. Their number is fixed.
/// All methods are thread-safe. It must have no runs left when it is destroyed,
/// and must not be destroyed on a runtime's thread.
class Executor {
 public:
  Executor(const RuntimeOptions& given, std::shared_ptr<FileSystem> disk);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  [[nodiscard]] const std::shared_ptr<ProducerQueues>& queues() const noexcept { return queues_; }
  ThreadStarter& starter() noexcept { return *starter_; }
  Console& console() noexcept { return *console_; }
  /// Whether this is a forked child, which has the executor's memory but not its threads.
  [[nodiscard]] bool inherited() const noexcept;

  /// Creates the writer's first file on the calling thread, or throws.
  void open(std::shared_ptr<WriterState> writer);

  /// Waits for a barrier. Not for an inherited executor.
  /// On a runtime's thread it returns an error in place of waiting, and
  /// starts only a close: a handler that flushed a failing writer would be called without end.
  Status await(WriterState& writer, const Barrier& barrier);

  const RuntimeOptions options;
  const std::shared_ptr<FileSystem> files;

 private:
  /// Holds the Asio objects, whose headers are slow to compile.
  class Loop;

  int pid_;
  std::shared_ptr<ThreadStarter> starter_;
  std::shared_ptr<ProducerQueues> queues_;
  std::unique_ptr<Console> console_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace ringscribe::detail
