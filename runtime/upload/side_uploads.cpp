#include "upload/side_uploads.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "storage/artifact_versions.hpp"
#include "storage/projector_config.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

/// An embedding's folder is made a moment before its files, so a fresh empty one is left alone.
constexpr double seconds_before_tidying = 60;
/// A larger file that stays in the spool is sent again when it has grown by an eighth.
constexpr std::uint64_t small_file_bytes = std::uint64_t{1} << 20;

std::int64_t next_after(const std::set<std::string>& names) {
  std::int64_t next = 0;
  for (const std::string& name : names) {
    next = std::max(next, ArtifactVersions::number_of(name) + 1);
  }
  return next;
}

}  // namespace

SideUploads::SideUploads(FileSystem& files, Path directory, Destination& destination)
    : files_(files), directory_(std::move(directory)), destination_(destination) {}

void SideUploads::learn_versions() {
  for (const std::string& artifact : destination_.list("artifacts")) {
    const std::int64_t next = next_after(destination_.list(Path("artifacts") / artifact));
    const std::scoped_lock lock(mutex_);
    next_versions_[artifact] = std::max(next_versions_[artifact], next);
  }
}

std::int64_t SideUploads::next_version(const std::string& artifact) {
  const std::scoped_lock lock(mutex_);
  return next_versions_[artifact];
}

std::vector<std::string> SideUploads::take_warnings() { return std::exchange(warnings_, {}); }

void SideUploads::send(Journal& journal, Occasion occasion, const PutFile& put) {
  const auto [everything, last, superseded] = occasion;
  // Read first and sent last, so that it names no file that the store lacks.
  const Path config_file = directory_ / ProjectorConfig::file_name;
  const std::string config = read_if_present(files_, config_file);
  const SpoolContents contents = list_spool(files_, directory_);
  for (const Path& file : contents.embedding_files) {
    send_embedding_file(file, put);
  }
  if (!config.empty() && config != sent_config_) {
    send_config(config);
  }
  for (const Path& version : contents.versions) {
    send_version(journal, version, put);
  }
  for (const auto& [alias, version] : contents.aliases) {
    send_alias(alias, version, superseded);
  }
  put_off_ = false;
  for (const Path& file : contents.others) {
    send_other(journal, file, everything, put);
  }
  if (last && !config.empty() && !files_.is_locked(directory_) &&
      read_if_present(files_, config_file) == config) {
    files_.remove(config_file);
  }
  tidy(contents, last);
}

std::string SideUploads::claim_name(const Journal& journal, const Path& version) {
  const Journal::Entry* const entry = journal.find(version);
  const std::int64_t number = entry != nullptr
                                  ? ArtifactVersions::number_of(entry->object)
                                  : std::max(ArtifactVersions::number_of(version.filename()),
                                             next_after(destination_.list(version.parent_path())));
  const std::scoped_lock lock(mutex_);
  std::int64_t& next = next_versions_[version.parent_path().filename()];
  next = std::max(next, number + 1);
  return ArtifactVersions::name_of(number);
}

void SideUploads::send_version(Journal& journal, const Path& version, const PutFile& put) {
  const std::string name = claim_name(journal, version);
  const Path folder = version.parent_path() / name;
  if (folder != version && std::exchange(renumbered_[version], name) != name) {
    warnings_.push_back(quote_path(destination_.location()) + " had the artifact " +
                        quote(version.native()) + " already, so this one is stored as " + name);
  }
  for (const auto& entry : fs::recursive_directory_iterator(directory_ / version)) {
    const Path object = folder / entry.path().lexically_relative(directory_ / version);
    if (sent_of_version_.contains(object)) {
      continue;
    }
    if (entry.is_symlink()) {
      put_text(object, fs::read_symlink(entry.path()));
    } else if (entry.is_regular_file()) {
      put(object, entry.path(), entry.file_size());
    } else {
      continue;
    }
    if (journal.find(version) == nullptr) {
      journal.set(version, {name});
    }
    sent_of_version_.insert(object);
  }
  sent_of_version_.clear();
  files_.discard(directory_ / version);
}

