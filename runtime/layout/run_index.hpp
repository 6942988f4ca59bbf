#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/place.hpp"
#include "format/record_scanner.hpp"
#include "layout/kept_files.hpp"
#include "os/file_system.hpp"

namespace ringscribe::detail {

/// What a file's first record says that it is.
enum class Form : std::uint8_t {
  unknown,   ///< It is absent or empty, or that record is torn or damaged.
  plain,     ///< Ours, with every point.
  foreign,   ///< Another writer's.
  no_media,  ///< Ours, less the media that a disk budget shed.
  preview,
};

struct FileHead {
  Form form = Form::unknown;
  double wall_time = 0;
  /// Where the second record starts.
  std::uint64_t end = 0;
  bool is_version = false;
  /// Absent before format 3, unless its writer was part of a job.
  std::optional<Place> place = {};
  /// The field that says so, for the files that are made from this one.
  std::string mark = {};
};

/// Reads the first record, and goes back to the start.
FileHead read_head(RecordScanner& scanner);

/// The part of a preview that stands for one segment.
struct Section {
  std::string segment;
  /// The preview's name, and how it was when it was indexed.
  std::string file;
  FileInfo info;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// What there is of one event file, past or present.
struct Segment {
  /// Of what lies under the segment's own name.
  std::optional<FileInfo> file;
  FileHead head;
  bool gzipped = false;
  /// Those of that file, if it is a preview.
  std::vector<Section> sections;

  /// Where bytes begin that a writer added to that file after it was compressed. They are a
  /// segment of their own, and the file must be left alone.
  std::optional<std::uint64_t> appended_at;

  /// For such a segment, the name of that file.
  std::string appended_to;
  /// A file name, or empty.
  std::string archive;
  /// In the first preview that has one for it.
  std::optional<Section> section;

  [[nodiscard]] bool has_original() const noexcept {
    return head.form != Form::unknown && head.form != Form::preview && !appended_at;
  }
};

struct OpenSegment {
  RecordScanner scanner;
  std::filesystem::path path;
  FileHead head;
  bool is_archive = false;
  /// Whether a notice has said that it is not what was written, whatever its size.
  bool told_of_loss = false;
};

/// A run directory as a list of segments, each of which is read from one place only: the original
/// if it is there and whole, or else its archive, or else its section of a preview. So no crash
/// between the steps of compression can show a record twice. Failures throw `std::system_error`.
class RunIndex {
 public:
  /// `only` restricts it to that file, whatever its name, and to what the file stands for.
  /// `room` is how many bytes of small files it may keep in memory.
  RunIndex(FileSystem& files, std::filesystem::path directory, std::string only = {},
           std::size_t room = 0)
      : files_(files),
        kept_(files, room),
        directory_(std::move(directory)),
        only_(std::move(only)) {}
  RunIndex(const RunIndex&) = delete;
  RunIndex(RunIndex&&) = default;
  RunIndex& operator=(const RunIndex&) = delete;
  RunIndex& operator=(RunIndex&&) = delete;
  ~RunIndex() = default;

  void refresh();
  /// Takes in an event file that has just been sealed, and has not been compressed yet.
  void add(const std::string& name);
  /// Takes in changes to these files, which compression has made, replaced or removed. It refreshes
  /// only if it cannot tell otherwise what they stand for now.
  void update(std::span<const std::string> names);

  [[nodiscard]] const std::filesystem::path& directory() const noexcept { return directory_; }
  [[nodiscard]] FileSystem& files() const noexcept { return files_; }
  /// By the name of the event file, which is their order.
  [[nodiscard]] const std::map<std::string, Segment>& segments() const noexcept {
    return segments_;
  }
  /// The wall time at which the first file began, or 0.
  [[nodiscard]] double began() const noexcept {
    return segments_.empty() ? 0 : segments_.begin()->second.head.wall_time;
  }
  /// Those that have a file under their own name. In a compressed run they stay few.
  [[nodiscard]] const std::map<std::string_view, const Segment*>& with_files() const noexcept {
    return with_files_;
  }
  /// The names in the directory that are neither event files nor archives.
  [[nodiscard]] const std::vector<std::string>& others() const noexcept { return others_; }
  /// The newest segment whose first record is sound and `wanted`.
  std::optional<OpenSegment> latest(const std::function<bool(const FileHead&)>& wanted);

  struct Usage {
    std::uint64_t files = 0;
    std::uint64_t bytes = 0;
  };
  /// Of the event files and archives that are not empty.
  [[nodiscard]] Usage usage() const;

  /// Opens the best there is of a segment now, which may take a refresh. Absent if nothing is left.
  std::optional<OpenSegment> open(const std::string& name);
  /// Absent if the preview has changed since the last refresh.
  std::optional<OpenSegment> open(const Section& section);
  /// Opens a file of the directory as it is. Absent if there is none.
  std::optional<OpenSegment> open_file(const std::string& name);

 private:
  /// Brings up to date what the segment says of its own file.
  void examine(const std::string& name, Segment& segment);
  void note_presence(const std::string& key, const Segment& segment);
  // These two return false if it takes a refresh.
  bool update_archive(const std::string& name, const std::string& original);
  bool update_event_file(const std::string& name);
  [[nodiscard]] bool may_have_moved(const std::string& name) const;
  /// `info` is what was last found under the name.
  std::optional<OpenSegment> open_if_regular(const std::string& name,
                                             const std::optional<FileInfo>& info);
  /// Forgets the copies of event files, and what other tools name after them, such as checksums.
  void drop_stray_files();
  /// Returns whichever of two segments adds nothing to the other, or an empty name.
  std::string stray_of(const std::string& original, const std::string& name);
  std::optional<OpenSegment> open_appended(const std::string& name);
  std::optional<OpenSegment> try_open(const std::string& name);

  FileSystem& files_;
  KeptFiles kept_;
  std::filesystem::path directory_;
  std::string only_;
  std::map<std::string, Segment> segments_;
  /// Refers to the keys and values of `segments_`.
  std::map<std::string_view, const Segment*> with_files_;
  std::vector<std::string> others_;
  /// The files that were found to be copies, as they were then.
  std::map<std::string, std::optional<FileInfo>> copies_;
};

}  // namespace ringscribe::detail
