#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "job/lives.hpp"
#include "layout/writer_markers.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {

/// A place in a log. An empty name stands for its start.
struct Cursor {
  auto operator<=>(const Cursor&) const = default;

  std::string file = {};
  std::uint64_t offset = 0;
};

/// The event files of one directory, as the log of the writers that have had it. It holds a
/// descriptor only while it is in the middle of an archive. Failures throw `std::system_error`.
class Log {
 public:
  struct File {
    std::string name;
    Session* session;
    /// Whether only a preview is left of it.
    bool thinned;
    /// Whether its writer made a file before it that is gone.
    bool after_gap;
    /// Whether it has lost its media, so that its records have moved.
    bool moved;
  };
  using Take = std::function<void(const File& file, EventParser& parsed)>;

  /// `only` is that of `RunIndex`.
  Log(FileSystem& files, std::filesystem::path directory, std::string only = {})
      : files_(files), index_(files, std::move(directory), std::move(only)) {}

  /// Lists it again if it has changed, and returns whether it did.
  bool refresh();
  /// The mark of its newest file that has one.
  [[nodiscard]] const std::optional<Place>& latest_place() const noexcept { return latest_; }
  [[nodiscard]] bool is_ours() const noexcept {
    return listed_.empty() || (!listed_.back().session->is_old() && !listed_.back().thinned);
  }
  /// Tells a file from all but its copies: its writer's session, and the time of its first record.
  using FileId = std::pair<std::uint64_t, double>;
  /// Of its marked files, each with its size. An archive, which is whole, has the greatest.
  [[nodiscard]] std::vector<std::pair<FileId, std::uint64_t>> ids() const;
  /// Gives each file its session, but leaves out those that `is_copy` names. Returns whether any
  /// session is new or has changed.
  bool enroll(Sessions& sessions, bool is_run, const std::function<bool(FileId)>& is_copy = {});
  [[nodiscard]] const std::vector<File>& files() const noexcept { return listed_; }
  RunIndex& index() noexcept { return index_; }

  /// Whether no value is missing from `cursor` on. `found_there` says that it was taken from the
  /// files as they are now.
  [[nodiscard]] bool is_whole_from(const Cursor& cursor, bool found_there = false) const;
  Alive writing() { return writers_in(files_, index_.directory(), index_.others()).alive; }

  /// Gives `take` the events from `cursor` on, which it advances. It stops at `until`, or after
  /// about `most_bytes`, and then returns whether there may be more.
  bool read(Cursor& cursor, const Cursor* until, std::uint64_t most_bytes, const Take& take);

  /// The bytes that all calls of `read` have gone through.
  std::uint64_t bytes_read = 0;
  NoticeHandler on_notice = ignore_notice;

 private:
  struct Head : FileHead {
    /// Of its archive, if it was read from that.
    std::uint64_t archive_size = 0;
  };

  /// Adds the head of the segment, unless it has none yet. Returns whether it has.
  bool find_head(const std::string& name, std::map<std::string, Head>& heads);
  bool has_more(const File& file, std::uint64_t offset);
  /// Absent if there is nothing to read.
  std::optional<OpenSegment> open_from(const File& file, const Cursor& cursor);

  FileSystem& files_;
  RunIndex index_;
  /// The directory as it was when it was listed, if it had been so for a while.
  std::optional<FileInfo> settled_;
  std::map<std::string, Head> heads_;
  std::optional<Place> latest_;
  std::vector<File> listed_;
  /// An archive that is half read, and where.
  std::optional<OpenSegment> open_;
  Cursor open_at_;
  EventParser parser_;
};

}  // namespace ringscribe::detail