template <class IsSame>
void SideUploads::remove_unless_replaced(const Path& path, IsSame is_same) {
  const Staged taken(files_, path.parent_path());
  files_.rename(path, taken.path());
  if (!is_same(taken.path())) {
    std::error_code replaced_again;
    fs::create_hard_link(taken.path(), path, replaced_again);
  }
}

void SideUploads::send_alias(const Path& alias, const std::string& version, bool superseded) {
  const auto renumbered = renumbered_.find(alias.parent_path().parent_path() / version);
  if (!superseded || !destination_.list(alias.parent_path()).contains(alias.filename())) {
    put_text(alias, (renumbered != renumbered_.end() ? renumbered->second : version) + '\n');
  }
  remove_unless_replaced(directory_ / alias, [&](const Path& link) {
    return version_of_alias(files_, link) == version;
  });
}

void SideUploads::send_embedding_file(const Path& path, const PutFile& put) {
  if (const auto info = files_.info(directory_ / path)) {
    put(path, directory_ / path, info->size);
    remove_unless_replaced(directory_ / path,
                           [&](const Path& file) { return files_.info(file) == info; });
  }
}

void SideUploads::send_config(const std::string& config) {
  // The store may list the embeddings of earlier writers, on other machines.
  const std::string earlier = destination_.list({}).contains(ProjectorConfig::file_name)
                                  ? destination_.get(ProjectorConfig::file_name)
                                  : "";
  put_text(ProjectorConfig::file_name, ProjectorConfig::joined(earlier, config));
  sent_config_ = config;
}

void SideUploads::send_other(Journal& journal, const Path& path, bool everything,
                             const PutFile& put) {
  const auto info = files_.info(directory_ / path);
  if (!info) {
    return;
  }
  if (journal.find(path) == nullptr) {
    // An earlier machine's log must not be overwritten by this one's.
    const std::set<std::string> taken = destination_.list(path.parent_path());
    std::string name = path.filename();
    for (int number = 2; taken.contains(name); ++number) {
      name = path.filename().native() + '.' + std::to_string(number);
    }
    journal.set(path, {name});
    current_.insert(path);
  }
  const Journal::Entry entry = *journal.find(path);
  const std::string state = std::to_string(info->size) + ' ' + std::to_string(info->modified);
  const std::uint64_t sent = std::strtoull(entry.uploaded.c_str(), nullptr, 10);
  if (state == entry.uploaded) {
    return;
  }
  if (!everything && info->size >= small_file_bytes && info->size <= sent + (sent / 8)) {
    put_off_ = true;
    return;
  }
  if (const Path object = path.parent_path() / entry.object;
      current_.contains(path) || !has_gone_on(object, path)) {
    current_.insert(path);
    put(object, directory_ / path, info->size);
  }
  journal.set(path, {entry.object, state});
}

bool SideUploads::has_gone_on(const Path& object, const Path& path) {
  if (!destination_.list(object.parent_path()).contains(object.filename())) {
    return false;
  }
  const std::string stored = destination_.get(object);
  const std::string here = read_if_present(files_, directory_ / path);
  return stored.size() > here.size() && stored.starts_with(here);
}

void SideUploads::put_text(const Path& object, const std::string& text) {
  const Staged staged(files_, directory_);
  staged.write(text);
  destination_.put(object, staged.path(), text.size());
}

void SideUploads::tidy(const SpoolContents& contents, bool last) {
  const bool idle = last && !files_.is_locked(directory_);
  for (const Path& folder :
       idle ? list_spool(files_, directory_).empty_folders : contents.empty_folders) {
    // Only those of embeddings: any other may be a sub-run that is being opened.
    const std::string top = *folder.begin();
    const bool ours =
        top == "projector" ||
        (top.size() >= 5 && top.find_first_not_of("-0123456789") == std::string::npos);
    const auto info = files_.info(directory_ / folder);
    if (ours && info && (idle || unix_seconds() - info->modified > seconds_before_tidying)) {
      std::error_code in_use;
      fs::remove(directory_ / folder, in_use);
    }
  }
}

}  // namespace ringscribe::detail
