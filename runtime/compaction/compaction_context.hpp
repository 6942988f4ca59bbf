#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "compaction/record_output.hpp"
#include "os/file_system.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {

/// Thrown to abandon work that has run out of time. It leaves the run whole.
struct Stopped : std::exception {};

/// What the steps of compression share: one run's files, under its lock.
struct CompactionContext {
  FileSystem& files;
  RunIndex index;
  /// Called often, with the bytes worked through since the last call. It may throw `Stopped`.
  std::function<void(std::uint64_t bytes)> checkpoint;
  /// Hears of the damage that previews leave out. Archives keep it, byte for byte.
  NoticeHandler on_notice = ignore_notice;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return index.directory() / name;
  }

  /// Throws if the file is not there, or a preview is not as it was indexed.
  OpenSegment open(const std::string& name) { return present(index.open_file(name), name); }
  OpenSegment open(const Section& section) { return present(index.open(section), section.file); }

  /// A file that is made from another, and may take its place.
  struct Product {
    std::string name;
    std::string source;
    std::optional<FileInfo> source_as_read;
    bool gzip = false;
    /// A file without which it would lose data, if there is one.
    std::string needs = {};
  };

  /// Gives what `write` writes its name once it is whole and synced, and only if the source is
  /// still as it was read. A file that is gone fails with `std::errc::no_such_file_or_directory`.
  void make(const Product& product, const std::function<void(RecordOutput&)>& write) const;

 private:
  [[nodiscard]] OpenSegment present(std::optional<OpenSegment> opened,
                                    const std::string& name) const;
};

}  // namespace ringscribe::detail
