#pragma once

// Who is alive. A free lock does not show that a run has no writer: the lock may not reach other
// machines, and some writers take none. So each writer keeps a marker in its directory. It has
// finished only when the marker is gone, or when its process is known to have ended.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/file_names.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// For a writer of this process. `lock` is the one that it has on its directory, or null.
WriterMarker new_writer_marker(Lock* lock);

/// It is `perhaps` for a writer whose process and lock cannot be seen from here.
enum class Alive : std::uint8_t { no, perhaps, yes };

/// The writers that have markers in a directory.
struct Writers {
  /// That of the most alive.
  Alive alive = Alive::no;
  /// Those that are alive, or may be.
  std::vector<WriterMarker> unfinished = {};
  std::vector<WriterMarker> dead = {};

  void remove_dead(FileSystem& files, const std::filesystem::path& directory) const;
};

/// `names` are those in the directory. A writer that asks gives its `own` marker, which is left
/// out, and says whether it holds the lock of the directory now.
Writers writers_in(FileSystem& files, const std::filesystem::path& directory,
                   std::span<const std::string> names, const WriterMarker* own = nullptr,
                   bool holds_lock = false);

/// Whether a writer is known to be at work, or someone else has the directory.
bool has_writer(FileSystem& files, const std::filesystem::path& directory,
                std::span<const std::string> names);

/// For a writer that keeps no marker, all there is to go by is the host and the process in the name
/// of its file. `ours` is that of `origin_of`, and `age` the seconds since the file was written.
Alive process_named_in(std::string_view file_name, bool ours, double age);

/// Such as `process 12 on the host "node-3"`.
std::string describe_writer(const WriterMarker& writer);

}  // namespace ringscribe::detail
