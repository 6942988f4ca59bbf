#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "compaction/preview_fill.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

/// Remembers how runs were left when they were last finished. A writer that reopens one soon after
/// can then compress its own files without going through all the others. One thread at a time.
class RecentRuns {
 public:
  struct State {
    /// The run's last segment, and the `RunIndex::digest` of its files.
    std::string last;
    std::uint64_t digest = 0;
    PreviewFill fill;
    std::size_t previews = 0;
    /// Of its event files and archives. Only a writer with a disk budget finds that out.
    std::optional<std::uint64_t> bytes;
    /// When one of its files is due for its next stage, in steady seconds.
    double until = 0;
  };

  void put(const std::filesystem::path& run, State state) {
    constexpr std::size_t most = 64;
    if (states_.size() == most) {
      states_.clear();
    }
    states_[run] = std::move(state);
  }

  /// Absent unless nothing is due in the run.
  std::optional<State> take(const std::filesystem::path& run) {
    auto node = states_.extract(run);
    return node && steady_seconds() < node.mapped().until ? std::optional(std::move(node.mapped()))
                                                          : std::nullopt;
  }

 private:
  std::map<std::filesystem::path, State> states_;
};

}  // namespace ringscribe::detail
