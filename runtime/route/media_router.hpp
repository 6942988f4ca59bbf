#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "curve/branches.hpp"
#include "curve/media_order.hpp"
#include "curve/worker_labels.hpp"
#include "route/curve_keeper.hpp"

namespace ringscribe::detail {

/// Writes the kinds that cannot be folded. Those of a tag that several workers share wait a little
/// for each other. Only its writer's strand uses it.
class MediaRouter {
 public:
  MediaRouter(WriterState& writer, RunFiles& files, CurveKeeper& keeper, Reporter& reporter,
              const WorkerLabels& labels)
      : writer_(writer), files_(files), keeper_(keeper), reporter_(reporter), labels_(labels) {}

  /// Whether the caller is to write the value now. If not, it must `add` it.
  bool goes_straight(const Series& series, std::int64_t step, Origin origin);
  void add(const Series& series, wire::Event event, Origin origin, std::uint64_t calls);

  [[nodiscard]] bool busy() const noexcept { return !busy_.empty(); }
  /// Writes those that came by `time`, in steady seconds, and what is over the memory limit.
  void release(double time);
  /// Tells the curves how far the tags have got.
  void catch_up();
  /// Writes all that is held, and lets every tag start again at any step.
  void restart();

 private:
  struct Tag {
    const Series* series;
    std::uint32_t first_worker;
    std::optional<std::int64_t> written = {};
    std::unique_ptr<MediaOrder> order = {};
    Branches branches = {};
    /// Whether its curve has been told that it is being written.
    bool announced = false;
    bool listed = false;
    bool warned = false;
  };

  void note_written(Tag& tag, std::int64_t step);
  void write_aside(Tag& tag, MediaOrder::Item& item, bool own);

  WriterState& writer_;
  RunFiles& files_;
  CurveKeeper& keeper_;
  Reporter& reporter_;
  const WorkerLabels& labels_;
  /// By series id.
  std::unordered_map<std::uint32_t, Tag> tags_;
  std::vector<Tag*> busy_;
  std::vector<Tag*> announced_;
  std::size_t warnings_ = 0;
};

}  // namespace ringscribe::detail
