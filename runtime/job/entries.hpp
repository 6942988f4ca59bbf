// What the events of a log mean for its curves, in every format.
#pragma once

#include <deque>
#include <optional>
#include <string_view>

#include "curve/declaration.hpp"
#include "curve/values.hpp"
#include "job/axes.hpp"
#include "job/log.hpp"

namespace ringscribe::detail {

struct Restart {
  const Session* session = nullptr;
  double time = 0;
  std::int64_t step = 0;
  /// Whether its writer had recorded nothing.
  bool at_start = false;
  std::optional<Moment> moment = {};
  /// How many with this step its writer has made, with this one.
  std::size_t ordinal = 0;
  std::shared_ptr<const Verdict> verdict = {};
};

/// The events of a restart. `copied` says that it is a worker's, and only for viewers.
void write_restart(EventSink& sink, const Restart& restart, bool copied = false);

/// A point that viewers have of the run itself.
struct Shown {
  enum class Source : std::uint8_t {
    /// It is a value too, which was given just before.
    value,
    /// It was folded from values in the logs.
    folded,
    /// It cannot be folded again.
    final,
    /// It erases the points from its position on.
    erasure,
  };

  Source source;
  /// If it is absent, the tag's options tell.
  std::optional<std::int64_t> position;
  std::int64_t step;
  double time;
  double number;
  std::uint64_t count;
  /// The values of its event that belong to the curve.
  std::span<const EventValue> values;
};

/// Gives events to a listener as values, points and restarts. It numbers the tags from 0.
class Entries {
 public:
  struct Tag {
    std::size_t number;
    /// As for a value that says nothing more.
    Declaration bare;
    Declaration media;
    /// The last that the logs gave, and its bytes.
    Declaration declared = {};
    std::string serialized = {};
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    /// `shown` says that the batch is one plain event of the run itself.
    virtual void on_values(const Session& session, std::size_t tag, const Declaration& series,
                           Batch& batch, bool shown) = 0;
    virtual void on_restart(const Restart& restart) = 0;
    // These are only for the run itself.
    virtual void on_shown(const Session& /*session*/, const Tag& /*tag*/, const Shown& /*point*/) {}
    virtual void on_total(const Tag& /*tag*/, std::uint64_t /*digest*/) {}
  };

  /// What it takes from files before format 3, whose points are otherwise final.
  struct OldValues {
    bool plain = false;
    bool raw = false;
    bool contributions = false;
  };

  explicit Entries(OldValues old) : old_(old) {}

  /// Call it before each pass over a log.
  void begin(bool of_run);
  void take(const Log::File& file, const EventParser& parsed, Listener& listener);
  Tag& tag_of(std::string_view name);
  /// Hears of events that make no sense.
  NoticeHandler on_notice = ignore_notice;

 private:
  void place_foreign(Session& session, const Event& event);
  void take_restart(const Session& session, const EventParser& parsed, Listener& listener);
  bool take_values(const Session& session, std::string_view bytes, Listener& listener);
  void take_summary(const Log::File& file, const EventParser& parsed, Listener& listener);
  void take_plain(const Session& session, const EventParser& parsed, const EventValue& value,
                  Listener& listener);
  // These two are in old_entries.cpp.
  void take_raw(const Session& session, const EventParser& parsed, Listener& listener);
  void take_contribution(const Session& session, std::string_view bytes, Listener& listener);

  OldValues old_;
  bool of_run_ = false;
  TagMap<Tag> tags_;
  Batch batch_;
  std::string series_;
  /// The session of the last event, and whether it has had any values.
  const Session* session_ = nullptr;
  bool has_values_ = false;
  Restart last_restart_;
  /// The latest life of another library's files, and when it ended.
  double foreign_life_ = 0;
  double foreign_end_ = 0;
};

/// Whether an event stands for the values of its step or window, and is not one of them.
bool is_folded(const EventParser& parsed, bool old);

}  // namespace ringscribe::detail
