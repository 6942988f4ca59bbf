#include "job/log.hpp"

#include <algorithm>
#include <set>

#include "format/file_names.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

bool Log::find_head(const std::string& name, std::map<std::string, Head>& heads) {
  const auto known = heads_.find(name);
  const auto segment = index_.segments().find(name);
  const bool listed = segment != index_.segments().end();
  const bool original = listed && segment->second.has_original();
  const auto archive = listed && !original && !segment->second.archive.empty()
                           ? files_.info(index_.directory() / segment->second.archive)
                           : std::nullopt;
  const std::uint64_t size = archive ? archive->size : 0;
  if (known != heads_.end() && (original || archive) && known->second.archive_size == size) {
    heads.insert(heads_.extract(known));
  } else if (auto file = index_.open(name); file && file->head.form != Form::unknown) {
    heads.emplace(name, Head{std::move(file->head), size});
  } else if (file && file->scanner.source().info().size > 4096) {
    heads.emplace(name, Head{{.form = Form::foreign}});  // Its first record is damaged.
  } else {
    return false;  // Its first record may be yet to come.
  }
  return true;
}

bool Log::refresh() {
  const auto directory = files_.info(index_.directory());
  if (directory && directory == settled_) {
    return false;
  }
  std::map<std::string, Head> heads;
  bool complete = true;
  if (directory) {
    index_.refresh();
    const auto names = index_.segments() | std::views::keys;
    // Opening may refresh the index.
    for (const std::string& name : std::vector<std::string>(names.begin(), names.end())) {
      complete = find_head(name, heads) && complete;
    }
  }
  heads_ = std::move(heads);
  for (const auto& [name, head] : heads_) {
    latest_ = head.place ? head.place : latest_;
  }
  // It could change again within one tick of the file system's clock.
  const double age = directory ? unix_seconds() - directory->modified : 0;
  settled_ = age > (complete ? 0.1 : 5) && (age > 2 || files_.is_local(index_.directory()))
                 ? directory
                 : std::nullopt;
  return true;
}

std::vector<std::pair<Log::FileId, std::uint64_t>> Log::ids() const {
  std::vector<std::pair<FileId, std::uint64_t>> ids;
  for (const auto& [name, head] : heads_) {
    const auto segment = index_.segments().find(name);
    if (head.place && std::isfinite(head.wall_time) && segment != index_.segments().end()) {
      const std::optional<FileInfo>& file = segment->second.file;
      const std::uint64_t size = file && head.form == Form::plain ? file->size : 0;
      ids.emplace_back(FileId(head.place->session(), head.wall_time),
                       head.archive_size != 0 ? std::numeric_limits<std::uint64_t>::max() : size);
    }
  }
  return ids;
}

bool Log::enroll(Sessions& sessions, bool is_run, const std::function<bool(FileId)>& is_copy) {
  bool news = false;
  listed_.clear();
  std::set<const Session*> seen;
  for (const auto& [name, head] : heads_) {
    Place place = head.place.value_or(
        Place{.opened = head.wall_time, .process = std::hash<std::string>()(name), .format = 0});
    if (is_copy && is_copy({place.session(), head.wall_time})) {
      continue;
    }
    if (!std::isfinite(place.opened) || place.opened == 0) {
      place.opened = listed_.empty() ? 0 : listed_.back().session->place.opened + 1e-3;
    }
    if (place.role == Place::Role::combined) {
      place.process = ~place.process;  // Its writer may have a session of its own.
    } else if (!is_run && !head.place) {
      continue;
    }
    const auto [found, added] = sessions.try_emplace(place.session(), Session{place});
    Session& session = found->second;
    news =
        news || added || (place.resumed && !session.place.resumed) || (is_run && !session.in_run);
    session.place.resumed = session.place.resumed || place.resumed;
    session.in_run = session.in_run || is_run;
    session.unmarked = !head.place;
    session.overlap_known = session.overlap_known || (!head.place && head.form != Form::foreign);
    session.author.life = added ? place.opened : session.author.life;
    listed_.push_back(
        {name, &session, head.form == Form::preview,
         seen.insert(&session).second && (place.serial != 0 || place.size_before != 0),
         head.form == Form::no_media});
  }
  return news;
}

bool Log::is_whole_from(const Cursor& cursor, bool found_there) const {
  const auto first = std::ranges::lower_bound(listed_, cursor.file, {}, &File::name);
  return (cursor.file.empty() || (first != listed_.end() && first->name == cursor.file &&
                                  (found_there || !first->moved))) &&
         std::none_of(first, listed_.end(), [&cursor](const File& file) {
           return file.thinned || (file.after_gap && file.name != cursor.file);
         });
}

bool Log::has_more(const File& file, std::uint64_t offset) {
  // Most looks at a live worker end here.
  const auto info = offset != 0 ? files_.info(index_.directory() / file.name) : std::nullopt;
  return !info || info->size != offset;
}

std::optional<OpenSegment> Log::open_from(const File& file, const Cursor& cursor) {
  if (auto kept = std::exchange(open_, std::nullopt); kept && open_at_ == cursor) {
    return kept;
  }
  auto segment =
      file.session->counts && has_more(file, cursor.offset) ? index_.open(file.name) : std::nullopt;
  // A preview does not have its records where the original had them.
  if (!segment || (cursor.offset != 0 && segment->head.form == Form::preview)) {
    return std::nullopt;
  }
  if (cursor.offset != 0) {
    segment->scanner.select(cursor.offset);
  }
  if (segment->head.form != Form::preview && !segment->is_archive && &file == &listed_.back()) {
    segment->scanner.expect_growth();
  }
  return segment;
}

bool Log::read(Cursor& cursor, const Cursor* until, std::uint64_t most_bytes, const Take& take) {
  const std::uint64_t enough = bytes_read + std::min(most_bytes, std::uint64_t{1} << 62U);
  for (auto file = std::ranges::lower_bound(listed_, cursor.file, {}, &File::name);
       file != listed_.end() &&
       (until == nullptr || (file->name <= until->file && cursor < *until));
       ++file) {
    if (file->name != cursor.file) {
      cursor = {file->name};
    }
    auto segment = open_from(*file, cursor);
    if (!segment) {
      continue;
    }
    const std::uint64_t end = until != nullptr && until->file == file->name
                                  ? until->offset
                                  : std::numeric_limits<std::uint64_t>::max();
    parser_.event.from_preview = segment->head.form == Form::preview;
    parser_.event.file = segment->path.native();
    while (cursor.offset < end && next_event(*segment, parser_, on_notice)) {
      bytes_read += parser_.event.bytes.size();
      cursor.offset = segment->scanner.offset();
      take(*file, parser_);
      if (bytes_read >= enough) {
        if (segment->scanner.source().compressed()) {
          open_ = std::move(segment);
          open_at_ = cursor;
        }
        return true;
      }
    }
  }
  return false;
}

}  // namespace ringscribe::detail
