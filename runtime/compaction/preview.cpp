#include "compaction/preview.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "compaction/record_output.hpp"
#include "compaction/thinner.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "format/kinds.hpp"
#include "format/tag_map.hpp"
#include "os/clock.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {
namespace {

/// For a value that makes a curve.
std::size_t limit_for(const EventValue& value, const PreviewLimits& limits) {
  if (value.number) {
    return limits.curve;
  }
  constexpr std::size_t few = 5;
  return facts_of(value.kind).small ? std::max(few, limits.curve / 20) : few;
}

/// Makes two passes over the same events in the same order. The first chooses which values to keep,
/// and the second writes them.
class Selection {
 public:
  Selection(CompactionContext& context, const PreviewLimits& limits)
      : context_(context), limits_(limits) {}

  /// The first pass. Returns the number of values seen so far.
  std::uint64_t consider(OpenSegment& source) {
    while (next_event(source, parser_, context_.on_notice)) {
      context_.checkpoint(0);
      for (const EventValue& value : parser_.values) {
        consider(value, position_++);
      }
    }
    return position_;
  }

  void choose() {
    for (auto& [tag, thinner] : thinners_) {
      for (const Thinner::Sample& sample : thinner.finish()) {
        chosen_.push_back(sample.position);
      }
    }
    thinners_.clear();
    std::ranges::sort(chosen_);
    skip_to(0);
  }

  [[nodiscard]] bool keeps_all(std::uint64_t first, std::uint64_t end) const {
    return rank_of(end) - rank_of(first) == end - first;
  }
  void skip_to(std::uint64_t position) {
    position_ = position;
    next_ = rank_of(position);
  }

  /// The second pass. It calls `before` ahead of each event that it writes.
  template <class Before>
  void write(OpenSegment& source, RecordOutput& out, Before before) {
    std::vector<EventValue> kept;
    while (next_event(source, parser_, quietly_)) {
      context_.checkpoint(0);
      kept.clear();
      for (const EventValue& value : parser_.values) {
        if (next_ < chosen_.size() && chosen_[next_] == position_) {
          kept.push_back(value);
          ++next_;
        }
        ++position_;
      }
      if (!kept.empty() || (parser_.values.empty() && !parser_.writer && !parser_.section &&
                            !parser_.workers.is_log())) {
        before();
        out.write_event(parser_.event, kept);
      }
    }
  }

 private:
  void consider(const EventValue& value, std::uint64_t position) {
    if (!facts_of(value.kind).makes_curve) {
      chosen_.push_back(position);
    } else if (limits_.media || !is_media(value)) {
      entry_of(thinners_, value.tag, limit_for(value, limits_))
          .add({position, parser_.event.step, value.number.value_or(0)});
    }
  }

  [[nodiscard]] std::size_t rank_of(std::uint64_t position) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(chosen_, position) - chosen_.begin());
  }

  CompactionContext& context_;
  PreviewLimits limits_;
  NoticeHandler quietly_ = ignore_notice;
  EventParser parser_;
  TagMap<Thinner> thinners_;
  /// A value's position is the number of values that came before it.
  std::uint64_t position_ = 0;
  std::vector<std::uint64_t> chosen_;
  std::size_t next_ = 0;
};

/// Opens a preview once for all of its sections that are read in a row. The first preview of a run
/// has a section for each file that the run ever had.
class SectionReader {
 public:
  explicit SectionReader(CompactionContext& context) : context_(context) {}

  OpenSegment& open(const Section& section) {
    if (preview_ && section.file == file_) {
      preview_->scanner.select(section.begin, section.end);
      return *preview_;
    }
    file_ = section.file;
    return preview_.emplace(context_.open(section));
  }

 private:
  CompactionContext& context_;
  std::string file_;
  std::optional<OpenSegment> preview_;
};

/// The default loader takes a run's start from its earliest event, and gives up at a NaN.
double time_for_own_events(const FileHead& head) {
  return std::isfinite(head.wall_time) && head.wall_time != 0 ? head.wall_time : unix_seconds();
}

std::string section_mark(double wall_time, const std::string& segment) {
  wire::Event event;
  event.set_wall_time(wall_time);
  std::string mark = event.SerializeAsString();
  append_field(mark, section_field, segment);
  return mark;
}

/// Returns the sections of these previews, except those already joined into an earlier preview.
std::vector<Section> own_sections(const RunIndex& index, std::span<const std::string> previews) {
  std::vector<Section> sections;
  for (const std::string& name : previews) {
    for (const Section& section : index.segments().at(name).sections) {
      const std::optional<Section>& first = index.segments().at(section.segment).section;
      if (first && first->file == name && first->begin == section.begin) {
        sections.push_back(section);
      }
    }
  }
  return sections;
}

