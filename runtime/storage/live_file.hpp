#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/place.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// The event file that a run is writing. It begins with the version event, and takes nothing after
/// a torn record, where readers would give up. Failures throw.
class LiveFile {
 public:
  /// Creates an empty file, or fails with `std::errc::file_exists`. `place` marks its
  /// version event.
  LiveFile(FileSystem& files, std::filesystem::path path, std::optional<Place> place);

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  /// With the version event, written yet or not.
  [[nodiscard]] std::uint64_t size() const noexcept;
  /// Whether anything but a whole version event has reached it.
  [[nodiscard]] bool used() const noexcept;

  [[nodiscard]] bool empty() const noexcept { return written_ == 0; }
  /// Says that a mount may have lost some of it, which has been counted and is then no damage.
  void doubt() noexcept { in_doubt_ = true; }
  /// The bytes that were written, or 0 if that is in doubt.
  [[nodiscard]] std::uint64_t sure_size() const noexcept { return in_doubt_ ? 0 : written_; }
  [[nodiscard]] bool has_header() const noexcept { return written_ >= header_size_; }

  /// Whether the path no longer leads to the file as it was left.
  [[nodiscard]] bool vanished() const;

  /// Advances `done` as it goes, so that it is right when this throws.
  void write(std::string_view records, std::size_t& done);
  /// Lets another thread append, until `note_appended`. Null unless it keeps its descriptor.
  [[nodiscard]] File* lend() const { return file_ && !file_->is_scarce() ? file_.get() : nullptr; }
  void note_appended(std::size_t bytes) noexcept { written_ += bytes; }
  /// Writes the version event again in its place, with the ending. The file must have a mark.
  void record(Ending ending);
  /// Gives up the descriptor until the next write.
  void close();
  /// The same, with no word of errors.
  void abandon() noexcept { file_.reset(); }
  [[nodiscard]] bool holds_scarce_descriptor() const { return file_ && file_->is_scarce(); }
  /// As `File::duplicate`, and null while it is closed.
  [[nodiscard]] std::unique_ptr<File> duplicate() const {
    return file_ ? file_->duplicate() : nullptr;
  }

 private:
  [[nodiscard]] std::string header() const;
  void write_all(std::string_view bytes, std::size_t& done);

  FileSystem& files_;
  std::filesystem::path path_;
  std::unique_ptr<File> file_;
  std::uint64_t identity_;
  double began_;
  std::optional<Place> place_;
  std::size_t header_size_;
  std::uint64_t written_ = 0;
  bool in_doubt_ = false;
};

}  // namespace ringscribe::detail
