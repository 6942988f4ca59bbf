#include "compaction/disk_budget.hpp"

#include <algorithm>

#include "compaction/archive.hpp"

namespace ringscribe::detail {

DiskBudget::Archive* DiskBudget::archive_of(const Segment& segment) {
  if (const auto known = archives_.find(segment.archive); known != archives_.end()) {
    return &known->second;
  }
  const auto opened =
      !segment.archive.empty() ? context_.index.open_file(segment.archive) : std::nullopt;
  if (!opened) {
    return nullptr;
  }
  sizes_.erase(segment.archive);
  // An archive that the user made with `gzip` is never ours, whatever it contains.
  const Form form = opened->head.form;
  const bool ours = (form == Form::plain || form == Form::no_media) &&
                    segment.archive.find("tfevents") == std::string::npos;
  return &(archives_[segment.archive] = {opened->scanner.source().info().size, ours,
                                         form == Form::plain});
}

std::uint64_t DiskBudget::used() {
  std::uint64_t bytes = 0;
  for (const auto& [name, segment] : context_.index.segments()) {
    const Archive* const archive = others_.may_own(name) ? nullptr : archive_of(segment);
    const bool archived = archive != nullptr && archive->ours;
    bytes += archived ? archive->size : 0;
    if (segment.file && !others_.may_share(name, segment) &&
        (segment.head.form == Form::preview || (archived && segment.head.form == Form::plain))) {
      bytes += segment.file->size;
    }
  }
  return bytes;
}

std::uint64_t DiskBudget::size_of(const std::string& archive) {
  if (const auto opened = archives_.find(archive); opened != archives_.end()) {
    return opened->second.size;
  }
  if (const auto known = sizes_.find(archive); known != sizes_.end()) {
    return known->second;
  }
  const auto info = context_.files.info(context_.path(archive));
  return info ? sizes_[archive] = info->size : 0;
}

void DiskBudget::count_in(const std::string& archive) {
  if (archive_bytes_) {
    *archive_bytes_ += size_of(archive);
  }
}

std::uint64_t DiskBudget::all_bytes() {
  std::uint64_t bytes = archive_bytes_.value_or(0);
  if (!archive_bytes_) {
    for (const auto& [name, segment] : context_.index.segments()) {
      bytes += segment.archive.empty() ? 0 : size_of(segment.archive);
    }
    archive_bytes_ = bytes;
  }
  for (const auto& [name, segment] : context_.index.with_files()) {
    bytes += segment->file.value_or(FileInfo()).size;
  }
  return bytes;
}

std::uint64_t DiskBudget::shed(Shed::What what, const std::string& name, Archive& archive) {
  const auto path = context_.path(name);
  const std::uint64_t before = archive.size;
  std::uint64_t after = 0;
  if (what == Shed::What::archive) {
    context_.files.remove(path);
    archives_.erase(name);
  } else {
    const bool had_media = archive.may_have_media && shed_media(context_, name);
    archive.may_have_media = false;
    if (!had_media) {
      return 0;
    }
    after = archive.size = context_.files.info(path).value_or(FileInfo()).size;
  }
  const std::uint64_t freed = before - std::min(before, after);
  on_shed_({what, path, freed});
  return freed;
}

bool DiskBudget::shed_archives(std::uint64_t limit,
                               const std::optional<std::string>& first_needed) {
  std::uint64_t bytes = used();
  std::uint64_t needed = 0;
  for (const Shed::What what : {Shed::What::media, Shed::What::archive}) {
    for (const auto& [name, segment] : context_.index.segments()) {
      Archive* const archive = others_.may_own(name) ? nullptr : archive_of(segment);
      if (bytes <= limit || archive == nullptr || !archive->ours || segment.has_original() ||
          !segment.section) {
        continue;
      }
      if (first_needed && name >= *first_needed) {
        needed += what == Shed::What::archive ? archive->size : 0;
        continue;
      }
      bytes -= shed(what, segment.archive, *archive);
    }
  }
  return bytes <= limit || bytes - needed > limit;
}

}  // namespace ringscribe::detail
