#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <system_error>

#include "os/clock.hpp"
#include "output/services.hpp"
#include "report/reporter.hpp"
#include "storage/run_directory.hpp"
#include "storage/segment_writer.hpp"
#include "threads/batch_queue.hpp"

namespace ringscribe::detail {

/// Takes what a run has written beyond this machine's memory: to a mount's server by a push, and to
/// stable storage by a sync. Only its writer's strand uses it.
class Durability {
 public:
  Durability(SegmentWriter& segments, RunDirectory& directory, Reporter& reporter,
             const Services& services);

  /// Has the next sync cover files that lie beside the events.
  void note_changed(std::span<const std::filesystem::path> paths);
  /// Says that written data may be lost. No later sync succeeds, since it would vouch for that too.
  void note_doubt(const std::exception& cause);

  void request_push();
  /// The periodic push, which leaves pauses where it is slow. `now` is in steady seconds.
  void push_if_due(double now);
  /// Whether a push is under way. On many mounts, a write to the live segment would wait for it.
  [[nodiscard]] bool pushing() const noexcept { return pushing_; }
  void request_sync() { syncs_.request(); }

  // These call `then` once all that was requested so far is done.
  void after_pushes(std::function<void()> then);
  void after_syncs(std::function<void()> then);

 private:
  void push_here();
  BatchQueue::Batch take_push();
  BatchQueue::Batch take_sync();

  SegmentWriter& segments_;
  RunDirectory& directory_;
  Reporter& reporter_;
  FileSystem& files_;
  /// Then a push takes no time, and needs no other thread.
  bool local_;
  /// A mount tells only one descriptor of a failed upload, so pushes and syncs take turns.
  Offload in_turn_;
  BatchQueue pushes_;
  BatchQueue syncs_;
  bool pushing_ = false;
  // These three are steady seconds.
  double opened_ = steady_seconds();
  double last_push_began_ = opened_;
  double last_push_ended_ = opened_;
  /// What the next sync must cover, besides the segments.
  std::set<std::filesystem::path> changed_;
  /// What each further sync reports.
  std::optional<std::system_error> doubt_;
};

}  // namespace ringscribe::detail
