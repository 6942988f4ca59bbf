#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "encode/place.hpp"
#include "order/declaration.hpp"
#include "read/run_events.hpp"

namespace ringscribe::wire {
class Part;
}

namespace ringscribe::detail {

/// The files of one writer, from its opening to its close or death.
struct Session {
  Place place;
  /// The latest wall time in them.
  double end = 0;
  /// The same without the event that closes them.
  double last_active = 0;
  bool on_this_host = false;
  /// False for a writer that did not know of its job, and so wrote no contributions.
  bool marked = false;
  bool closed = false;
  bool has_values = false;
  /// Which start of the job it belongs to, from 0.
  std::size_t attempt = 0;
  /// Whether it is a rank, and the next attempt has another world size.
  bool superseded = false;
};

/// What a worker gave one tag at one step, or in one window.
struct Contributed {
  std::string_view tag;
  /// These two are null for a plain point, which has `number` and `bytes` in their place.
  const Declaration* series = nullptr;
  const wire::Part* part = nullptr;
  double number = 0;
  std::string_view bytes = {};
  std::int64_t step = 0;
  double wall_time = 0;
  /// The worker expects no more values below this step.
  std::int64_t open_from = 0;
  /// Whether a contribution says that the tag starts again here.
  bool rewinds = false;

  [[nodiscard]] std::int64_t key() const noexcept {
    return series != nullptr ? series->options.key_of(step, wall_time) : step;
  }
};

/// Reads what one directory gives to a job's curves: a worker's sub-run, or the run itself.
class Source {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_declaration(const Declaration& series) = 0;
    virtual void on_value(const Contributed& value) = 0;
    virtual void on_restart(const Event& event) = 0;
    /// For the run itself: an event that viewers show, or a restart.
    virtual void on_shown(const EventParser& parsed) = 0;
    virtual void on_notice(const ReadNotice& notice) = 0;
  };

  /// `name` is the directory's path in the run. It is empty for the run itself.
  Source(FileSystem& files, std::filesystem::path directory, std::string name);

  /// Reads up to `most` events that are new. Returns whether there may be more.
  bool read(std::size_t most, Listener& listener);
  void pause() { events_->pause(); }
  /// Has the next `read` begin at the first event. The sessions stay known.
  void start_over();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] bool is_run() const noexcept { return name_.empty(); }
  /// Whether a writer of it is a rank of the job itself, and not of a job within the run.
  [[nodiscard]] bool is_job_rank(const Place& place) const noexcept {
    return place.has_rank() && place.role != Place::Role::named &&
           name_.find('/') == std::string::npos;
  }
  [[nodiscard]] const std::filesystem::path& directory() const noexcept { return directory_; }
  /// The names in the directory that could be sub-runs, as of the last `read`.
  [[nodiscard]] const std::vector<std::string>& others() const noexcept {
    return events_->index().others();
  }
  [[nodiscard]] std::uint64_t events_read() const noexcept { return events_read_; }
  /// While a listener is told of a value or a restart, the index of its session.
  [[nodiscard]] std::size_t session() const noexcept { return session_; }

  std::vector<Session> sessions;
  /// The attempt that a session gets when it is first read.
  std::size_t attempt_of_new_sessions = 0;

 private:
  void begin_file(const EventParser& parsed);
  void take(const EventParser& parsed, Listener& listener);
  void take_contribution(std::string_view bytes, Listener& listener);

  FileSystem& files_;
  std::filesystem::path directory_;
  std::string name_;
  std::unique_ptr<RunEvents> events_;
  std::uint64_t events_read_ = 0;
  std::size_t session_ = 0;
  /// Whether the file that is being read is one whose values count.
  bool contributes_ = false;
};

}  // namespace ringscribe::detail
