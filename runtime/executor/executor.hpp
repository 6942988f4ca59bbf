#pragma once

#include <memory>
#include <mutex>

#include "enqueue/producer_queues.hpp"
#include "os/file_system.hpp"
#include "report/console.hpp"
#include "ringscribe/options.hpp"
#include "threads/thread_starter.hpp"

namespace ringscribe::detail {

class Loop;
class Pool;
class UploadThreads;

/// A runtime's threads. Each kind of slow work has its own, so that none can hold up another.
/// Thread-safe. It must have no writers left when it is destroyed, which must not be on one of
/// them.
class Executor {
 public:
  Executor(const RuntimeOptions& given, std::shared_ptr<FileSystem> disk);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Whether this is a forked child, which has the executor's memory but not its threads.
  [[nodiscard]] bool inherited() const noexcept;

  const RuntimeOptions options;
  const std::shared_ptr<FileSystem> files;
  const std::shared_ptr<ThreadStarter> starter;
  const std::shared_ptr<ProducerQueues> queues;
  const std::unique_ptr<Loop> loop;
  /// For the strands of writers.
  const std::shared_ptr<Pool> writers;
  /// For what a writer has done to its files meanwhile: writing, syncing, copying and reading back.
  const std::shared_ptr<Pool> disks;
  const std::shared_ptr<Pool> encoders;
  const std::shared_ptr<Pool> archiver;
  const std::shared_ptr<Pool> handlers;
  const std::shared_ptr<UploadThreads> uploaders;
  const std::shared_ptr<Pool> printer;
  const std::shared_ptr<Console> console;
  /// Writers may share an `on_sealed`, which need not be thread-safe.
  std::mutex on_sealed_turn;

 private:
  void stop() noexcept;

  int pid_;
};

}  // namespace ringscribe::detail
