#include "layout/writer_markers.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/crc32c.hpp"
#include "base/utf8.hpp"
#include "os/process.hpp"
#include "ringscribe/detail/stamp.hpp"

namespace ringscribe::detail {

WriterMarker new_writer_marker(Lock* lock) {
  static std::atomic<std::uint64_t> count{0};
  return {.host = safe_host(host_name()),
          .pid = process_id(),
          .pid_space = portable_crc32c(process_id_space()),
          .serial = read_unix_nanos(true) + count.fetch_add(1, std::memory_order_relaxed),
          .locked = lock != nullptr && lock->is_reliable()};
}

void Writers::remove_dead(FileSystem& files, const std::filesystem::path& directory) const {
  for (const WriterMarker& writer : dead) {
    files.discard(directory / writer.name());
  }
}

namespace {

Writers sort_markers(std::span<const std::string> names, const WriterMarker* own,
                     const auto& is_alive) {
  Writers writers;
  for (const std::string& name : names) {
    if (auto writer = WriterMarker::parse(name); writer && (own == nullptr || *writer != *own)) {
      const Alive alive = is_alive(*writer);
      writers.alive = std::max(writers.alive, alive);
      (alive == Alive::no ? writers.dead : writers.unfinished).push_back(*std::move(writer));
    }
  }
  return writers;
}

}  // namespace

Writers writers_in(FileSystem& files, const std::filesystem::path& directory,
                   std::span<const std::string> names, const WriterMarker* own, bool holds_lock) {
  std::optional<WriterMarker> here = own != nullptr ? std::optional(*own) : std::nullopt;
  std::optional<bool> others_lock = holds_lock ? std::optional(false) : std::nullopt;
  const auto is_alive = [&](const WriterMarker& writer) {
    if (!here) {
      here = new_writer_marker(nullptr);
    }
    const bool same_host = writer.host == here->host;
    const bool same_ids = same_host && here->pid_space != 0 && writer.pid_space == here->pid_space;
    if (same_ids && !process_exists(writer.pid)) {
      return Alive::no;
    }
    if (same_ids && !writer.locked) {
      return Alive::yes;
    }
    others_lock = others_lock ? others_lock : files.is_locked(directory);
    if (*others_lock) {
      return Alive::yes;
    }
    // Its process may live on, as it does for a copy of a live run.
    const bool would_be_seen = holds_lock ? here->locked : files.is_local(directory);
    return same_host && writer.locked && would_be_seen ? Alive::no : Alive::perhaps;
  };
  return sort_markers(names, own, is_alive);
}

bool has_writer(FileSystem& files, const std::filesystem::path& directory,
                std::span<const std::string> names) {
  return files.is_locked(directory) || writers_in(files, directory, names).alive == Alive::yes;
}

Alive process_named_in(std::string_view file_name, bool ours, double age) {
  constexpr double pid_is_reused_after = 86'400;
  const FileOrigin origin = origin_of(file_name, ours, host_name());
  if (!origin.this_host || origin.pid == 0) {
    return Alive::perhaps;
  }
  return age < pid_is_reused_after && process_exists(origin.pid) ? Alive::yes : Alive::no;
}

std::string describe_writer(const WriterMarker& writer) {
  return "process " + std::to_string(writer.pid) + " on the host " + quote(writer.host);
}

}  // namespace ringscribe::detail
