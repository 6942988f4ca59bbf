#include "compaction/other_writers.hpp"

#include <algorithm>

#include "layout/writer_markers.hpp"

namespace ringscribe::detail {

OtherWriters::OtherWriters(const std::optional<WriterMarker>& own)
    : own_(own ? *own : new_writer_marker(nullptr)) {}

void OtherWriters::find(FileSystem& files, const RunIndex& index) {
  const Writers found = writers_in(files, index.directory(), index.others(), &own_);
  found.remove_dead(files, index.directory());
  writers_ = found.unfinished;
  // One that has the lock got it after this writer had closed, so its files sort after all of
  // these.
  std::erase_if(writers_, [this](const WriterMarker& other) {
    return own_.locked && other.locked && other.host == own_.host;
  });
  std::erase_if(exempt_, [&](const std::string& name) { return !index.segments().contains(name); });
  one_with_files_.reset();
  for (const auto& [name, segment] : index.segments()) {
    if (const WriterMarker* const owner = owner_of(name)) {
      one_with_files_ = *owner;
      break;
    }
  }
}

bool OtherWriters::may_share(const std::string& name, const Segment& segment) const {
  return !empty() &&
         (may_own(name) || std::ranges::any_of(segment.sections, [this](const Section& section) {
            return may_own(section.segment);
          }));
}

const WriterMarker* OtherWriters::owner_of(const std::string& name) const {
  const auto found = std::ranges::find_if(
      writers_, [&](const WriterMarker& writer) { return writer.may_have_named(name); });
  return found == writers_.end() || exempt_.contains(name) ? nullptr : &*found;
}

}  // namespace ringscribe::detail
