#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <utility>

#include "executor/executor.hpp"
#include "executor/loop.hpp"
#include "threads/job_queue.hpp"
#include "threads/pool.hpp"

namespace ringscribe::detail {

class RunUpload;

/// A writer's strand, and its ways to the executor's other threads. The parts of a run, such as the
/// keys of `add_scalars`, share those of the run. Only that strand uses it.
struct Services {
  explicit Services(Executor& of) : executor(of), strand(of.writers->executor()) {}

  /// Runs work in `where`, which is an Asio executor.
  template <class Where>
  [[nodiscard]] Offload offload_to(const Where& where) const {
    return [where, home = strand](std::function<void()> work, std::function<void()> then) {
      asio::post(where, [home, work = std::move(work), then = std::move(then)]() mutable {
        std::exchange(work, nullptr)();
        asio::post(home, std::move(then));
      });
    };
  }
  /// An offload whose jobs run one at a time, in order.
  [[nodiscard]] Offload in_turn(Pool& pool) const { return offload_to(Strand(pool.executor())); }
  [[nodiscard]] Offload disk_in_turn() const { return in_turn(*executor.disks); }
  /// Calls `then` when the calls of one more pass have been delivered.
  void after_pass(std::function<void()> then) const {
    executor.loop->after_pass(
        [home = strand, then = std::move(then)](Drainer&) { asio::post(home, then); });
  }

  Executor& executor;
  FileSystem& files = *executor.files;
  Strand strand;
  Offload disk = offload_to(executor.disks->executor());
  Offload encoders = offload_to(executor.encoders->executor());
  Offload handlers = offload_to(executor.handlers->executor());

  /// The uploads whose stores lack something that was flushed.
  std::set<RunUpload*> owing;
  /// The calls that parts have lost.
  std::uint64_t lost_in_parts = 0;
};

}  // namespace ringscribe::detail
