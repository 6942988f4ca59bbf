#include "query/step_index.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "format/tag_map.hpp"
#include "query/cache.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::detail {
namespace {

using IndexedSegment = wire::StepIndex::Segment;

/// The steps of one tag in one block. Block 0 is a file's first record.
struct Span {
  std::int64_t low;
  std::int64_t high;
  std::uint32_t block;
  /// Whether each is above the one before.
  std::uint32_t rises;
};

/// Adds the blocks of a file from where its index ends.
class SegmentIndexer {
 public:
  explicit SegmentIndexer(IndexedSegment& index) : index_(index) {
    for (wire::StepIndex::Tag& known : *index.mutable_tags()) {
      tags_[known.name()].stored = &known;
    }
  }

  /// Returns false for a file that must be read whole.
  bool read(OpenSegment& file, const BytesHandler& on_bytes) {
    std::vector<ByteSource::Entrance> entrances;
    file.scanner.source().note_entrances(entrances);
    if (index_.ends().empty()) {
      index_.add_ends(file.head.is_version ? file.head.end : 0);
    }
    end_ = *index_.ends().rbegin();
    file.scanner.select(end_);
    const NoticeHandler on_notice = [this](const ReadNotice&) { needed_ = true; };
    BytesReporter reporter(on_bytes);
    EventParser parser;
    while (next_event(file, parser, on_notice)) {
      add(parser);
      take_plain_scalars(file, [this](const PlainScalars& scalars) {
        scalars.for_each([&](std::string_view tag, double, std::string_view) {
          add(tag, Kind::scalar, scalars.step);
        });
      });
      end_ = file.scanner.offset();
      // With many tags the blocks are larger, so that the index stays about 1% of the file.
      if (end_ - *index_.ends().rbegin() >=
          std::max<std::uint64_t>(256 << 10, 2048 * open_.size())) {
        end_block();
        reporter.reach(file.scanner.source().file_offset());
      }
    }
    end_block();
    append_structs(*index_.mutable_entrances(), std::span<const ByteSource::Entrance>(entrances));
    return !file.scanner.source().damaged() && !file.scanner.source().cut_short();
  }

 private:
  struct Tag {
    wire::StepIndex::Tag* stored = nullptr;
    bool is_open = false;
    Span span = {};
  };

  [[nodiscard]] std::uint32_t block() const noexcept {
    return static_cast<std::uint32_t>(index_.ends_size());
  }

  [[gnu::always_inline]] Tag& add(std::string_view name, Kind kind, std::int64_t step) {
    Tag& tag = tags_[name];
    if (!tag.is_open) [[unlikely]] {
      open(tag, name, kind, step);
    } else if (step > tag.span.high) [[likely]] {
      tag.span.high = step;
    } else {
      tag.span = {std::min(tag.span.low, step), tag.span.high, tag.span.block, 0};
    }
    return tag;
  }

  void open(Tag& tag, std::string_view name, Kind kind, std::int64_t step) {
    if (tag.stored == nullptr) {
      tag.stored = index_.add_tags();
      tag.stored->set_name(std::string(name));
      tag.stored->set_kind(static_cast<std::uint32_t>(kind));
    }
    tag.is_open = true;
    tag.span = {step, step, block(), 1};
    open_.push_back(&tag);
  }

  void add(const EventParser& parsed) {
    const Event& event = parsed.event;
    if (event.restart) {
      const Span span{event.step, event.step, block(), 0};
      append_structs(*index_.mutable_restarts(), std::span(&span, 1));
    }
    if (event.restart || parsed.workers.values || parsed.workers.bookmark) {
      index_.set_last_with_log(block());
    }
    // Version 2 keeps values that are not in its points under steps of their own.
    needed_ = needed_ || parsed.writer || parsed.workers.contribution;
    for (const std::string_view name : parsed.erased) {
      add(name, Kind::scalar, event.step).span.rises = 0;
    }
    for (const EventValue& value : event.values) {
      if (!facts_of(value.kind).makes_curve) {
        needed_ = true;
      } else if (Tag& tag = add(value.tag, value.kind, event.step); !value.plugin.empty()) {
        tag.stored->set_has_metadata(true);
      }
    }
  }

