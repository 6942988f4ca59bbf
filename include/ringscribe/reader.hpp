#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe {

/// One tag's part of an event.
struct EventValue {
  /// Valid UTF-8. A graph has `__run_graph__`.
  std::string_view tag = {};
  Kind kind = Kind::tensor;
  /// That of the tag's first metadata. Empty for the forms that need none.
  std::string_view plugin = {};
  /// Set for every scalar, whatever its form and dtype, and for any tensor of one number. It is the
  /// double of a writer with `exact_scalars`.
  std::optional<double> number = {};
  /// The serialized `Summary.Value`, or a graph's `GraphDef`. Empty for a raw value.
  std::string_view bytes = {};
};

/// One record. What it refers to lasts until the reader is used again.
struct Event {
  /// The run's directory, relative to the reader's path, which is itself `.`.
  std::string_view run = {};
  /// Empty for an event that the reader has folded.
  std::string_view file = {};
  /// Of the record in the file, or in its decompressed bytes.
  std::uint64_t offset = 0;
  double wall_time = 0;
  std::int64_t step = 0;
  std::span<const EventValue> values = {};
  /// Whether it tells viewers to discard the run's earlier points from `step` on.
  bool restart = false;
  /// Whether it comes from a preview, because the archive with every point is missing.
  bool from_preview = false;
  /// The serialized `Event`.
  std::string_view bytes = {};
  /// Whether it shows a window or a reduction as it stood while more values could still come. It
  /// stands unless a later event replaces it. Only a follower is given events that are replaced.
  bool draft = false;
  /// For a follower, whether it replaces the points that its tags have from `step` on.
  bool replaces = false;
};

/// Something about a file that a reader's caller should know.
struct ReadNotice {
  enum class Cause : std::uint8_t {
    torn_tail,        ///< The file ends inside a record, as a live or a killed writer's does.
    damage,           ///< Bytes that are no record, or a file that cannot be read.
    missing_archive,  ///< Only the thinned points of a preview are left.
    shed_media,       ///< A disk budget has removed the archive's media.
    abandoned,        ///< `apply_restarts` has left points of a run out.
    missing_part,     ///< A writer's first files, or the end of its last, are not in this copy.
    lfs_pointer,      ///< The file is only a pointer of Git LFS, whose content was not fetched.
  };

  Cause cause = Cause::damage;
  std::filesystem::path file = {};
  std::uint64_t offset = 0;
  /// The bytes that were passed over.
  std::uint64_t skipped_bytes = 0;
  /// One line, safe on a terminal, that names the file, and the offset where there is one.
  std::string message = {};
  /// The number of points that were abandoned.
  std::uint64_t points = 0;
};

/// Thrown by `Reader::next`. Calling that again goes on from the next good record.
class RINGSCRIBE_API DamagedFile : public std::runtime_error {
 public:
  explicit DamagedFile(const ReadNotice& notice)
      : std::runtime_error(notice.message), notice_(std::make_shared<const ReadNotice>(notice)) {}

  [[nodiscard]] const ReadNotice& notice() const noexcept { return *notice_; }

 private:
  std::shared_ptr<const ReadNotice> notice_;
};

/// Both ends are included. By default it has all steps.
struct StepRange {
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] bool holds(std::int64_t step) const noexcept {
    return step >= first && step <= last;
  }
  bool operator==(const StepRange&) const = default;
};

/// Designated initializers make the order of members public: only ever append.
struct ReadOptions {
  /// Makes damage a notice, in place of an exception.
  bool skip_damage = false;
  /// Lets `next` be called again after it has returned null, for what was written since, in new
  /// files and runs too. The path need have no event files yet.
  bool follow = false;
  /// Gives the true points of each run. It leaves out those that were abandoned, with a notice of
  /// how many, and folds the values that nobody has folded yet. Each run is read twice for that.
  /// False gives the events as they are stored, and so does `follow`.
  bool apply_restarts = true;
  /// The default prints all but torn tails on stderr.
  std::function<void(const ReadNotice&)> on_notice = {};
  /// If set, says which runs to read.
  std::function<bool(std::string_view run)> run_filter = {};
  /// Gives each value of a scalar in place of the point of its step. A preview has only the points,
  /// and so gives those.
  bool raw = false;
  /// Leaves out the points of other steps. Unless it follows or is `raw`, it then reads only the
  /// parts of a large run that can hold these, with an index that it keeps in the user's cache.
  StepRange steps = {};
};

/// Streams the events of a file, a run or a tree of runs, by any writer, plain or gzip, and checks
/// their CRCs. It takes an archive in place of its preview, and gives each record once. Its memory
/// follows the largest record and the number of tags and files. For one thread at a time.
class RINGSCRIBE_API Reader {
 public:
  /// Throws `std::system_error` if the path is missing, and `std::invalid_argument` if it has no
  /// event files or an option is bad.
  explicit Reader(const std::filesystem::path& path, ReadOptions options = {});
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// The next event, or null at the end. Runs come one after another, in the order of their names.
  const Event* next();

  /// The runs found so far that pass the filter.
  [[nodiscard]] std::vector<std::string> runs() const;
  /// The bytes taken from the disk so far.
  [[nodiscard]] std::uint64_t bytes_read() const noexcept;

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

/// A file that a value holds.
struct MediaFile {
  /// Such as `png`, `gif`, `wav` or `md`.
  std::string extension;
  std::string bytes;
};

/// The pictures, clips or text of a value. None for other kinds.
RINGSCRIBE_API std::vector<MediaFile> media_files(const EventValue& value);

}  // namespace ringscribe
