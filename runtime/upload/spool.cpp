#include "upload/spool.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <system_error>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "layout/writer_markers.hpp"
#include "os/clock.hpp"
#include "storage/artifact_versions.hpp"
#include "storage/projector_config.hpp"
#include "storage/side_files.hpp"
#include "upload/journal.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

bool is_internal(const std::string& name) {
  return name.starts_with(".ringscribe") || Staged::is_name(name) || name == "ringscribe.lock";
}

/// A folder that goes away meanwhile has nothing in it.
std::vector<std::string> names_in(FileSystem& files, const fs::path& folder) {
  try {
    std::vector<std::string> names = files.list(folder);
    std::ranges::sort(names);
    return names;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory &&
        error.code() != std::errc::not_a_directory) {
      throw;
    }
    return {};
  }
}

/// Links are not followed, so that nothing outside the spool is uploaded or removed.
fs::file_type type_at(const fs::path& path) {
  std::error_code gone;
  return fs::symlink_status(path, gone).type();
}

bool is_artifact(const fs::path& folder) { return folder.parent_path() == "artifacts"; }

struct SpoolWalk {
  /// Returns whether the folder holds nothing but empty folders.
  bool walk(const fs::path& folder) {
    const std::vector<std::string> names = names_in(files, top / folder);
    if (!folder.empty() && std::ranges::any_of(names, [](const std::string& name) {
          return name == Journal::file_name || is_event_file_name(name);
        })) {
      return false;
    }
    if (is_artifact(folder)) {
      add_artifact(folder);
      return false;
    }
    bool empty = true;
    for (const std::string& name : names) {
      const fs::path path = folder / name;
      const fs::file_type type = type_at(top / path);
      if (type == fs::file_type::directory && !is_internal(name) && walk(path)) {
        found.empty_folders.push_back(path);
        continue;
      }
      empty = false;
      if (type == fs::file_type::regular) {
        add_file(path, name);
      }
    }
    return empty;
  }

  void add_file(const fs::path& path, const std::string& name) {
    if (is_event_file_name(name)) {
      if (const auto info = files.info(top / path)) {
        found.events[name] = info->size;
      }
    } else if (path.has_parent_path() &&
               (name == "tensors.tsv" || name == "metadata.tsv" || name == "sprite.png")) {
      found.embedding_files.push_back(path);
    } else if (!is_internal(name) && path != ProjectorConfig::file_name) {
      found.others.push_back(path);
    }
  }

  /// The aliases come first, so that the version of each is found too.
  void add_artifact(const fs::path& folder) {
    for (const std::string& name : names_in(files, top / folder / "aliases")) {
      const fs::path alias = folder / "aliases" / name;
      if (!Staged::is_name(name)) {
        found.aliases.emplace_back(alias, version_of_alias(files, top / alias));
      }
    }
    std::vector<std::string> names = names_in(files, top / folder);
    std::ranges::sort(names, {}, ArtifactVersions::number_of);
    for (const std::string& name : names) {
      if (ArtifactVersions::number_of(name) >= 0) {
        found.versions.push_back(folder / name);
      }
    }
  }

  FileSystem& files;
  const fs::path& top;
  SpoolContents found = {};
};

struct SpoolSearch {
  void search(const fs::path& directory, bool itself) {
    const std::vector<std::string> names = names_in(files, directory);
    if (itself && std::ranges::find(names, Journal::file_name) != names.end()) {
      // After the listing, so that a file in it is not that of a writer who came in between.
      if (has_writer(files, directory, names)) {
        found.busy.push_back(directory);
        return;
      }
      const auto last = std::ranges::find_if(std::views::reverse(names), is_event_file_name);
      double quiet_since = -never;
      for (const std::string& name : live_elsewhere(files, directory)) {
        const auto info = files.info(directory / name);
        quiet_since = std::max(quiet_since, info ? info->modified : never);
      }
      found.idle.push_back({directory, last != names.rend() ? *last + '\0' : "", quiet_since});
    }
    for (const std::string& name : names) {
      const bool is_version =
          directory.parent_path().filename() == "artifacts" &&
          ArtifactVersions::number_of(name) >= 0;  // It may hold a copy of anything.
      if (!is_version && !is_internal(name) &&
          type_at(directory / name) == fs::file_type::directory) {
        search(directory / name, true);
      }
    }
  }

