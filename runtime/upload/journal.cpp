#include "upload/journal.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "storage/side_files.hpp"

namespace ringscribe::detail {

Journal::Journal(FileSystem& files, std::filesystem::path directory)
    : files_(files), directory_(std::move(directory)) {
  std::istringstream text(read_if_present(files_, directory_ / file_name));
  std::string path;
  bool dropped = false;
  for (Entry entry; std::getline(text, path, '\0') && std::getline(text, entry.object, '\0') &&
                    std::getline(text, entry.uploaded, '\0');) {
    if (files_.info(directory_ / path)) {
      entries_[path] = entry;
    } else {
      dropped = true;
    }
  }
  if (dropped) {
    save();  // A later file may get the same path.
  }
}

const Journal::Entry* Journal::find(const std::string& path) const {
  const auto found = entries_.find(path);
  return found != entries_.end() ? &found->second : nullptr;
}

std::string Journal::last_event_object() const {
  const Entry* const last = find("");
  return last != nullptr ? last->object : "";
}

void Journal::set(const std::string& path, Entry entry) {
  entries_[path] = std::move(entry);
  save();
}

void Journal::set_event_file(const std::string& name, const std::string& object) {
  entries_[""] = {std::max(last_event_object(), object)};
  set(name, {object});
}

void Journal::save() {
  std::erase_if(entries_, [this](const auto& one) { return !files_.info(directory_ / one.first); });
  std::string text;
  for (const auto& [path, entry] : entries_) {
    for (const std::string& field : {path, entry.object, entry.uploaded}) {
      text.append(field).push_back('\0');
    }
  }
  const Staged staged(files_, directory_);
  staged.write(text);
  files_.sync(staged.path());
  staged.publish(directory_ / file_name);
  files_.sync(directory_);
}

}  // namespace ringscribe::detail