  void end_block() {
    if (end_ == *index_.ends().rbegin()) {
      return;
    }
    for (Tag* const tag : std::exchange(open_, {})) {
      append_structs(*tag->stored->mutable_spans(), std::span<const Span>(&tag->span, 1));
      tag->is_open = false;
    }
    if (std::exchange(needed_, false)) {
      index_.add_needed(block());
    }
    index_.add_ends(end_);
  }

  IndexedSegment& index_;
  TagTable<Tag> tags_;
  std::vector<Tag*> open_;
  /// Of the last record.
  std::uint64_t end_ = 0;
  /// Whether the open block has damage, or something with no step.
  bool needed_ = false;
};

/// Brings a run's index up to date with its files.
class RunIndexer {
 public:
  RunIndexer(FileSystem& files, RunIndex& segments, const BytesHandler& on_bytes)
      : files_(files), segments_(segments), on_bytes_(on_bytes) {}

  wire::StepIndex update(const FoundRun& run) {
    wire::StepIndex cached;
    std::map<std::string, IndexedSegment*> known;
    if (load_cached(run, "steps", cached)) {
      for (IndexedSegment& segment : *cached.mutable_segments()) {
        known[segment.name()] = &segment;
      }
    }
    std::vector<std::string> names;  // Opening may refresh.
    std::ranges::copy(segments_.segments() | std::views::keys, std::back_inserter(names));
    wire::StepIndex index;
    for (const std::string& name : names) {
      IndexedSegment& segment = *index.add_segments();
      if (const auto found = known.find(name); found != known.end()) {
        segment.Swap(found->second);
      }
      update(name, segment);
    }
    if (bytes_read_ >= least_cached_bytes / 4) {
      store_cached(run, "steps", index);
    }
    return index;
  }

 private:
  /// One that must be read whole is left with no blocks.
  void update(const std::string& name, IndexedSegment& segment) {
    const std::filesystem::path& run = segments_.directory();
    const FileChange change =
        segment.has_file() ? change_since(files_, run, segment.file()) : FileChange::other;
    if (change == FileChange::none) {
      return;
    }
    std::optional<OpenSegment> file = segments_.open(name);
    const std::filesystem::path source = file ? file->path.filename() : "";
    if (!file || change == FileChange::other || source != segment.file().path() ||
        file->scanner.source().compressed() || segment.ends().empty()) {
      segment.Clear();
    }
    segment.set_name(name);
    if (!file || file->head.form == Form::preview || file->head.form == Form::unknown ||
        file->scanner.offset() != 0) {
      segment.clear_ends();
      return;
    }
    const std::uint64_t before = segment.file().size();
    *segment.mutable_file() = state_of_file(files_, run, source);
    // It is opened again, so that it is read as far as that state says, at least.
    file = segments_.open_file(source);
    if (!file || !extend_index(segment, *file, on_bytes_)) {
      segment.clear_ends();
    }
    const std::uint64_t reached = segment.ends().empty() ? 0 : *segment.ends().rbegin();
    bytes_read_ += reached - std::min(before, reached);
  }

  FileSystem& files_;
  RunIndex& segments_;
  const BytesHandler& on_bytes_;
  std::uint64_t bytes_read_ = 0;
};

/// Chooses blocks, segment after segment.
class Planner {
 public:
  Planner(StepRange steps, const std::function<bool(std::string_view, Kind)>& wants)
      : steps_(steps), wants_(wants) {}

