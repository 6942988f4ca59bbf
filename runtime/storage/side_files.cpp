#include "storage/side_files.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <system_error>
#include <utility>

#include "os/errors.hpp"
#include "os/process.hpp"
#include "ringscribe/detail/stamp.hpp"

namespace ringscribe::detail {

namespace {

/// Whether the name is one of `Staged`, from before `unix_nanos`.
bool is_stale(std::string_view name, std::uint64_t unix_nanos) {
  std::array<std::uint64_t, 3> numbers{};
  for (std::uint64_t& number : numbers) {
    const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
    if (error != std::errc() || end == name.end() ||
        *end != (&number == &numbers.back() ? '.' : '-')) {
      return false;
    }
    name = {end + 1, name.end()};
  }
  const auto [pid, time, count] = numbers;
  // The clock is coarse, so within one tick only another process's can be taken for earlier.
  constexpr std::uint64_t year_2001 = 1'000'000'000'000'000'000;
  return name == "tmp" && time >= year_2001 &&
         (time < unix_nanos || (time == unix_nanos && std::cmp_not_equal(pid, process_id())));
}

/// `depth` is how many levels down the temporary files lie.
void discard_stale_under(FileSystem& files, const std::filesystem::path& directory, int depth,
                         std::uint64_t unix_nanos) {
  if (const auto info = files.info(directory); !info || info->type != FileInfo::Type::directory) {
    return;
  }
  for (const std::string& name : files.list(directory)) {
    if (depth != 0) {
      discard_stale_under(files, directory / name, depth - 1, unix_nanos);
    } else if (is_stale(name, unix_nanos)) {
      files.discard(directory / name);
    }
  }
}

}  // namespace

void discard_stale_files(FileSystem& files, const std::filesystem::path& run,
                         std::span<const std::string> names, std::uint64_t unix_nanos) {
  for (const std::string& name : names) {
    if (is_stale(name, unix_nanos)) {
      files.discard(run / name);
    }
  }
  discard_stale_under(files, run / "artifacts", 1, unix_nanos);
  discard_stale_under(files, run / "projector", 2, unix_nanos);
}

Staged::Staged(FileSystem& files, const std::filesystem::path& directory) : files_(files) {
  static std::atomic<std::uint64_t> count{0};
  // The time tells this process from a dead one with the same id.
  path_ =
      directory / (std::to_string(process_id()) + '-' + std::to_string(read_unix_nanos(true)) +
                   '-' + std::to_string(count.fetch_add(1, std::memory_order_relaxed)) + ".tmp");
}

bool Staged::is_name(std::string_view name) {
  return name.ends_with(".tmp") && std::ranges::count(name, '-') == 2 &&
         name.find_first_not_of("-0123456789") == name.size() - 4;
}

void Staged::write(std::string_view bytes) const {
  const auto file = files_.create(path_);
  file->write(bytes);
  file->close();
}

std::unique_ptr<File> Staged::create_like(const std::filesystem::path& model) const {
  auto file = files_.create(path_);
  files_.copy_access(model, path_);
  return file;
}

void Staged::publish_or_copy(const std::filesystem::path& target) const {
  try {
    publish(target);
    return;
  } catch (const std::system_error& error) {
    // Mounts refuse to rename a folder with all sorts of errors, such as gcsfuse's EMFILE.
    const auto staged = files_.info(path_);
    const bool folder = staged && staged->type == FileInfo::Type::directory;
    if (folder ? files_.info(target).has_value() : !is_unsupported(error.code())) {
      throw;
    }
  }
  files_.remove(target);
  try {
    files_.copy(path_, target, target.parent_path());
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::file_exists) {
      files_.discard(target);
    }
    throw;
  }
}

void replace_link(FileSystem& files, const std::filesystem::path& link,
                  const std::filesystem::path& target) {
  const Staged staged(files, link.parent_path());
  files.symlink(target, staged.path());
  staged.publish(link);
}

bool replace_link_or_note(FileSystem& files, const std::filesystem::path& link,
                          const std::filesystem::path& target) {
  try {
    replace_link(files, link, target);
    return true;
  } catch (const std::system_error&) {
    // Mounts refuse links with EPERM and EIO too. Any other cause stops the file as well.
    const Staged staged(files, link.parent_path());
    staged.write(target.filename().native() + '\n');
    staged.publish_or_copy(link);
    return false;
  }
}

std::string read_if_present(FileSystem& files, const std::filesystem::path& path) {
  std::string bytes;
  if (const auto file = files.open_if_present(path)) {
    const std::size_t expected = file->info().size;
    for (std::size_t size = 0, count = 1; count != 0; bytes.resize(size += count)) {
      bytes.resize(std::max(size + 4096, expected));
      count = file->read_some(std::span(bytes).subspan(size));
    }
  }
  return bytes;
}

}  // namespace ringscribe::detail
