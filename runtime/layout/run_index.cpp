#include "layout/run_index.hpp"

#include <algorithm>
#include <functional>
#include <system_error>

#include "format/event_parser.hpp"
#include "format/events.hpp"
#include "format/file_names.hpp"
#include "format/wire_fields.hpp"
#include "layout/part_files.hpp"

namespace ringscribe::detail {
namespace {

Form form_of(std::string_view writer) {
  if (writer == plain_writer) {
    return Form::plain;
  }
  if (writer == no_media_writer) {
    return Form::no_media;
  }
  return writer == preview_writer ? Form::preview : Form::foreign;
}

void read_sections(OpenSegment& preview, const std::string& name, Segment& segment) {
  const FileInfo info = preview.scanner.source().info();
  std::vector<Section>& sections =
      segment.sections = {{name, name, info, preview.head.end, info.size}};
  EventParser parser;
  for (Scanned next; (next = preview.scanner.next()).what != Scanned::What::end;) {
    if (next.what != Scanned::What::record || !parser.parse(next.bytes).empty() ||
        !parser.section) {
      continue;
    }
    const std::uint64_t after = next.offset + next.size;
    if (parser.section->empty()) {
      sections.back().end = next.offset;
      segment.appended_at = after < info.size ? std::optional(after) : std::nullopt;
      return;
    }
    if (is_event_file_name(*parser.section)) {
      sections.back().end = next.offset;
      sections.push_back({std::string(*parser.section), name, info, after, info.size});
    }
  }
}

/// Gives each section of a preview, and what was appended to one, its segment.
void add_what_files_stand_for(std::map<std::string, Segment>& found) {
  for (auto& [name, segment] : found) {
    for (const Section& section : segment.sections) {
      if (std::optional<Section>& first = found[section.segment].section; !first) {
        first = section;
      }
    }
  }
  for (auto& [name, segment] : found) {
    // A file that was joined away has been written anew, and not from its start.
    if (segment.section && segment.head.form == Form::foreign && !segment.head.is_version) {
      segment.appended_at = 0;
    }
    if (segment.appended_at) {
      found[name + ".appended"].appended_to = name;
    }
  }
}

}  // namespace

FileHead read_head(RecordScanner& scanner) {
  FileHead head;
  EventParser parser;
  if (const Scanned first = scanner.next();
      first.what == Scanned::What::record && parser.parse(first.bytes).empty()) {
    head = {form_of(parser.writer.value_or("")), parser.event.wall_time, first.size,
            parser.writer.has_value()};
    if (const auto mark = parser.workers.mark) {
      head.place = place_in(*mark);
      append_field(head.mark, mark_number, *mark);
    }
  }
  scanner.select(0);
  return head;
}

void RunIndex::refresh() {
  std::map<std::string, Segment> found;
  std::map<std::string, std::string> archives;
  others_.clear();
  for (const std::string& name : files_.list(directory_)) {
    if (only_.empty() ? is_event_file_name(name) : name == only_) {
      const auto known = segments_.find(name);
      Segment segment = known != segments_.end() ? known->second : Segment();
      segment.archive.clear();
      segment.section.reset();
      examine(name, segment);
      if (!segment.file || segment.file->type != FileInfo::Type::directory) {
        found.emplace(name, std::move(segment));
      }
    } else if (const auto original = archived_name(name)) {
      std::string& archive = archives[*original];
      archive = archive.empty() || name == archive_name(*original) ? name : archive;
    } else {
      others_.push_back(name);
    }
  }
  add_what_files_stand_for(found);
  for (auto& [name, archive] : archives) {
    if (only_.empty() || found.contains(name)) {
      found[name].archive = std::move(archive);
    }
  }
  with_files_.clear();
  segments_ = std::move(found);
  drop_stray_files();
  for (const auto& [name, segment] : segments_) {
    note_presence(name, segment);
  }
}

void RunIndex::add(const std::string& name) {
  auto& [key, segment] = *segments_.try_emplace(name).first;
  examine(name, segment);
  note_presence(key, segment);
}

void RunIndex::note_presence(const std::string& key, const Segment& segment) {
  if (segment.file) {
    with_files_.emplace(key, &segment);
  } else {
    with_files_.erase(key);
  }
}

void RunIndex::update(std::span<const std::string> names) {
  const bool enough = std::ranges::all_of(names, [this](const std::string& name) {
    const auto original = archived_name(name);
    return original ? update_archive(name, *original) : update_event_file(name);
  });
  if (!enough) {
    refresh();
  }
}

bool RunIndex::update_archive(const std::string& name, const std::string& original) {
  const auto known = segments_.find(original);
  if (known == segments_.end() || name != archive_name(original) ||
      !files_.info(directory_ / name)) {
    return false;
  }
  known->second.archive = name;
  return true;
}

bool RunIndex::update_event_file(const std::string& name) {
  const auto known = segments_.find(name);
  if (known == segments_.end() || known->second.appended_at) {
    return false;
  }
  Segment& segment = known->second;
  Segment now;
  examine(name, now);
  if (now.file == segment.file) {
    return true;
  }
  if (now.appended_at || now.has_original() || (now.sections.empty() && !segment.section)) {
    return false;
  }
  now.archive = std::move(segment.archive);
  now.section = std::move(segment.section);
  std::vector<Segment*> orphans;
  for (const Section& old : std::exchange(segment, std::move(now)).sections) {
    if (Segment& one = segments_.at(old.segment); one.section && one.section->file == name) {
      one.section.reset();
      orphans.push_back(&one);
    }
  }
  note_presence(known->first, segment);
  for (const Section& section : segment.sections) {
    if (auto& first = segments_[section.segment].section; !first || name < first->file) {
      first = section;
    }
  }
  // A later preview may stand for what this one has dropped.
  return std::ranges::all_of(orphans, [](const Segment* one) { return one->section.has_value(); });
}

std::optional<OpenSegment> RunIndex::latest(const std::function<bool(const FileHead&)>& wanted) {
  std::vector<std::string> names;  // Opening may refresh.
  names.reserve(segments_.size());
  for (const auto& [name, segment] : segments_) {
    names.push_back(name);
  }
  for (; !names.empty(); names.pop_back()) {
    if (auto file = open(names.back());
        file && file->head.form != Form::unknown && wanted(file->head)) {
      return file;
    }
  }
  return std::nullopt;
}

RunIndex::Usage RunIndex::usage() const {
  Usage usage;
  for (const auto& [name, segment] : segments_) {
    for (const auto& file :
         {segment.file,
          segment.archive.empty() ? std::nullopt : files_.info(directory_ / segment.archive)}) {
      if (file && file->size != 0) {
        ++usage.files;
        usage.bytes += file->size;
      }
    }
  }
  return usage;
}

void RunIndex::examine(const std::string& name, Segment& segment) {
  const auto info = files_.info(directory_ / name);
  if (info == segment.file) {
    return;
  }
  segment = Segment();
  segment.file = info;
  if (!info || info->size == 0) {
    return;
  }
  try {
    if (auto file = open_if_regular(name, info)) {
      segment.file = file->scanner.source().info();
      segment.head = file->head;
      segment.gzipped = file->scanner.source().compressed();
      if (file->head.form == Form::preview && !segment.gzipped) {
        read_sections(*file, name, segment);
      }
    }
  } catch (const std::system_error&) {
    // Whoever opens it hears of this. The other files are still good, and it is tried again.
    segment.file = FileInfo{.type = FileInfo::Type::file, .size = 1};
    segment.head = {};
  }
}

std::optional<OpenSegment> RunIndex::open_file(const std::string& name) {
  return open_if_regular(name, files_.info(directory_ / name));
}

std::optional<OpenSegment> RunIndex::open_if_regular(const std::string& name,
                                                     const std::optional<FileInfo>& info) {
  // Opening a pipe would wait.
  if (!info || info->type != FileInfo::Type::file) {
    return std::nullopt;
  }
  const auto path = directory_ / name;
  auto file = kept_.open(path, *info);
  if (!file) {
    return std::nullopt;
  }
  OpenSegment opened{
      RecordScanner(ByteSource(std::move(file))), path, {}, archived_name(name).has_value()};
  opened.head = read_head(opened.scanner);
  return opened;
}

std::optional<OpenSegment> RunIndex::open(const Section& section) {
  auto preview = open_file(section.file);
  if (!preview || preview->scanner.source().info() != section.info) {
    return std::nullopt;
  }
  preview->scanner.select(section.begin, section.end);
  return preview;
}

std::optional<OpenSegment> RunIndex::open(const std::string& name) {
  auto opened = try_open(name);
  for (int tries = 0; !opened && tries < 5 && may_have_moved(name); ++tries) {
    refresh();
    opened = try_open(name);
    if (const auto now = segments_.find(name);
        !opened && (now == segments_.end() || !now->second.section)) {
      return open_file(name);
    }
  }
  return opened;
}

/// Whether a new listing could find a segment that did not open: compaction may have joined it into
/// another file. Compaction never touches a pipe or a device that has an event file's name.
bool RunIndex::may_have_moved(const std::string& name) const {
  const auto known = segments_.find(name);
  if (known == segments_.end()) {
    return false;
  }
  const Segment& segment = known->second;
  return !segment.file || segment.file->type == FileInfo::Type::file || segment.section ||
         !segment.archive.empty();
}

std::optional<OpenSegment> RunIndex::open_appended(const std::string& name) {
  auto file = open_file(name);
  if (file) {
    file->head.form = Form::foreign;
    file->scanner.select(segments_.at(name).appended_at.value_or(0));
  }
  return file;
}

std::optional<OpenSegment> RunIndex::try_open(const std::string& name) {
  const auto known = segments_.find(name);
  if (known != segments_.end() && !known->second.appended_to.empty()) {
    return open_appended(known->second.appended_to);
  }
  // The form is that of the file as it is opened: it may have been swapped since the last look.
  auto own = open_file(name);
  if (own && own->head.form != Form::unknown && own->head.form != Form::preview &&
      (known == segments_.end() || !known->second.appended_at) &&
      !is_part(judge_original(*this, name))) {
    return own;
  }

  if (auto archive = is_event_file_name(name) ? open_file(archive_name(name)) : std::nullopt) {
    return archive;
  }
  if (known == segments_.end()) {
    return std::nullopt;
  }
  const Segment& segment = known->second;
  if (auto archive = !segment.archive.empty() ? open_file(segment.archive) : std::nullopt) {
    return archive;
  }
  if (segment.section) {
    return open(*segment.section);
  }
  // Unchanged, so it is what it seems: empty, or damaged at its start.
  return own && own->scanner.source().info() == segment.file ? std::move(own) : std::nullopt;
}

}  // namespace ringscribe::detail
