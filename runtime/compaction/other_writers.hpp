#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/file_names.hpp"
#include "layout/run_index.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// The writers of a run that are not known to have finished, apart from the one that compresses it.
/// Their files must be neither changed nor removed.
class OtherWriters {
 public:
  /// `own` is the marker of the writer that compresses, if a writer does.
  explicit OtherWriters(const std::optional<WriterMarker>& own);

  /// Names files that this writer has sealed. Another may have the same host and process id.
  void exempt(std::span<const std::string> names) { exempt_.insert(names.begin(), names.end()); }
  /// Call it after each refresh of the index.
  void find(FileSystem& files, const RunIndex& index);

  [[nodiscard]] bool empty() const noexcept { return writers_.empty(); }
  /// Whether the segment, and so its archive, may be of one of them.
  [[nodiscard]] bool may_own(const std::string& name) const { return owner_of(name) != nullptr; }
  /// Whether the segment's own file may hold points of theirs, as a joined preview can.
  [[nodiscard]] bool may_share(const std::string& name, const Segment& segment) const;
  [[nodiscard]] const std::optional<WriterMarker>& one_with_files() const noexcept {
    return one_with_files_;
  }

 private:
  [[nodiscard]] const WriterMarker* owner_of(const std::string& name) const;

  WriterMarker own_;
  std::set<std::string> exempt_;
  std::vector<WriterMarker> writers_;
  std::optional<WriterMarker> one_with_files_;
};

}  // namespace ringscribe::detail
