#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "os/file_system.hpp"
#include "ringscribe/upload.hpp"
#include "upload/destination.hpp"
#include "upload/journal.hpp"
#include "upload/side_uploads.hpp"

namespace ringscribe::detail {

/// What one round of an uploader is to send.
struct UploadRequest {
  /// Event files before this name are sealed.
  std::string sealed_before;
  /// If it is not 0, the file of that very name is live, and this many bytes of it are to be sent.
  std::uint64_t tail_size = 0;
  /// Whether someone waits, so that nothing may be put off.
  bool everything = false;
  /// Whether the spool's writer has closed.
  bool last = false;
};

/// Lets a live writer's newer events overtake the files beside them, which may take minutes.
struct Overtaking {
  /// The events that have become due since it was last called, if any have.
  std::function<std::optional<UploadRequest>()> take_request;
  /// Runs a task on another thread.
  std::function<void(std::function<void()>)> start_aside;
};

/// Another uploader, perhaps of another process, is at work on the spool.
struct SpoolBusy : std::system_error {
  explicit SpoolBusy(const std::filesystem::path& directory);
};

/// Sends one spool to a store. Each event file becomes one object, which only ever grows, and is
/// complete before the next one appears. So TensorBoard can follow the run there. Nothing in the
/// store is removed. It has no thread and no timer, and one thread at a time uses it.
class Uploader {
 public:
  using Path = std::filesystem::path;

  /// Event files from `first_own` on are those of a live writer, and so must sort after all that
  /// the store has. Earlier ones keep their place in time. With `is_rank`, the run began with the
  /// folder above. Throws as `Destination` does.
  Uploader(FileSystem& files, std::shared_ptr<Store> store, const Path& root, Path directory,
           UploadProgress& progress, std::optional<std::string> first_own = {},
           bool is_rank = false);

  /// Throws at the first failure. Another call then goes on from there.
  void send(const UploadRequest& request, const Overtaking* overtaking = nullptr);
  /// Whether the live file has been sent so often that the writer should start a new one.
  [[nodiscard]] bool wants_sealed(const std::string& live) const noexcept;

  /// The Unix time at which the store's first event file began, or `never` if it had none. Absent
  /// until the store has been listed. Any thread may ask.
  [[nodiscard]] std::optional<double> stored_since() const noexcept {
    const double time = stored_since_.load(std::memory_order_relaxed);
    return std::isnan(time) ? std::nullopt : std::optional(time);
  }

  [[nodiscard]] const Path& directory() const noexcept { return directory_; }
  [[nodiscard]] const Destination& destination() const noexcept { return destination_; }
  SideUploads& side_files() noexcept { return side_files_; }

 private:
  /// Finds out what the store has, unless that is known.
  void survey();
  void send_event_files(Journal& journal, const UploadRequest& request,
                        const std::map<std::string, std::uint64_t>& events,
                        const std::set<std::string>& kept);
  void put_while_overtaken(Journal& journal, const Overtaking& overtaking, const Path& object,
                           const Path& file, std::uint64_t size);
  void send_events(Journal& journal, const std::string& name, std::uint64_t size);
  /// Sends a sealed file that a failed request may yet overwrite with less, and later checks its
  /// object. Returns whether the file must stay in the spool for that.
  bool stays_in_doubt(Journal& journal, const std::string& name, std::uint64_t size, bool last);
  void send_and_keep(Journal& journal, const std::string& name, std::uint64_t size);
  void send_and_remove(Journal& journal, const std::string& name, bool is_last);
  /// The journal's own entry has the last state that was sent, unless that is `upload_open`.
  void send_state(Journal& journal, std::string_view state);
  void send_last_state(Journal& journal);
  /// Whether the survey found that the run has gone on elsewhere.
  [[nodiscard]] bool is_superseded(const Journal& journal) const;
  /// Whether the object of that very name is this file, sent from a copy of the spool.
  bool was_sent_from_copy(const std::string& name);
  std::string object_for(const Journal& journal, const std::string& name);

  FileSystem& files_;
  Path directory_;
  Destination destination_;
  SideUploads side_files_{files_, directory_, destination_};
  std::optional<std::string> first_own_;
  bool is_rank_;
  bool surveyed_ = false;
  /// The names that the survey found at the top of the destination, and the last event file's.
  std::set<std::string> objects_;
  std::string last_stored_;
  std::atomic<double> stored_since_{NAN};
  /// Whether the store has been told that the run is open.
  bool announced_ = false;

  /// The event file that was sent last.
  struct Sent {
    std::string name;
    std::uint64_t size = 0;
    /// The sum of its sizes at each upload.
    std::uint64_t cost = 0;
    std::uint64_t uploads = 0;
    bool has_ending = false;
  } sent_;

  /// A put that has failed may still land, in a store that cannot make it conditional.
  struct Doubt {
    /// The least size that such a put had.
    std::uint64_t size = 0;
    /// When to check the object, once the whole file has been sent. In steady seconds.
    double check_at = never;
  };
  /// By the name of the event file.
  std::map<std::string, Doubt> doubts_;
};

}  // namespace ringscribe::detail
