#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "layout/run_index.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {

/// Finds what a copy of a run has lost. A writer numbers its files, and the first record of each
/// gives the size of the one before. That of its last file gives its own size.
class FileChain {
 public:
  /// Takes each segment of a directory in turn, when it has been read to its end. If `on_notice`
  /// throws, the next segment can still be given.
  void add(const OpenSegment& segment, const NoticeHandler& on_notice);

  /// In its place, for one that could not be read.
  void add_unreadable() { nameless_ = Link{"?"}; }

 private:
  struct Link {
    std::filesystem::path path;
    std::uint64_t serial = 0;
    /// Absent if the file does not hold the bytes that were written, and has said so.
    std::optional<std::uint64_t> size = {};
  };

  /// The latest file of each writer.
  std::map<std::uint64_t, Link> links_;
  /// The segment before, if it could be of any writer.
  std::optional<Link> nameless_;
};

}  // namespace ringscribe::detail