  FileSystem& files;
  FoundSpools found = {};
};

}  // namespace

SpoolContents list_spool(FileSystem& files, const fs::path& directory) {
  SpoolWalk walk{files, directory};
  walk.walk({});
  return std::move(walk.found);
}

std::uint64_t event_bytes(FileSystem& files, const fs::path& directory) {
  std::uint64_t bytes = 0;
  for (const std::string& name : names_in(files, directory)) {
    const auto info = is_event_file_name(name) ? files.info(directory / name) : std::nullopt;
    bytes += info ? info->size : 0;
  }
  return bytes;
}

std::uint64_t side_bytes(FileSystem& files, const fs::path& directory) {
  const SpoolContents contents = list_spool(files, directory);
  std::uint64_t bytes = 0;
  const auto add = [&](const fs::path& file) {
    const auto info = files.info(file);
    bytes += info && info->type == FileInfo::Type::file ? info->size : 0;
  };
  for (const fs::path& file : contents.embedding_files) {
    add(directory / file);
  }
  for (const fs::path& version : contents.versions) {
    std::error_code gone;
    for (fs::recursive_directory_iterator at(directory / version, gone), end; !gone && at != end;
         at.increment(gone)) {
      add(at->path());
    }
  }
  return bytes;
}

bool has_backlog(FileSystem& files, const fs::path& directory) {
  const FoundSpools found = find_spools(files, directory, true);
  return !found.busy.empty() || std::ranges::any_of(found.idle, [&](const IdleSpool& spool) {
    return event_bytes(files, spool.directory) + side_bytes(files, spool.directory) != 0;
  });
}

bool is_spool(FileSystem& files, const fs::path& directory) {
  return files.info(directory / Journal::file_name).has_value();
}

void check_fit_for_spool(FileSystem& files, const fs::path& directory) {
  // The listing comes first, because a spool gets its journal before its first event file.
  if (std::ranges::any_of(names_in(files, directory), is_event_file_name) &&
      !is_spool(files, directory)) {
    throw std::invalid_argument("ringscribe: " + quote_path(directory.native()) +
                                " holds a run, so it cannot be the spool of an upload, which "
                                "removes the files that it has sent: choose another directory");
  }
}

void enter_spool(FileSystem& files, const fs::path& directory) {
  check_fit_for_spool(files, directory);
  files.append(directory / Journal::file_name)->close();
}

std::set<std::string> live_elsewhere(FileSystem& files, const fs::path& directory) {
  if (files.is_local(directory)) {
    return {};  // There the lock reaches every container, and no other machine has the disk.
  }
  const WriterMarker own = new_writer_marker(nullptr);
  const std::vector<std::string> names = names_in(files, directory);
  std::set<std::string> live;
  for (const std::string& marker : names) {
    const auto writer = WriterMarker::parse(marker);
    if (!writer || (writer->host == own.host && writer->pid_space == own.pid_space)) {
      continue;
    }
    const auto last =
        std::ranges::find_if(std::views::reverse(names), [&](const std::string& name) {
          return is_event_file_name(name) && writer->may_have_named(name);
        });
    if (last != names.rend()) {
      live.insert(*last);
    }
  }
  return live;
}

std::string version_of_alias(FileSystem& files, const fs::path& alias) {
  std::error_code no_link;
  const fs::path target = fs::read_symlink(alias, no_link);
  const std::string text = no_link ? read_if_present(files, alias) : target.filename().native();
  return text.substr(0, text.find('\n'));
}

FoundSpools find_spools(FileSystem& files, const fs::path& directory, bool itself) {
  SpoolSearch search{files};
  search.search(directory, itself);
  return std::move(search.found);
}

}  // namespace ringscribe::detail
