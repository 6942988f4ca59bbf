#include "storage/writer_markers.hpp"

#include <atomic>
#include <cstdint>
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

std::vector<WriterMarker> unfinished_writers(FileSystem& files,
                                             const std::filesystem::path& directory,
                                             std::span<const std::string> names,
                                             const WriterMarker& own, bool holds_lock) {
  std::vector<WriterMarker> unfinished;
  for (const std::string& name : names) {
    auto other = WriterMarker::parse(name);
    if (!other || *other == own) {
      continue;
    }
    const bool lost_its_lock = holds_lock && own.locked && other->locked;
    const bool has_no_process =
        own.pid_space != 0 && other->pid_space == own.pid_space && !process_exists(other->pid);
    if (other->host == own.host && (lost_its_lock || has_no_process)) {
      files.discard(directory / name);
    } else {
      unfinished.push_back(*std::move(other));
    }
  }
  return unfinished;
}

bool has_writer(FileSystem& files, const std::filesystem::path& directory,
                std::span<const std::string> names) {
  const std::uint32_t pid_space = new_writer_marker(nullptr).pid_space;
  return files.is_locked(directory) || std::ranges::any_of(names, [&](const std::string& name) {
           const auto writer = WriterMarker::parse(name);
           return writer && !writer->locked && writer->pid_space == pid_space &&
                  process_exists(writer->pid);
         });
}

std::string describe_writer(const WriterMarker& writer) {
  return "process " + std::to_string(writer.pid) + " on the host " + quote(writer.host);
}

}  // namespace ringscribe::detail
