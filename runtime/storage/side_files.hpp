#pragma once

// Files that lie beside a run's events. Readers never see one half written, as long as the
// file system can rename.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// A temporary path for making a file or a folder. Whatever is there is removed unless it was
/// published.
class Staged {
 public:
  /// The path is in `directory`, and no other call or process has it.
  Staged(FileSystem& files, const std::filesystem::path& directory);
  ~Staged() { files_.discard(path_); }
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  /// Whether it has the form of the last part of such a path.
  static bool is_name(std::string_view name);

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  /// Makes it a file.
  void write(std::string_view bytes) const;
  /// Makes it an empty file that whoever may read `model` may read, and nobody else.
  [[nodiscard]] std::unique_ptr<File> create_like(const std::filesystem::path& model) const;
  /// Gives it its name, in one step.
  void publish(const std::filesystem::path& target) const { files_.rename(path_, target); }
  /// The same, but on a mount that cannot rename it, it is copied. A reader may then see a part.
  void publish_or_copy(const std::filesystem::path& target) const;

 private:
  FileSystem& files_;
  std::filesystem::path path_;
};

/// Removes what `Staged` left in a run before `unix_nanos`. Nobody may be working on it still.
/// `names` are those in the run's own directory, which may lack its event files and archives.
void discard_stale_files(FileSystem& files, const std::filesystem::path& run,
                         std::span<const std::string> names, std::uint64_t unix_nanos);

/// Creates or replaces a symbolic link, in one step.
void replace_link(FileSystem& files, const std::filesystem::path& link,
                  const std::filesystem::path& target);

/// Where there are no links, the next best is a file that names the target's last part. Returns
/// whether it made a link.
bool replace_link_or_note(FileSystem& files, const std::filesystem::path& link,
                          const std::filesystem::path& target);

/// Empty if there is no such file.
std::string read_if_present(FileSystem& files, const std::filesystem::path& path);

}  // namespace ringscribe::detail
