#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// TensorBoard takes whatever has this in its name for an event file.
inline constexpr std::string_view event_word = "tfevents";

/// Names a run's event files `events.out.tfevents.<seconds>.<host>.<number>.<pid><suffix>`.
/// TensorBoard reads files in the order of their names, so each name sorts after all before it,
/// whatever the clock does.
class FileNamer {
 public:
  FileNamer(std::string_view host, int pid, std::string_view suffix = {});

  /// Notes an existing name, so that new names sort after it. Only event files and archives count.
  void observe(std::string_view name);
  [[nodiscard]] bool has_names() const noexcept { return !greatest_.empty(); }
  std::string next(std::uint64_t unix_seconds);

 private:
  std::string host_;
  /// The part of each name that follows `<number>`.
  std::string ending_;
  std::string greatest_;
};

/// The name of an event file's archive. It lacks `tfevents`, or TensorBoard would try to load it.
std::string archive_name(std::string_view event_file_name);
/// Returns the name of the event file that an archive holds, whether ringscribe or `gzip` made the
/// archive, and even if it has been gunzipped. Returns nothing if `name` is not the name of an
/// archive.
std::optional<std::string> archived_name(std::string_view name);
/// Whether TensorBoard would load a file of that name, and the name is neither an archive's nor
/// that of a hidden file which another tool keeps beside an event file.
bool is_event_file_name(std::string_view name);
/// The Unix time in the usual name of an event file, or of its archive.
std::optional<std::uint64_t> seconds_in_name(std::string_view name);
/// Whether `FileNamer` could have made the name.
bool has_our_form(std::string_view event_file_name);
bool is_url(std::string_view path);

/// Whoever finishes a job's curves holds the lock of this file, besides that of the run.
inline constexpr std::string_view finishing_lock = ".ringscribe-finishing";

/// A store has no locks, and nothing in it is removed. So there a file of this name holds one of
/// these lines, which says what became of the run's last writer. Each has another length.
inline constexpr std::string_view upload_state_file = ".ringscribe-state";
inline constexpr std::string_view upload_open = "open\n";
inline constexpr std::string_view upload_closed = "closed\n";
inline constexpr std::string_view upload_unclosed = "never closed\n";

/// What the name of a writer's own marker says. That empty file lies beside `open_marker`, which
/// several writers share if no lock keeps them apart.
struct WriterMarker {
  std::string host;
  int pid = 0;
  /// Equal for processes that share their ids. 0 if that is not known.
  std::uint32_t pid_space = 0;
  /// Tells the writer from others with the same host and id.
  std::uint64_t serial = 0;
  /// Whether the writer holds a reliable lock on the directory.
  bool locked = false;

  /// Returns nothing for any other name.
  static std::optional<WriterMarker> parse(std::string_view name);
  [[nodiscard]] std::string name() const;
  /// Whether the writer's process could have given an event file that name.
  [[nodiscard]] bool may_have_named(std::string_view event_file_name) const;

  bool operator==(const WriterMarker&) const = default;
};

/// A host's name as it is spelled in the names of files.
std::string safe_host(std::string_view name);

/// The process that a file's name says wrote it.
struct FileOrigin {
  bool this_host = false;
  /// 0 if the name has none.
  int pid = 0;
};

/// `ours` says that `FileNamer` made the name.
FileOrigin origin_of(std::string_view event_file_name, bool ours, std::string_view host);

}  // namespace ringscribe::detail
