#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/kinds.hpp"
#include "format/provenance.hpp"
#include "format/raw_field.hpp"
#include "format/tag_map.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// The field of an event that begins a section of a joined preview, and names its segment.
/// With no name, it ends the preview.
inline constexpr std::uint64_t section_field = 1000;

/// Whether a value is of the bulky kinds, which a disk budget sheds first: all but numbers, text
/// and what is written once.
inline bool is_media(const EventValue& value) noexcept {
  return !value.number && facts_of(value.kind).bulky;
}

/// The Hugging Face Trainer records its arguments under this tag.
inline constexpr std::string_view trainer_arguments_tag = "args/text_summary";

/// Whether it is a text that says how the run was set up, whatever its step is.
inline bool describes_run(const EventValue& value) {
  return value.kind == Kind::text && (value.tag == trainer_arguments_tag || provenance_in(value));
}

/// Such tags tell of the machine. They are no result of a run, and no sign that it is at work.
inline constexpr std::string_view system_prefix = "system/";

/// Whether a tag tells of a run's circumstances, and is no result of it.
inline bool is_housekeeping(std::string_view tag) noexcept {
  return tag.starts_with(system_prefix) || tag.starts_with("ringscribe/");
}

/// The values that one point stands for.
struct PointValues {
  static PointValues one(double value) noexcept { return {value, value, value, 1}; }

  double mean;
  double min;
  double max;
  std::uint64_t count;
};

/// Decodes the events of one run, whose tags' first metadata it remembers.
class EventParser {
 public:
  /// Returns what is wrong with the bytes, or nothing. The results refer to them.
  std::string_view parse(std::string_view bytes);
  /// `value` is one of `values`, and a scalar. It stands for several if it is a mean of raw values.
  [[nodiscard]] PointValues values_behind(const EventValue& value) const noexcept;

  /// Its place in a run is left as it was.
  Event event;
  std::vector<EventValue> values;
  /// Set for the event that starts a file: the writer that it names, which may be empty.
  std::optional<std::string_view> writer;
  /// Set for a section's mark.
  std::optional<std::string_view> section;

  /// The fields of `WorkerFields` in workers.proto. The messages are left serialized.
  struct Fields {
    std::optional<std::string_view> mark;
    std::optional<std::string_view> contribution;
    std::optional<RawField> raw;
    std::optional<std::string_view> values;
    std::optional<std::string_view> bookmark;
    std::optional<std::string_view> moment;
    std::optional<std::string_view> curve;
    std::string_view extremes;
    std::optional<std::uint64_t> folded;
    std::optional<std::int64_t> position;
    std::optional<std::uint64_t> total;
    double weight = 1;
    bool derived = false;
    bool pooled = false;
    bool staged = false;
    bool idle = false;

    /// Whether the event is a part of the log that no viewer shows.
    [[nodiscard]] bool is_log() const noexcept { return values || bookmark || contribution || raw; }
  } workers;
  /// The tags whose points the event erases, from its step on. It then has no values.
  std::vector<std::string_view> erased;

 private:
  struct Plugin {
    std::string name;
    Kind kind = Kind::tensor;
  };

  std::string_view parse_fields(std::string_view bytes);
  void parse_value(std::string_view bytes);
  void apply_metadata(EventValue& value, std::optional<std::string_view> metadata);
  /// The content of a message's field, or nothing.
  std::string_view field_of(std::string_view message, std::uint64_t key,
                            std::uint64_t* number = nullptr);

  TagMap<Plugin> plugins_;
  /// Whether `workers` and `erased` may be other than empty.
  bool has_fields_ = false;
  bool erases_ = false;
  bool malformed_ = false;
  bool bad_tag_ = false;
};

}  // namespace ringscribe::detail
