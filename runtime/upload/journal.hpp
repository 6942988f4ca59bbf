#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Says which object each file of a spool goes to. An entry is saved before its object is first
/// written. So whoever finishes an interrupted upload overwrites that object, and no other. An
/// artifact's version gets its entry after its first file, since until then another machine may
/// take its number.
///
/// The file holds three fields for each entry, each ended by a NUL. Only the holder of the spool's
/// upload lock changes it.
class Journal {
 public:
  /// A directory is a spool if it has this file, which may be empty.
  static constexpr std::string_view file_name = ".ringscribe-spool";

  struct Entry {
    std::string object;
    /// For a file that stays in the spool, how it was when it was last uploaded.
    std::string uploaded = {};
  };

  /// Reads it, and drops the entries of files that have left the spool.
  Journal(FileSystem& files, std::filesystem::path directory);

  /// `path` is relative to the directory. Null if it has no entry.
  [[nodiscard]] const Entry* find(const std::string& path) const;
  /// The last name that an event file of this spool was given.
  [[nodiscard]] std::string last_event_object() const;

  // These save the journal.
  void set(const std::string& path, Entry entry);
  void set_event_file(const std::string& name, const std::string& object);

 private:
  void save();

  FileSystem& files_;
  std::filesystem::path directory_;
  /// The empty path has the last event object.
  std::map<std::string, Entry> entries_;
};

}  // namespace ringscribe::detail
