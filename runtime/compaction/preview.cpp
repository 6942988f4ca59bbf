#include "compaction/preview.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "compaction/record_output.hpp"
#include "curve/event_samples.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "format/kinds.hpp"
#include "format/tag_map.hpp"
#include "os/clock.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {
namespace {

/// The event, less the field that an earlier round has put at its end.
std::string_view without_extremes(const EventParser& parsed) {
  std::string field;
  append_field(field, extremes_number, parsed.workers.extremes);
  const std::string_view bytes = parsed.event.bytes;
  const bool has_it = !parsed.workers.extremes.empty() && bytes.ends_with(field);
  return bytes.substr(0, bytes.size() - (has_it ? field.size() : 0));
}

/// For a value that makes a curve.
std::size_t limit_for(const EventValue& value, const PreviewLimits& limits) {
  if (value.number) {
    return limits.curve;
  }
  constexpr std::size_t few = 5;
  return facts_of(value.kind).small ? std::max(few, limits.curve / 20) : few;
}

/// Makes two passes over the same events in the same order. The first chooses which values to keep,
/// and the second writes them. A value's position is the offset of its record, as if all the
/// sources were one file, plus its index there.
class Selection {
 public:
  /// How far the first pass has got.
  struct Reached {
    std::uint64_t position = 0;
    std::uint64_t considered = 0;
  };

  Selection(CompactionContext& context, const PreviewLimits& limits)
      : context_(context), limits_(limits) {}

  /// The first pass.
  Reached consider(OpenSegment& source) {
    const std::uint64_t base = reached_.position;
    const auto take = [&](const PlainScalars& scalars) {
      std::uint64_t position = base + scalars.offset;
      scalars.for_each([&](std::string_view tag, double number, std::string_view) {
        thinners_.get(tag, [this] { return Thinner(limits_.curve); })
            .add(Sample::of(position++, scalars.step, number));
        ++reached_.considered;
      });
    };
    while (next_event(source, parser_, context_.on_notice)) {
      context_.checkpoint(0);
      consider_event(base + parser_.event.offset);
      take_plain_scalars(source, take);
    }
    reached_.position += source.scanner.offset();
    return reached_;
  }

  void choose(bool fill) {
    for (const auto& entry : std::exchange(thinners_, {})) {
      std::ranges::copy(entry.value.chosen(fill), std::back_inserter(chosen_));
    }
    std::ranges::sort(chosen_, {}, &Sample::position);
    skip_to({});
  }

  [[nodiscard]] bool keeps_all(Reached first, Reached end) const {
    return rank_of(end.position) - rank_of(first.position) == end.considered - first.considered;
  }
  void skip_to(Reached place) {
    base_ = place.position;
    next_ = rank_of(base_);
  }

  /// The second pass. It calls `before` ahead of each event that it writes.
  template <class Before>
  void write(OpenSegment& source, RecordOutput& out, Before before) {
    std::uint64_t records = 0;
    for (Scanned next; (next = source.scanner.next()).what != Scanned::What::end;) {
      if (++records % 1024 == 0) {
        context_.checkpoint(0);
      }
      if (next.what == Scanned::What::record && is_chosen(base_ + next.offset + next.size) &&
          parser_.parse(next.bytes).empty()) {
        before();
        write_event(base_ + next.offset, base_ + next.offset + next.size, out);
      }
    }
    base_ += source.scanner.offset();
  }

 private:
  using Sample = Thinner::Sample;

  void consider_event(std::uint64_t position) {
    const auto& fields = parser_.workers;
    if (parser_.values.empty() && !parser_.writer && !parser_.section && !fields.is_log()) {
      chosen_.push_back(Sample::of(position, 0, 0));
      ++reached_.considered;
    }
    for (std::size_t i = 0; const EventValue& value : parser_.values) {
      const Sample sample = sample_of(parser_, i, position + i);
      if (!facts_of(value.kind).makes_curve) {
        chosen_.push_back(sample);
      } else if (limits_.media || !is_media(value)) {
        thinners_.get(value.tag, [&] { return Thinner(limit_for(value, limits_)); }).add(sample);
      }
      ++reached_.considered;
      ++i;
    }
  }

  [[nodiscard]] bool is_chosen(std::uint64_t before) const noexcept {
    return next_ < chosen_.size() && chosen_[next_].position < before;
  }

  void write_event(std::uint64_t position, std::uint64_t end, RecordOutput& out) {
    std::vector<EventValue> kept;
    std::string extremes;
    bool stands_for_more = false;
    for (; is_chosen(end); ++next_) {
      const Sample& sample = chosen_[next_];
      if (sample.position - position < parser_.values.size()) {
        kept.push_back(parser_.values[sample.position - position]);
        extremes.resize(extremes.size() + (2 * sizeof(float)));
        store(store(&extremes[extremes.size() - (2 * sizeof(float))], sample.low), sample.high);
        stands_for_more = stands_for_more || sample.low < sample.high;
      }
    }
    Event event = parser_.event;
    event.bytes = without_extremes(parser_);
    std::string field;
    if (stands_for_more) {
      append_field(field, extremes_number, extremes);
    }
    out.write_event(event, kept, field);
  }

  [[nodiscard]] std::size_t rank_of(std::uint64_t position) const {
    return static_cast<std::size_t>(
        std::ranges::lower_bound(chosen_, position, {}, &Sample::position) - chosen_.begin());
  }

  CompactionContext& context_;
  PreviewLimits limits_;
  EventParser parser_;
  TagTable<Thinner> thinners_;
  Reached reached_;
  std::vector<Sample> chosen_;
  // These two are of the second pass.
  std::uint64_t base_ = 0;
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
  constexpr std::uint64_t of_extremes = 11;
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
            of_extremes + (parser.values.size() == 1 ? size : value.bytes.size() + of_event);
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
  selection.choose(true);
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
  std::vector<Selection::Reached> starts(1);
  for (const std::vector<std::string>& group : groups) {
    SectionReader reader(context);
    starts.push_back(starts.back());
    for (const Section& section : sections.emplace_back(own_sections(context.index, group))) {
      if (section.begin != section.end) {
        starts.back() = selection.consider(reader.open(section));
      }
    }
  }
  // A full set would change in every file at each join.
  selection.choose(groups.size() == 1);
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