  /// With `with_log`, it takes the last block that tells whether all values have been folded. With
  /// `with_end`, it takes the very last.
  void add(const IndexedSegment& segment, bool with_log, bool with_end) {
    if (segment.ends().empty()) {
      plan.all_rise = false;
      all_may_hold_ = true;
      return;
    }
    chosen_.assign(static_cast<std::size_t>(segment.ends_size()), false);
    chosen_.at(0) = true;
    chosen_.at(with_log ? segment.last_with_log() : 0) = true;
    chosen_.back() = chosen_.back() || with_end;
    for (const std::uint32_t block : segment.needed()) {
      chosen_.at(block) = true;
    }
    for (const Span& restart : structs_in<Span>(segment.restarts())) {
      chosen_.at(restart.block) = chosen_.at(restart.block) || restart.low <= steps_.last;
    }
    for (const wire::StepIndex::Tag& tag : segment.tags()) {
      add(tag);
    }
    SeekPlan::File& file = plan.files[segment.name()];
    file = {segment.file().path(), segment.file().identity()};
    file.entrances = structs_in<ByteSource::Entrance>(segment.entrances());
    std::uint64_t begin = 0;
    for (std::size_t block = 0; const std::uint64_t end : segment.ends()) {
      if (chosen_[block++]) {
        file.stretches.push_back({begin, end});
      }
      begin = end;
    }
    file.stretches.push_back({begin, SeekPlan::file_end});
  }

  SeekPlan plan;

 private:
  struct Tag {
    bool wanted = false;
    /// Whether it may have points in the range by now.
    bool holds = false;
    bool described = false;
    std::optional<std::int64_t> highest = {};
  };

  void add(const wire::StepIndex::Tag& stored) {
    Tag& tag = tags_.get(stored.name(), [&] {
      return Tag{!wants_ || wants_(stored.name(), static_cast<Kind>(stored.kind()))};
    });
    if (!tag.wanted) {
      return;
    }
    for (const Span& span : structs_in<Span>(stored.spans())) {
      const bool overlaps = span.low <= steps_.last && span.high >= steps_.first;
      const bool abandons = (tag.holds || all_may_hold_) && span.low < steps_.first;
      // Its first value may be the only one that says what it is.
      const bool describes = stored.has_metadata() && !std::exchange(tag.described, true);
      chosen_.at(span.block) = chosen_.at(span.block) || overlaps || abandons || describes;
      tag.holds = overlaps || (tag.holds && !abandons);
      plan.all_rise = plan.all_rise && span.rises != 0 && span.low > tag.highest;
      tag.highest = span.high;
    }
  }

  StepRange steps_;
  const std::function<bool(std::string_view, Kind)>& wants_;
  TagTable<Tag> tags_;
  std::vector<bool> chosen_;
  /// Set after a segment with no index.
  bool all_may_hold_ = false;
};

}  // namespace

bool extend_index(IndexedSegment& index, OpenSegment& file, const BytesHandler& on_bytes) {
  return SegmentIndexer(index).read(file, on_bytes);
}

std::shared_ptr<const SeekPlan> plan_seeking(
    FileSystem& files, const FoundRun& run, StepRange steps,
    const std::function<bool(std::string_view, Kind)>& wants, const BytesHandler& on_bytes) {
  try {
    RunIndex segments(files, run.directory, run.only);
    segments.refresh();
    // An archive stands for about four times its size.
    if (segments.usage().bytes < least_cached_bytes / 4) {
      return nullptr;
    }
    const wire::StepIndex index = RunIndexer(files, segments, on_bytes).update(run);
    const auto& all = index.segments();
    const IndexedSegment* with_log = nullptr;
    for (const IndexedSegment& segment : all) {
      with_log = segment.last_with_log() != 0 ? &segment : with_log;
    }
    Planner planner(steps, wants);
    for (const IndexedSegment& segment : all) {
      planner.add(segment, &segment == with_log, &segment == &*all.rbegin());
    }
    return std::make_shared<const SeekPlan>(std::move(planner.plan));
  } catch (const std::system_error&) {
    return nullptr;  // Reading the run tells of it.
  }
}

}  // namespace ringscribe::detail