void write_sections(CompactionContext& context, Selection& selection, const std::string& name,
                    std::span<const Section> sections, RecordOutput& out, double wall_time) {
  SectionReader reader(context);
  bool after_gone = false;
  for (const Section& section : sections) {
    bool marked = section.segment == name && &section == sections.data();
    const auto mark = [&] {
      if (!std::exchange(marked, true)) {
        out.write_record(section_mark(wall_time, section.segment));
      }
    };
    // In a sequence of segments that have neither an archive nor a file any more, only the first
    // and those with points get a mark. Otherwise the marks would pile up under a disk budget.
    const Segment& segment = context.index.segments().at(section.segment);
    const bool gone = segment.archive.empty();
    if (!std::exchange(after_gone, gone) || !gone || segment.file) {
      mark();
    }
    if (section.begin != section.end) {
      selection.write(reader.open(section), out, mark);
    }
  }
}

/// `write(out, wall_time)` writes what lies between a preview's first record and its last.
template <class Write>
void make_preview(CompactionContext& context, const CompactionContext::Product& preview,
                  const FileHead& head, Write write) {
  const double wall_time = time_for_own_events(head);
  context.make(preview, [&](RecordOutput& out) {
    out.write_record(file_version_event(wall_time, preview_writer) + head.mark);
    write(out, wall_time);
    out.write_record(section_mark(wall_time, ""));
  });
}

}  // namespace

std::uint64_t most_preview_bytes(CompactionContext& context, std::span<const std::string> names) {
  struct Tag {
    std::uint64_t all = 0;
    /// If each point that is kept were as large as the largest, and an event of its own.
    std::uint64_t kept = 0;
  };
  // A preview's first and last record and its mark, and a value's event and framing.
  constexpr std::uint64_t of_file = 512;
  constexpr std::uint64_t of_event = 48;
  // The ends of climbs can exceed a small limit.
  constexpr std::size_t spare_points = 4;
  std::uint64_t bytes = of_file * names.size();
  TagMap<Tag> tags;
  EventParser parser;
  const NoticeHandler quietly = ignore_notice;
  for (const std::string& name : names) {
    for (OpenSegment original = context.open(name); next_event(original, parser, quietly);) {
      context.checkpoint(0);
      const std::uint64_t size = parser.event.bytes.size() + record_overhead;
      if (parser.values.empty() && !parser.workers.is_log()) {
        bytes += size;
      }
      for (const EventValue& value : parser.values) {
        const std::uint64_t alone =
            parser.values.size() == 1 ? size : value.bytes.size() + of_event;
        Tag& tag = entry_of(tags, value.tag);
        tag.all += alone;
        tag.kept = facts_of(value.kind).makes_curve
                       ? std::max(tag.kept, alone * (limit_for(value, {}) + spare_points))
                       : tag.all;
      }
    }
  }
  for (const auto& [name, tag] : tags) {
    bytes += std::min(tag.all, tag.kept);
  }
  return bytes;
}

void swap_for_preview(CompactionContext& context, const std::string& name,
                      const FileInfo& archived) {
  OpenSegment original = context.open(name);
  Selection selection(context, {});
  selection.consider(original);
  selection.choose();
  original.scanner.select(0);
  make_preview(
      context,
      {.name = name, .source = name, .source_as_read = archived, .needs = archive_name(name)},
      original.head, [&](RecordOutput& out, double) { selection.write(original, out, [] {}); });
}

void join_previews(CompactionContext& context, std::span<const std::vector<std::string>> groups,
                   const PreviewLimits& limits) {
  Selection selection(context, limits);
  std::vector<std::vector<Section>> sections;
  std::vector<std::uint64_t> starts{0};
  for (const std::vector<std::string>& group : groups) {
    SectionReader reader(context);
    starts.push_back(starts.back());
    for (const Section& section : sections.emplace_back(own_sections(context.index, group))) {
      if (section.begin != section.end) {
        starts.back() = selection.consider(reader.open(section));
      }
    }
  }
  selection.choose();
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].size() > 1 || !selection.keeps_all(starts[i], starts[i + 1])) {
      selection.skip_to(starts[i]);
      const std::string& name = groups[i].front();
      const Segment& first = context.index.segments().at(name);
      make_preview(context, {.name = name, .source = name, .source_as_read = first.file},
                   first.head, [&](RecordOutput& out, double wall_time) {
                     write_sections(context, selection, name, sections[i], out, wall_time);
                   });
    }
  }
  context.files.sync(context.index.directory());
}

}  // namespace ringscribe::detail
