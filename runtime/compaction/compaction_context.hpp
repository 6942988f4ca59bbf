#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compaction/record_output.hpp"
#include "os/file_system.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {

/// Thrown to abandon work that has run out of time. The run's files stay consistent.
struct Stopped : std::exception {};

/// The state that the stages of compaction share while they hold the lock on one run's files.
struct CompactionContext {
  FileSystem& files;
  RunIndex index;
  /// Called often, with the bytes worked through since the last call. It may throw `Stopped`.
  std::function<void(std::uint64_t bytes)> checkpoint;
  /// Receives a notice for each damaged part that a preview leaves out. Archives keep such parts,
  /// byte for byte.
  NoticeHandler on_notice = ignore_notice;
  /// The files that may have changed since `index` last saw them.
  std::vector<std::string> touched = {};

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return index.directory() / name;
  }

  /// Throws if the file is missing, or if a preview has changed since it was indexed.
  OpenSegment open(const std::string& name) { return present(index.open_file(name), name); }
  OpenSegment open(const Section& section) { return present(index.open(section), section.file); }

  /// Describes a new file that is made from the file `source`, and may replace it.
  struct Product {
    std::string name;
    std::string source;
    std::optional<FileInfo> source_as_read;
    bool gzip = false;
    /// If not empty, this file must exist, or publishing the new file would lose data.
    std::string needs = {};
    /// Then it has nothing to sync.
    bool empty = false;
  };

  /// Has `write` fill a temporary file, syncs it, and renames it to `product.name`. Throws instead
  /// if the source has changed since it was read, with `std::errc::resource_unavailable_try_again`.
  /// If a file has gone missing, the error is `std::errc::no_such_file_or_directory`.
  void make(const Product& product, const std::function<void(RecordOutput&)>& write);

 private:
  [[nodiscard]] OpenSegment present(std::optional<OpenSegment> opened,
                                    const std::string& name) const;
};

}  // namespace ringscribe::detail
