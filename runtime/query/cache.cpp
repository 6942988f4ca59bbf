#include "query/cache.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "base/crc32c.hpp"
#include "format/byte_source.hpp"
#include "format/record.hpp"
#include "os/private_directory.hpp"
#include "os/process.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t cache_bytes = std::uint64_t{1} << 30;
constexpr std::size_t most_entries = 10'000;
/// Raise it when an entry changes its meaning.
constexpr std::string_view layout = "1";

/// Throws if there is none, or if others could write to it.
fs::path cache_folder() {
  fs::path top = environment_variable("XDG_CACHE_HOME");
  if (!top.is_absolute()) {
    top = fs::path(environment_variable("HOME")) / ".cache";
  }
  if (!top.is_absolute()) {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
  }
  const fs::path folder = top / "ringscribe";
  claim_directory(folder, folder);
  return folder;
}

/// An entry's first record, since the names of two may be equal.
std::string key_of(const FoundRun& run, std::string_view kind) {
  return std::string(kind).append(layout).append(" " RINGSCRIBE_VERSION " ") +
         ((run.real.empty() ? absolute(run.directory) : run.real) / run.only).native();
}

std::string name_of(const std::string& key, std::string_view kind) {
  return std::to_string(std::hash<std::string>()(key)).append(".").append(kind);
}

void make_room(FileSystem& files, const fs::path& folder, std::uint64_t wanted) {
  std::vector<std::pair<FileInfo, std::string>> entries;
  for (const std::string& name : files.list(folder)) {
    if (const auto info = files.info(folder / name)) {
      entries.emplace_back(*info, name);
    }
  }
  std::ranges::sort(entries, {}, [](const auto& one) { return -one.first.modified; });
  for (std::size_t count = 1; const auto& [info, name] : entries) {
    wanted += info.size;
    if (wanted > cache_bytes || ++count > most_entries) {
      files.discard(folder / name);
    }
  }
}

/// The first record is left out, since a writer that ends writes it again.
std::uint64_t checksums_of_ends(FileSystem& files, const fs::path& path, std::uint64_t size) {
  constexpr std::uint64_t width = 4096;
  const auto file = files.open(path);
  std::array<char, width> bytes{};
  const auto checksum_at = [&](std::uint64_t offset) -> std::uint64_t {
    file->seek(offset);
    return best_crc32c()(
        {bytes.data(), file->read_some({bytes.data(), std::min(width, size - offset)})});
  };
  checksum_at(0);
  const std::uint64_t first = std::min<std::uint64_t>(record_size(bytes.data()), size);
  return (checksum_at(first) << 32U) | checksum_at(std::max(first, size - std::min(size, width)));
}

}  // namespace

bool load_cached(const FoundRun& run, std::string_view kind, google::protobuf::MessageLite& entry) {
  try {
    FileSystem files;
    const std::string key = key_of(run, kind);
    const fs::path path = cache_folder() / name_of(key, kind);
    const std::string bytes = read_if_present(files, path);
    const std::size_t start = key.size() + record_overhead + record_header_size;
    if (!bytes.starts_with(frame_record(key)) || bytes.size() < start ||
        sound_records_size(bytes) != bytes.size()) {
      return false;
    }
    last_write_time(path, fs::file_time_type::clock::now());
    return entry.ParseFromArray(&bytes[start], static_cast<int>(bytes.size() - start - 4));
  } catch (const std::system_error&) {
    return false;
  }
}

void store_cached(const FoundRun& run, std::string_view kind,
                  const google::protobuf::MessageLite& entry) {
  if (entry.ByteSizeLong() > cache_bytes / 2) {
    return;
  }
  try {
    FileSystem files;
    const std::string key = key_of(run, kind);
    const fs::path folder = cache_folder();
    make_room(files, folder, entry.ByteSizeLong() + key.size() + (2 * record_overhead));
    const Staged staged(files, folder);
    staged.write(frame_record(key) + frame_record(entry.SerializeAsString()));
    permissions(staged.path(), fs::perms::owner_read | fs::perms::owner_write);
    staged.publish(folder / name_of(key, kind));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it is only a cache
  }
}

wire::FileState state_of_file(FileSystem& files, const fs::path& run, const fs::path& name) {
  wire::FileState state;
  state.set_path(name);
  state.set_changed(change_time_of(run / name));
  if (const auto info = files.info(run / name); info && info->type == FileInfo::Type::file) {
    state.set_size(info->size);
    state.set_identity(info->identity);
    state.set_ends(checksums_of_ends(files, run / name, info->size));
  }
  return state;
}

FileChange change_since(FileSystem& files, const fs::path& run, const wire::FileState& then) {
  const fs::path path = run / then.path();
  const FileInfo now = files.info(path).value_or(FileInfo());
  if (now.identity != then.identity() || now.size < then.size()) {
    return FileChange::other;
  }
  if (now.size == then.size()) {
    return change_time_of(path) == then.changed() ? FileChange::none : FileChange::other;
  }
  return checksums_of_ends(files, path, then.size()) == then.ends() ? FileChange::grown
                                                                    : FileChange::other;
}

}  // namespace ringscribe::detail
